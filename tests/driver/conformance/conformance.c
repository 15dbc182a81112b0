/* One node of the conformance suite. The script `run`, beside this, launches it and prints TAP. */
#include "suite.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* After an "ends" or a "dies" case the job is over, so the next case needs another launch. */
static const struct test_case {
    const char *name;
    void (*run)(void);
    int least_nodes;
    const char *outcome;
    const char *promise;
} cases[] = {
    {"queries", case_queries, 1, "stays", "ranks, names, clocks and error texts"},
    {"barriers", case_barriers, 1, "stays", "nobody passes a barrier early, in any form"},
    {"functions", case_functions, 1, "stays", "every function, type and operator"},
    {"lengths", case_lengths, 1, "stays", "vectors from empty to long"},
    {"scalars", case_scalars, 1, "stays", "the one-line forms"},
    {"extremes", case_extremes, 1, "stays", "overflow, NaN, zeros and identities"},
    {"float-bits", case_float_bits, 1, "stays", "rounded results agree on all nodes"},
    {"programs", case_programs, 1, "stays", "random programs agree with the model"},
    {"threads", case_threads, 1, "stays", "threads use different groups at once"},
    {"groups", case_groups, 1, "stays", "disjoint groups run apart, overlapping ones together"},
    {"group-limit", case_group_limit, 1, "stays", "32 groups, an error for one more, and reuse"},
    {"cells", case_cell_operations, 1, "stays", "every cell operation"},
    {"hot-spot", case_hot_spot, 1, "stays", "operations on one cell fall in one order"},
    {"cell-limit", case_cell_limit, 1, "stays", "1,024 cells, exhaustion and reuse"},
    {"signal-order", case_signal_order, 1, "stays", "all get every signal, in one order"},
    {"signal-window", case_signal_window, 1, "stays", "a full window is busy, and loses nothing"},
    {"signal-handlers", case_signal_handlers, 1, "stays", "handlers run, even at a barrier"},
    {"requests", case_requests, 2, "stays", "posted operations wait, and keep their order"},
    {"timeouts", case_timeouts, 2, "stays", "a timeout names the missing, and barriers resume"},
    {"progress", case_progress, 2, "stays", "the progress callback runs, and can end a wait"},
    {"mismatches", case_mismatches, 2, "stays", "different calls fail on all nodes"},
    {"bad-arguments", case_bad_arguments, 1, "stays", "a bad argument is refused harmlessly"},
    {"leave-group", case_leave_group, 2, "stays", "closing a group fails only what follows"},
    {"leave-job", case_leave_job, 2, "ends", "a node leaves, and the others regroup"},
    {"float-rerun", case_float_bits, 1, "stays", "rounded results agree again"},
    {"death", case_death, 2, "dies", "a node is killed"},
    {"abandon", case_abandon, 2, "dies", "a node exits without closing"},
};

struct suite suite = {.rank = -1, .scale = 1, .thin = 1, .death_seconds = 3};
static const char *running = "open";

void report_failed(const char *file, int line, const char *message)
{
    fprintf(stderr, "FAILED %s on rank %d: %s:%d: %s\n", running, suite.rank, file, line, message);
    _exit(1);
}

void report_passed(void)
{
    printf("passed %s %d\n", running, suite.rank);
    fflush(stdout);
}

static _Noreturn void usage(void)
{
    fputs("usage: conformance [--scale N] [--thin N] [--seed N] [--death-seconds S]\n"
          "                   [--fatal-death] CASE...\n"
          "       conformance --list\n",
          stderr);
    exit(2);
}

static _Noreturn void list(void)
{
    for (const struct test_case *c = cases; c < cases + LENGTH(cases); c++)
        printf("%s %d %s %s\n", c->name, c->least_nodes, c->outcome, c->promise);
    exit(0);
}

static double number(const char *text, double least)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= UINT32_MAX / 2))
        usage();
    return value;
}

static const struct test_case *find(const char *name)
{
    for (int i = 0; i < LENGTH(cases); i++)
        if (strcmp(cases[i].name, name) == 0)
            return &cases[i];
    fprintf(stderr, "conformance: no case is called %s\n", name);
    usage();
}

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"scale", required_argument, NULL, 'n'},
        {"thin", required_argument, NULL, 't'},
        {"seed", required_argument, NULL, 's'},
        {"death-seconds", required_argument, NULL, 'd'},
        {"fatal-death", no_argument, NULL, 'f'},
        {"list", no_argument, NULL, 'l'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'n')
            suite.scale = (int)number(optarg, 1);
        else if (option == 't')
            suite.thin = (int)number(optarg, 1);
        else if (option == 's')
            suite.seed = (uint64_t)number(optarg, 0);
        else if (option == 'd')
            suite.death_seconds = number(optarg, 0);
        else if (option == 'f')
            suite.fatal_death = true;
        else if (option == 'l')
            list();
        else
            usage();
    }
    if (optind == argc)
        usage();
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    uint64_t seed = suite.seed;
    OK(papers_open(&suite.job, NULL));
    suite.rank = papers_rank(suite.job);
    suite.size = papers_size(suite.job);
    suite.rank_order = strcmp(papers_box(suite.job), "shm") == 0;

    for (int i = optind; i < argc; i++) {
        const struct test_case *next = find(argv[i]);
        running = next->name;
        REQUIRE(suite.job && suite.size >= next->least_nodes);

        /* A case makes the same choices whichever others run, and a rerun repeats them. */
        const struct test_case *first = cases;
        while (first->run != next->run)
            first++;
        suite.seed = mix(seed, (uint64_t)(first - cases));

        next->run();
        if (suite.job)
            OK(papers_barrier(suite.job));
        report_passed();
    }
    papers_close(suite.job);
    return 0;
}
