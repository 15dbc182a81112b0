/* What a box takes for a traced call, going by benchmark results. */
#ifndef CLI_TRACE_COSTS_H
#define CLI_TRACE_COSTS_H

#include "cli/bench/results.h"

/*
 * In microseconds: from the nearest node count that was timed, on the line through the two nearest
 * sizes. NaN if the results have nothing to go by.
 */
double cost_of_call(const struct results *costs, const char *call, uint64_t bytes, int nodes);

/* The node count that stands in for `nodes`; 0 if the results timed no box. */
int cost_nodes(const struct results *costs, int nodes);

#endif
