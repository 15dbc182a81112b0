/* papers trace: who kept the others waiting, and what a box would save. */
#include "trace_command.h"

#include "cli/command.h"
#include "cli/readers/readers.h"
#include "libpapers/inspect/inspect.h"
#include "replay.h"

#include <stdlib.h>

static const char help[] =
    "Usage: papers trace [--costs RESULTS [--all]] TRACE...\n"
    "Reads what PAPERS_TRACE wrote (one file, or one from each host), and says which rank kept\n"
    "the others waiting. The same files open in Perfetto.\n\n"
    "  --costs RESULTS  estimate the run on a box, from `papers bench` results (CSV or JSON)\n"
    "                   or on a kind of node, such as pi4\n"
    "  --all            put every call on the box, and not only those at which it is faster\n\n"
    "Example:\n"
    "  PAPERS_TRACE=run.json mpiexec -n 4 papers mpi ./app\n"
    "  papers trace --costs pi4 run.json\n";

int trace_read_files(struct trace *trace, char *const *paths)
{
    for (; *paths; paths++) {
        if (!journal_recover(*paths))
            return complain("cannot bring %s up to date from %s.calls: %m", *paths, *paths);
        if (trace_load(trace, *paths))
            return EXIT_FAILURE;
    }
    if (trace->ranks_recorded == 0)
        return complain("the trace is empty: if its job was stopped, read it where it was written");
    return trace_link(trace) ? EXIT_SUCCESS : complain("%s", trace->problem);
}

static int estimate(const struct trace *trace, const char *results, bool everywhere)
{
    if (trace->event_count == 0)
        return complain("the trace holds no calls");
    struct costs costs = {0};
    int status = costs_load(&costs, results);
    struct replay *replay = status ? NULL : replay_open(trace);
    if (replay) {
        replay_print(replay, &costs, everywhere ? REPLAY_EVERYWHERE : REPLAY_AS_LISTED);
        int ranks = trace->ranks; /* some may have no record */
        for (size_t i = 0; i < trace->event_count; i++)
            ranks = trace->events[i].nodes > ranks ? trace->events[i].nodes : ranks;
        if (cost_nodes(&costs, ranks) != ranks)
            printf("\nThe trace has %d ranks, but the nearest costs are for %d nodes.\n", ranks,
                   cost_nodes(&costs, ranks));
        if (trace->dropped > 0)
            printf("\nThe trace stops %.0f calls short of the program's end.\n", trace->dropped);
    } else if (status == EXIT_SUCCESS) {
        status = complain("out of memory");
    }
    replay_close(replay);
    costs_free(&costs);
    return status;
}

static int examine(int argc, char **argv)
{
    static const struct option known[] = {
        {"costs", required_argument, NULL, 'c'}, {"all", no_argument, NULL, 'a'}, {0}};
    const char *results = NULL;
    bool everywhere = false;
    int paths = 0; /* gathered at the front of argv, so that options may follow them */
    while (optind < argc) {
        int option = next_option(argc, argv, "", known);
        if (option == 'c')
            results = optarg;
        else if (option == 'a')
            everywhere = true;
        else if (optind < argc)
            argv[paths++] = argv[optind++];
    }
    argv[paths] = NULL;
    if (paths == 0)
        usage_error("say which trace to read");
    if (everywhere && !results)
        usage_error("--all goes with --costs");

    struct trace trace = {0};
    int status = trace_read_files(&trace, argv);
    if (status == EXIT_SUCCESS && results)
        status = estimate(&trace, results, everywhere);
    else if (status == EXIT_SUCCESS)
        trace_summarise(&trace, stdout);
    trace_free(&trace);
    return status;
}

const struct command trace_command = {"trace", "summarise a trace, or replay it on a box's costs",
                                      help, examine};
