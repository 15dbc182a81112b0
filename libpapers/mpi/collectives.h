/* The blocking collectives on the box. The arguments are MPI's. */
#ifndef LIBPAPERS_MPI_COLLECTIVES_H
#define LIBPAPERS_MPI_COLLECTIVES_H

#include "shim.h"

/* One side of a call, not yet looked at: the standard may say that it is ignored. */
struct side {
    const void *base;
    MPI_Count count;
    MPI_Datatype type;
};

/* MPICH refuses a send buffer that is the receive buffer. Open MPI mostly bears it. */
#ifdef OPEN_MPI
enum { ALIASING_IS_REFUSED = false };
#else
enum { ALIASING_IS_REFUSED = true };
#endif

/* The count and the type for these bytes. A box is quickest with one whole number. */
#define AS_VECTOR(bytes)                                                                           \
    ((bytes) == 8 || (bytes) == 4 ? 1 : (bytes)), ((bytes) == 8   ? PAPERS_U64                     \
                                                   : (bytes) == 4 ? PAPERS_U32                     \
                                                                  : PAPERS_BYTE)

INLINE bool overlap(const void *one, uint64_t one_bytes, const void *other, uint64_t other_bytes)
{
    return (uintptr_t)other - (uintptr_t)one < one_bytes ||
           (uintptr_t)one - (uintptr_t)other < other_bytes;
}

outcome offload_bcast(const struct side *data, int root, MPI_Comm comm);
outcome offload_scatter(const struct side *send, const struct side *receive, int root,
                        MPI_Comm comm);
outcome offload_alltoall(const struct side *send, const struct side *receive, MPI_Comm comm);

/* Gather and Allgather. Where a call has no root, pass 0. */
outcome offload_gather(call_kind call, const struct side *send, const struct side *receive,
                       int root, MPI_Comm comm);

/* Reduce, Allreduce, Scan, Exscan and Reduce_scatter_block. */
outcome offload_reduction(call_kind call, const struct side *send, void *receive, MPI_Op op,
                          int root, MPI_Comm comm);

#endif
