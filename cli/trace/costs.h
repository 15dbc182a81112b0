/* What a box takes for a traced call, going by benchmark results. */
#ifndef CLI_TRACE_COSTS_H
#define CLI_TRACE_COSTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start from zeros. */
struct costs {
    struct cost *list; /* by nodes, operation and size */
    size_t count;
    bool emulated;
};

/* `name` is a file, or else a kind of node. Complains of a bad one, and gives an exit status. */
int costs_load(struct costs *costs, const char *name);
void costs_free(struct costs *costs);

/* The operations that can price a call, as a set for cost_of_call(). */
uint32_t cost_stand_ins(const char *call, bool whole_job);

/*
 * In microseconds: from the nearest node count that was timed, on the line through the two nearest
 * sizes. NaN if the results have nothing to go by.
 */
double cost_of_call(const struct costs *costs, uint32_t operations, uint64_t bytes, int nodes);

/* The node count that stands in for `nodes`. */
int cost_nodes(const struct costs *costs, int nodes);

#endif
