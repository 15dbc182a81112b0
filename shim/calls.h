/* The MPI calls that can go to the box. This needs no MPI, so `papers tune` shares it. */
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
    CALL_IBARRIER,
    CALL_WIN_CREATE,
    CALL_WIN_ALLOCATE,
    CALL_PUT,
    CALL_GET,
    CALL_ACCUMULATE,
    CALL_GET_ACCUMULATE,
    CALL_FETCH_AND_OP,
    CALL_COMPARE_AND_SWAP,
    CALL_COUNT
} call_kind;

/* As in "MPI_Bcast". */
const char *call_name(call_kind call);

#endif
