/* Times the box's functions with few calls. This needs no MPI, so the cost files come from it too.
 */
#ifndef SHIM_BOX_TIMING_H
#define SHIM_BOX_TIMING_H

#include <papers.h>
#include <stdbool.h>

typedef enum {
    TIMED_BARRIER,
    TIMED_ANY,
    TIMED_BCAST, /* from here on they carry data */
    TIMED_REDUCE,
    TIMED_SCAN,
    TIMED_GATHER, /* and from here on, a block for each member */
    TIMED_SCATTER,
    TIMED_ALLTOALL,
    TIMED_FUNCTIONS
} timed_function;

static inline bool has_block_each(timed_function function)
{
    return function >= TIMED_GATHER;
}

struct timed_call {
    timed_function function;
    size_t count; /* of doubles in a block */
    double *in, *out;
};

/* Collective. Gives libpapers' result, and this member's mean time for a call. */
int box_time(papers_t *group, const struct timed_call *call, int calls, double *seconds);

#endif
