/* papers tune: a run of the benchmark, made into a profile for the shim. */
#include "cli/common/replacement.h"
#include "cli/readers/readers.h"
#include "crossover.h"
#include "save.h"
#include "schedule.h"

#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: mpiexec -n N papers tune [--box BOX] [-o PROFILE]\n"
    "       papers tune [--box BOX] -n N [-o PROFILE]\n"
    "       papers tune --from FILE [-o PROFILE]\n"
    "       papers tune --check PROFILE\n"
    "Finds, for each MPI collective and group size, the length at which the box stops winning,\n"
    "and writes a profile for the shim.\n\n"
    "  -o, --output FILE  where the profile goes (default: stdout)\n"
    "  -n, --nodes N,M    start a job of each size here; leave it out under mpiexec or srun\n"
    "  --groups N,M       the group sizes to time (default: 2, 4, 8 and so on, and the whole job)\n"
    "  --box BOX          the box to time (default: $PAPERS_BOX, else shm)\n"
    "  --job NAME, --timeout TIME  as $PAPERS_JOB and $PAPERS_TIMEOUT\n"
    "  --bytes X,Y        sizes of a rank's vector (default: 8 to 65536 by doubling; to 64 on "
    "emu)\n"
    "  --mpi NAME         mpich or openmpi (default: the launcher's, else mpich)\n"
    "  --seconds TIME     to spend on each time (default: 0.05)\n"
    "  --save FILE        also write the times as FILE.csv, FILE.json or FILE.svg\n"
    "  --from FILE        time nothing, and use the times in a CSV or JSON file\n"
    "  --check PROFILE    print a profile's rules as the shim reads them, or name its bad line\n\n"
    "Examples:\n"
    "  mpiexec -bind-to core -n 4 papers tune -o cluster.profile\n"
    "  mpiexec -bind-to core -n 4 papers mpi --profile cluster.profile ./app\n";

struct request {
    struct plan plan;
    struct saves saves;
    const char *output, *from, *check;
};

static void parse_request(struct request *request, int argc, char **argv)
{
    static const struct option known[] = {PLAN_OPTIONS,
                                          {"output", required_argument, NULL, 'o'},
                                          {"save", required_argument, NULL, 'S'},
                                          {"from", required_argument, NULL, 'f'},
                                          {"check", required_argument, NULL, 'c'},
                                          {0}};
    bool planned = false;
    for (int option; (option = next_option(argc, argv, "n:o:", known)) != -1;) {
        if (plan_take(&request->plan, option, optarg))
            planned = true;
        else if (option == 'S')
            saves_add(&request->saves, optarg);
        else if (option == 'o')
            request->output = optarg;
        else if (option == 'f')
            request->from = optarg;
        else
            request->check = optarg;
    }
    refuse_operands(argc, argv);
    if (request->check && (planned || request->from || request->output || request->saves.count))
        usage_error("--check takes no other option");
    if (request->from && planned)
        usage_error("--from times nothing, so it takes no options on what to time");
}

static int check(const char *name)
{
    static struct profile profile;
    char problem[PROFILE_PROBLEM_MAX];
    if (holds_results(name))
        return complain("%s holds results, not a profile: --from reads them", name);
    if (!profile_load(&profile, name, problem))
        return complain("%s", problem);
    crossover_write_rules(stdout, &profile);
    return 0;
}

static bool shim_has_lost(const struct result *rows, int count)
{
    return count == 2 && strcmp(rows[0].path, "shim") == 0 && crossover_loses(&rows[0], &rows[1]);
}

static int rising(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void complete_plan(struct plan *plan)
{
    bool emulated = plan_is_emulated(plan);
    for (int call = 0; call < PROFILE_CALLS; call++)
        plan->ops.items[plan->ops.count++] = crossover_ops[call];
    if (plan->sizes.count == 0)
        for (int bytes = 8; bytes <= (emulated ? 64 : 65536); bytes *= 2)
            plan->sizes.items[plan->sizes.count++] = bytes;
    qsort(plan->sizes.items, (size_t)plan->sizes.count, sizeof(int), rising);
    /* Real time means nothing in the emulator, so there the box's own time stands for the shim's.
     */
    plan->paths = PATH_MPI | (emulated ? PATH_BOX : PATH_SHIM);
    plan->doubling_groups = true;
    plan->is_settled = shim_has_lost;

    char unlimited[16];
    snprintf(unlimited, sizeof unlimited, "%d", LIMIT_MAX);
    setenv("PAPERS_MPI_LIMIT", unlimited, 1);
    unsetenv("PAPERS_MPI_PROFILE");
}

static int write_profile(const struct request *request, const struct results *set)
{
    if (!crossover_exists(set))
        return complain("no collective was timed both on plain MPI and on the box");
    if (!request->output) {
        crossover_write_profile(stdout, set);
        return 0;
    }
    struct replacement output;
    if (replacement_open(&output, request->output))
        crossover_write_profile(output.file, set);
    int status = output.file && replacement_commit(&output)
                     ? 0
                     : complain("cannot write %s: %m", request->output);
    if (status)
        crossover_write_profile(stdout, set);
    else
        fprintf(stderr, "Wrote %s. Give it to papers mpi --profile, or in PAPERS_MPI_PROFILE.\n",
                request->output);
    return status;
}

static int tune(int argc, char **argv)
{
    struct request request = {.plan.seconds = 0.05};
    parse_request(&request, argc, argv);
    if (request.check)
        return check(request.check);
    complete_plan(&request.plan);
    if ((request.from || plan_is_leader(&request.plan)) &&
        saves_check(&request.saves, request.output, request.from))
        return EXIT_FAILURE;

    struct results set = {0};
    int status =
        request.from ? results_load(&set, request.from) : plan_run(&request.plan, argc, argv, &set);
    if (status == 0 && set.count > 0)
        status = saves_write(&request.saves, &set) | write_profile(&request, &set);
    results_free(&set);
    return status;
}

const struct command tune_command = {
    "tune", "find where the box stops winning, and write a profile for the shim", help, tune};
