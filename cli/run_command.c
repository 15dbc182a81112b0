/* papers run: starts a job's nodes on this host. */
#include "command.h"
#include "launch.h"
#include "papers.h"

#include <stdlib.h>

static const char help[] =
    "Usage: papers run [OPTION...] -n N PROGRAM [ARGUMENT...]\n"
    "Runs N copies of PROGRAM on this host as the nodes of one job, each pinned to a core.\n"
    "Rank 0 gets the standard input. Signals are passed on, and no process is left behind.\n\n"
    "  -n, --nodes N   how many nodes; -np works too\n"
    "  --box BOX       the box to meet in (default: $PAPERS_BOX, else shm)\n"
    "  --job NAME      the job's name (default: $PAPERS_JOB, else a new one)\n"
    "  --timeout TIME  fail any wait that takes longer, such as 5s (default: $PAPERS_TIMEOUT)\n"
    "  --no-pin        let the kernel move the nodes between cores\n"
    "  --keep-going    do not end the other nodes 5 s after one fails\n\n"
    "The exit status is that of the first node to fail, or 128 plus the signal that killed it.\n"
    "A status of 1 gives way to any other, since that is how the survivors usually end.\n\n"
    "Example:\n"
    "  papers run -n 4 ./program input.dat\n";

static int run(int argc, char **argv)
{
    static const struct option known[] = {{"nodes", required_argument, NULL, 'n'},
                                          {"box", required_argument, NULL, 'b'},
                                          {"job", required_argument, NULL, 'j'},
                                          {"no-pin", no_argument, NULL, 'p'},
                                          {"keep-going", no_argument, NULL, 'k'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {0}};
    struct launch job = {0};
    for (int option; (option = next_option(argc, argv, "n:", known)) != -1;) {
        if (option == 'n')
            job.nodes = (int)parse_integer("-n", optarg, 1, PAPERS_MAX_NODES);
        else if (option == 'b')
            job.box = optarg;
        else if (option == 'j')
            job.name = optarg;
        else if (option == 't')
            export_timeout(optarg);
        else if (option == 'p')
            job.unpinned = true;
        else
            job.keep_going = true;
    }
    if (job.nodes == 0)
        usage_error("say how many nodes, with -n N before the program");
    if (optind == argc)
        usage_error("say which program to run");
    job.argv = argv + optind;
    return launch(&job);
}

const struct command run_command = {"run", "start a job's nodes on this host", help, run};
