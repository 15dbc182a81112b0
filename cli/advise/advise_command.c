/* papers advise: would a box help this MPI program? */
#include "advice.h"
#include "cli/command.h"
#include "cli/mpi_command.h"
#include "cli/trace/trace_command.h"
#include "node_kinds.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help[] =
    "Usage: mpiexec -n N papers advise [--costs COSTS] PROGRAM [ARGUMENT...]\n"
    "       papers advise [--costs COSTS] --from TRACE...\n"
    "Would a box help my program? Runs it on plain MPI, with no box, and then says how much of "
    "its\n"
    "time is small collectives, and what a box would save on each kind of node.\n\n"
    "  --costs COSTS  judge one kind of node, such as pi4, or the box in `papers bench` results\n"
    "  --from         run nothing, and judge what PAPERS_TRACE wrote\n\n"
    "Example:\n"
    "  mpiexec -f hosts -n 4 papers advise ./app input.dat\n";

struct request {
    struct node_kinds kinds;
    struct candidate candidates[NODE_KINDS_MAX];
    int count;
};

static int load_candidates(struct request *request, const char *costs)
{
    int status = costs ? 0 : node_kinds_load(&request->kinds);
    request->count = costs ? 1 : request->kinds.count;
    for (int i = 0; i < request->count && status == 0; i++) {
        request->candidates[i].title = costs ? "with those costs" : request->kinds.list[i].title;
        status =
            costs_load(&request->candidates[i].costs, costs ? costs : request->kinds.list[i].file);
    }
    return status;
}

static volatile pid_t child;

static void pass_on(int number)
{
    kill(child, number);
}

/* Gives the program's exit status, and dies of the signal that it died of. */
static int run_program(char **program)
{
    static const int passed[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    signal(SIGCHLD, SIG_DFL);
    child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(exec_with_shim(program));
    }
    if (child < 0)
        return complain("cannot start a process: %m");
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
        sigaction(passed[i], &(struct sigaction){.sa_handler = pass_on}, NULL);
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return complain("cannot wait for %s: %m", *program);
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
        signal(passed[i], SIG_DFL);
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0); /* the core that matters is the program's */
        raise(WTERMSIG(status));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

/* Only rank 0's program writes the survey, so only its parent gives advice. */
static int advise_on_program(struct request *request, struct surveyed_run *run, char **program)
{
    int file = memfd_create("papers-survey", MFD_CLOEXEC);
    FILE *survey = file < 0 ? NULL : fdopen(file, "r");
    if (!survey)
        return complain("cannot make a file for the calls: %m");
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/fd/%d", getpid(), file);
    setenv(SURVEY_VARIABLE, name, 1);
    int ended = run_program(program), status = run_from_survey(run, survey);
    fclose(survey);
    if (status == 0 && run->trace.ranks > 0) {
        putchar('\n');
        status = advice_print(run, request->candidates, request->count);
    } else if (status == 0 && ended == 0 && inspect_is_first_node()) {
        status = complain("nothing was recorded: %s did not go from MPI_Init to MPI_Finalize "
                          "under the shim",
                          *program);
    }
    return ended ? ended : status;
}

static int advise_on_traces(struct request *request, struct surveyed_run *run, char **paths)
{
    int status = trace_read_files(&run->trace, paths);
    if (status)
        return status;
    run_from_trace(run);
    return advice_print(run, request->candidates, request->count);
}

static bool is_launcher(const char *program)
{
    const char *name = basename(program);
    return strncmp(name, "mpiexec", strlen("mpiexec")) == 0 ||
           strncmp(name, "mpirun", strlen("mpirun")) == 0 || strcmp(name, "srun") == 0;
}

static int advise(int argc, char **argv)
{
    static const struct option known[] = {{"costs", required_argument, NULL, 'c'},
                                          {"from", no_argument, NULL, 'f'},
                                          {"nodes", required_argument, NULL, 'n'},
                                          {0}};
    static const char order[] = "mpiexec starts the ranks: mpiexec -n N papers advise PROGRAM";
    const char *costs = NULL;
    bool from = false;
    int paths = 0; /* gathered at the front of argv, so that options may follow them */
    while (optind < argc) {
        int option = next_option(argc, argv, "n:", known);
        if (option == 'n')
            usage_error(order);
        else if (option == 'c')
            costs = optarg;
        else if (option == 'f')
            from = true;
        else if (!from)
            break;
        else if (optind < argc)
            argv[paths++] = argv[optind++];
    }
    if (from ? paths == 0 : optind >= argc)
        usage_error(from ? "say which trace to read" : "name a program to run");
    if (!from && is_launcher(argv[optind]))
        usage_error(order);
    if (from)
        argv[paths] = NULL;

    static struct request request;
    struct surveyed_run run = {0};
    int status = load_candidates(&request, costs); /* before the run, which may be long */
    if (status == 0)
        status = from ? advise_on_traces(&request, &run, argv)
                      : advise_on_program(&request, &run, argv + optind);
    trace_free(&run.trace);
    for (int i = 0; i < request.count; i++)
        costs_free(&request.candidates[i].costs);
    return status;
}

const struct command advise_command = {"advise", "say whether a box would help an MPI program",
                                       help, advise};
