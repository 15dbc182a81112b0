/* papers bench: the latency of each operation on a box, and beside it on MPI. */
#include "cli/readers/readers.h"
#include "report.h"
#include "save.h"
#include "schedule.h"
#include "workload.h"

#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "Usage: papers bench [--box BOX] [-n N] [--ops A,B] [--bytes X,Y] [--csv | --json | --svg]\n"
    "       papers bench --from FILE [--csv | --json | --svg]\n"
    "       papers bench --compare [--csv | --json] OLD NEW\n"
    "Times each operation, and checks every answer. Results go to stdout, progress to stderr.\n"
    "Under mpiexec it also times plain MPI, each of MPICH's algorithms, and the shim.\n\n"
    "  -n, --nodes N,M  start a job of each size here; leave it out under mpiexec or srun\n"
    "  --groups N,M     time groups of the job's first N and M nodes, not the whole job\n"
    "  --box BOX        the box to time (default: $PAPERS_BOX, else shm)\n"
    "  --job NAME, --timeout TIME  as $PAPERS_JOB and $PAPERS_TIMEOUT\n"
    "  --ops A,B        of barrier, any, bcast, putget, reduce, scan, gather, alltoall, fetchadd\n"
    "                   and signal (default: these); exscan, rootreduce, rootgather, scatter,\n"
    "                   reducescatter and mix, which shuffles 8-byte calls\n"
    "  --bytes X,Y      sizes of a node's vector (default: 8,64,1024; 4,8 on an emulated box)\n"
    "  --paths A,B      of box, mpi, algorithms and shim (default: box; all under mpiexec)\n"
    "  --mpi NAME       mpich or openmpi (default: the launcher's, else mpich)\n"
    "  --seconds TIME   to spend on each row (default: 0.1)\n"
    "  --phases         add a table of send, wait, box and receive; CSV and JSON always have them\n"
    "  --csv, --json, --svg  in place of the table\n"
    "  --save FILE      also write FILE.csv, FILE.json or FILE.svg; may be repeated\n"
    "  --from FILE      time nothing, and show the results in a CSV or JSON file\n"
    "  --compare        set the medians of two such files side by side\n\n"
    "Examples:\n"
    "  papers bench -n 2\n"
    "  papers bench -n 2,4 --ops reduce,gather --bytes 8,4096 --save run.json --save run.svg\n"
    "  mpiexec -bind-to core -n 2 papers bench --ops barrier,reduce\n"
    "  papers bench --compare before.json after.json\n";

struct request {
    struct plan plan;
    enum report_format format;
    struct saves saves;
    const char *from;
    bool phases, compare, planned;
    const char *operands[2];
    int operand_count;
};

static void take_option(struct request *request, int option)
{
    if (plan_take(&request->plan, option, optarg))
        request->planned = true;
    else if (option == 'S')
        saves_add(&request->saves, optarg);
    else if (option == 'f')
        request->from = optarg;
    else if (option == 'P')
        request->phases = true;
    else if (option == 'c')
        request->compare = true;
    else if (request->format != REPORT_TABLE && (int)request->format != option)
        usage_error("choose one of --csv, --json and --svg");
    else
        request->format = (enum report_format)option;
}

static void parse_request(struct request *request, int argc, char **argv)
{
    static const struct option known[] = {PLAN_OPTIONS,
                                          {"ops", required_argument, NULL, 'O'},
                                          {"paths", required_argument, NULL, 'p'},
                                          {"phases", no_argument, NULL, 'P'},
                                          {"csv", no_argument, NULL, REPORT_CSV},
                                          {"json", no_argument, NULL, REPORT_JSON},
                                          {"svg", no_argument, NULL, REPORT_SVG},
                                          {"save", required_argument, NULL, 'S'},
                                          {"from", required_argument, NULL, 'f'},
                                          {"compare", no_argument, NULL, 'c'},
                                          {0}};
    while (optind < argc) {
        int option = next_option(argc, argv, "n:", known);
        if (option != -1)
            take_option(request, option);
        else if (optind < argc && request->compare && request->operand_count < 2)
            request->operands[request->operand_count++] = argv[optind++];
        else if (optind < argc && !request->compare && access(argv[optind], F_OK) == 0)
            usage_error("to read %s, put --from before it, or --compare before two files",
                        VALUE_SHOW(argv[optind]));
        else
            refuse_operands(argc, argv);
    }
    if ((request->from || request->compare) && request->planned)
        usage_error("--from and --compare time nothing, so they take no options on what to time");
    if (request->compare && (request->operand_count < 2 || request->format == REPORT_SVG ||
                             request->saves.count || request->from))
        usage_error("--compare takes two files, and --csv or --json");
}

static void fill_in_defaults(struct plan *plan)
{
    if (plan->ops.count == 0)
        for (int op = 0; op < OPS_BY_DEFAULT; op++)
            plan->ops.items[plan->ops.count++] = op;
    if (plan->sizes.count == 0)
        plan_take(plan, 's', plan_is_emulated(plan) ? "4,8" : "8,64,1024");
}

static int compare(const struct request *request)
{
    struct results before = {0}, after = {0};
    int status = results_load(&before, request->operands[0]);
    if (status == 0)
        status = results_load(&after, request->operands[1]);
    if (status == 0)
        status = report_comparison(stdout, request->format, &before, &after);
    results_free(&before);
    results_free(&after);
    return status;
}

static int bench(int argc, char **argv)
{
    struct request request = {.plan.seconds = 0.1};
    parse_request(&request, argc, argv);
    if (request.compare)
        return compare(&request);
    fill_in_defaults(&request.plan);

    struct results set = {0};
    int status = request.from || plan_is_leader(&request.plan)
                     ? saves_check(&request.saves, NULL, request.from)
                     : 0;
    if (status == 0)
        status = request.from ? results_load(&set, request.from)
                              : plan_run(&request.plan, argc, argv, &set);
    /* What was timed before a failure is still shown, but replaces no file. */
    if (set.count > 0 && !request.plan.parent_file && !(status && request.from)) {
        status = status ? status : saves_write(&request.saves, &set);
        save_to_stream(stdout, request.format, &set, request.phases);
    }
    results_free(&set);
    return status;
}

const struct command bench_command = {"bench", "time the operations on a box, and beside it on MPI",
                                      help, bench};
