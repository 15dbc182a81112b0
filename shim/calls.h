/* The MPI calls that the shim counts. This needs no MPI, so `papers tune` shares it. */
#ifndef SHIM_CALLS_H
#define SHIM_CALLS_H

typedef enum {
    CALL_BCAST,
    CALL_REDUCE,
    CALL_ALLREDUCE,
    CALL_SCAN,
    CALL_EXSCAN,
    CALL_GATHER,
    CALL_ALLGATHER,
    CALL_SCATTER,
    CALL_ALLTOALL,
    CALL_REDUCE_SCATTER_BLOCK,
    CALL_BARRIER, /* a profile has rules for the calls up to this one */
    CALL_GATHERV,
    CALL_ALLGATHERV,
    CALL_SCATTERV,
    CALL_ALLTOALLV,
    CALL_ALLTOALLW,
    CALL_REDUCE_SCATTER,
    CALL_NEIGHBOR_ALLGATHER, /* these stay with MPI */
    CALL_NEIGHBOR_ALLGATHERV,
    CALL_NEIGHBOR_ALLTOALL,
    CALL_NEIGHBOR_ALLTOALLV,
    CALL_NEIGHBOR_ALLTOALLW,
    CALL_NONBLOCKING, /* added to any of the above, these two give its other forms */
    CALL_PERSISTENT = 2 * CALL_NONBLOCKING,
    CALL_IBARRIER = CALL_NONBLOCKING + CALL_BARRIER,
    COLLECTIVE_CALLS = 3 * CALL_NONBLOCKING,
    CALL_WIN_CREATE = COLLECTIVE_CALLS,
    CALL_WIN_ALLOCATE,
    CALL_PUT,
    CALL_GET,
    CALL_ACCUMULATE,
    CALL_GET_ACCUMULATE,
    CALL_FETCH_AND_OP,
    CALL_COMPARE_AND_SWAP,
    CALL_WAIT, /* only in a trace: any of MPI's waits, for a collective's request */
    CALL_COUNT
} call_kind;

/* As in "MPI_Bcast". */
const char *call_name(call_kind call);

/* The call with a rule in a profile that a collective, in any form, is most like. */
static inline call_kind call_nearest(call_kind call)
{
    switch (call % CALL_NONBLOCKING) {
    case CALL_GATHERV:
        return CALL_GATHER;
    case CALL_ALLGATHERV:
    case CALL_NEIGHBOR_ALLGATHER:
    case CALL_NEIGHBOR_ALLGATHERV:
        return CALL_ALLGATHER;
    case CALL_SCATTERV:
        return CALL_SCATTER;
    case CALL_ALLTOALLV:
    case CALL_ALLTOALLW:
    case CALL_NEIGHBOR_ALLTOALL:
    case CALL_NEIGHBOR_ALLTOALLV:
    case CALL_NEIGHBOR_ALLTOALLW:
        return CALL_ALLTOALL;
    case CALL_REDUCE_SCATTER:
        return CALL_REDUCE_SCATTER_BLOCK;
    default:
        return call % CALL_NONBLOCKING;
    }
}

#endif
