/* The collectives on the box. One function serves a call's blocking and nonblocking forms. */
#ifndef SHIM_COLLECTIVES_H
#define SHIM_COLLECTIVES_H

#include "shim.h"

/* One side of a call, not yet looked at: the standard may say that it is ignored. */
struct side {
    const void *base;
    MPI_Count count;
    MPI_Datatype type;
};

/* What a v or w form has for each rank, in place of a side's count, and in Alltoallw its type. */
struct layout {
    const void *counts, *displacements; /* of int, or if `large` of MPI_Count and MPI_Aint */
    const MPI_Datatype *types;
    bool large;
};

/* MPI's. What a call lacks is 0. */
struct arguments {
    call_kind call; /* its blocking form */
    int root;
    MPI_Comm comm;
    MPI_Op op;
    struct side send, receive; /* Bcast has only the first; a reduction, the second's base alone */
    const struct layout *send_layout, *receive_layout;
};

INLINE MPI_Count layout_count(const struct layout *layout, int rank)
{
    return layout->large ? ((const MPI_Count *)layout->counts)[rank]
                         : ((const int *)layout->counts)[rank];
}

INLINE MPI_Aint layout_displacement(const struct layout *layout, int rank)
{
    return layout->large ? ((const MPI_Aint *)layout->displacements)[rank]
                         : ((const int *)layout->displacements)[rank];
}

/* MPICH refuses a send buffer that is the receive buffer, unless it is built or told not to. */
extern HIDDEN bool aliasing_is_refused;

void collectives_start(void);

INLINE bool overlap(const void *one, uint64_t one_bytes, const void *other, uint64_t other_bytes)
{
    return (uintptr_t)other - (uintptr_t)one < one_bytes ||
           (uintptr_t)one - (uintptr_t)other < other_bytes;
}

struct request;

/* With a request these only start the call, and without one they wait for its end. */
outcome offload_barrier(const struct arguments *arguments, struct request *request);
outcome offload_bcast(const struct arguments *arguments, struct request *request);
outcome offload_gather(const struct arguments *arguments, struct request *request);
outcome offload_allgather(const struct arguments *arguments, struct request *request);
outcome offload_scatter(const struct arguments *arguments, struct request *request);
outcome offload_alltoall(const struct arguments *arguments, struct request *request);
outcome offload_reduction(const struct arguments *arguments, struct request *request);
outcome offload_allgatherv(const struct arguments *arguments, struct request *request);
outcome offload_ragged(const struct arguments *arguments, struct request *request);

/* Picks among those. */
INLINE outcome offload(call_kind call, const struct arguments *arguments, struct request *request)
{
    switch (call) {
    case CALL_BARRIER:
        return offload_barrier(arguments, request);
    case CALL_BCAST:
        return offload_bcast(arguments, request);
    case CALL_GATHER:
        return offload_gather(arguments, request);
    case CALL_ALLGATHER:
        return offload_allgather(arguments, request);
    case CALL_SCATTER:
        return offload_scatter(arguments, request);
    case CALL_ALLTOALL:
        return offload_alltoall(arguments, request);
    case CALL_ALLGATHERV:
        return offload_allgatherv(arguments, request);
    case CALL_GATHERV:
    case CALL_SCATTERV:
    case CALL_ALLTOALLV:
    case CALL_ALLTOALLW:
        return offload_ragged(arguments, request);
    default:
        if (call >= CALL_NEIGHBOR_ALLGATHER)
            return shim.job ? -WHY_NEIGHBOURHOOD : -WHY_NO_BOX;
        return offload_reduction(arguments, request);
    }
}

#endif
