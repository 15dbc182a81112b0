/* Says in plain words what a box would do for a run. */
#ifndef CLI_ADVISE_ADVICE_H
#define CLI_ADVISE_ADVICE_H

#include "cli/trace/replay.h"

/* Times are microseconds. The last two are sums over the ranks, and may go beyond the trace. */
struct surveyed_run {
    struct trace trace;
    int hosts; /* 0 for several, but an unknown number */
    double run_us, small_us, small_calls;
};

struct candidate {
    const char *title;
    struct costs costs;
};

/* Fills in the run from its trace alone. */
void run_from_trace(struct surveyed_run *run);

/* These give an exit status. The first reads what the shim wrote. */
int run_from_survey(struct surveyed_run *run, FILE *survey);
int advice_print(const struct surveyed_run *run, const struct candidate *candidates, int count);

#endif
