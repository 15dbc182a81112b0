/* The blocking collectives on the box. The arguments are MPI's. */
#ifndef SHIM_COLLECTIVES_H
#define SHIM_COLLECTIVES_H

#include "shim.h"

/* One side of a call, not yet looked at: the standard may say that it is ignored. */
struct side {
    const void *base;
    MPI_Count count;
    MPI_Datatype type;
};

/* MPICH refuses a send buffer that is the receive buffer, unless it is built or told not to. */
extern HIDDEN bool aliasing_is_refused;

void collectives_start(void);

INLINE bool overlap(const void *one, uint64_t one_bytes, const void *other, uint64_t other_bytes)
{
    return (uintptr_t)other - (uintptr_t)one < one_bytes ||
           (uintptr_t)one - (uintptr_t)other < other_bytes;
}

outcome offload_bcast(const struct side *data, int root, MPI_Comm comm);
outcome offload_scatter(const struct side *send, const struct side *receive, int root,
                        MPI_Comm comm);
outcome offload_alltoall(const struct side *send, const struct side *receive, MPI_Comm comm);
outcome offload_gather(const struct side *send, const struct side *receive, int root,
                       MPI_Comm comm);
outcome offload_allgather(const struct side *send, const struct side *receive, MPI_Comm comm);

/* Reduce, Allreduce, Scan, Exscan and Reduce_scatter_block. Where a call has no root, pass 0. */
outcome offload_reduction(call_kind call, const struct side *send, void *receive, MPI_Op op,
                          int root, MPI_Comm comm);

#endif
