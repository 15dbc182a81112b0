#include "calls.h"

#define FORMS(call, blocking, nonblocking)                                                         \
    [call] = (blocking), [CALL_NONBLOCKING + (call)] = (nonblocking),                              \
    [CALL_PERSISTENT + (call)] = (blocking "_init")

static const char *const call_names[CALL_COUNT] = {
    FORMS(CALL_BCAST, "MPI_Bcast", "MPI_Ibcast"),
    FORMS(CALL_REDUCE, "MPI_Reduce", "MPI_Ireduce"),
    FORMS(CALL_ALLREDUCE, "MPI_Allreduce", "MPI_Iallreduce"),
    FORMS(CALL_SCAN, "MPI_Scan", "MPI_Iscan"),
    FORMS(CALL_EXSCAN, "MPI_Exscan", "MPI_Iexscan"),
    FORMS(CALL_GATHER, "MPI_Gather", "MPI_Igather"),
    FORMS(CALL_ALLGATHER, "MPI_Allgather", "MPI_Iallgather"),
    FORMS(CALL_SCATTER, "MPI_Scatter", "MPI_Iscatter"),
    FORMS(CALL_ALLTOALL, "MPI_Alltoall", "MPI_Ialltoall"),
    FORMS(CALL_REDUCE_SCATTER_BLOCK, "MPI_Reduce_scatter_block", "MPI_Ireduce_scatter_block"),
    FORMS(CALL_BARRIER, "MPI_Barrier", "MPI_Ibarrier"),
    FORMS(CALL_GATHERV, "MPI_Gatherv", "MPI_Igatherv"),
    FORMS(CALL_ALLGATHERV, "MPI_Allgatherv", "MPI_Iallgatherv"),
    FORMS(CALL_SCATTERV, "MPI_Scatterv", "MPI_Iscatterv"),
    FORMS(CALL_ALLTOALLV, "MPI_Alltoallv", "MPI_Ialltoallv"),
    FORMS(CALL_ALLTOALLW, "MPI_Alltoallw", "MPI_Ialltoallw"),
    FORMS(CALL_REDUCE_SCATTER, "MPI_Reduce_scatter", "MPI_Ireduce_scatter"),
    FORMS(CALL_NEIGHBOR_ALLGATHER, "MPI_Neighbor_allgather", "MPI_Ineighbor_allgather"),
    FORMS(CALL_NEIGHBOR_ALLGATHERV, "MPI_Neighbor_allgatherv", "MPI_Ineighbor_allgatherv"),
    FORMS(CALL_NEIGHBOR_ALLTOALL, "MPI_Neighbor_alltoall", "MPI_Ineighbor_alltoall"),
    FORMS(CALL_NEIGHBOR_ALLTOALLV, "MPI_Neighbor_alltoallv", "MPI_Ineighbor_alltoallv"),
    FORMS(CALL_NEIGHBOR_ALLTOALLW, "MPI_Neighbor_alltoallw", "MPI_Ineighbor_alltoallw"),
    [CALL_WIN_CREATE] = "MPI_Win_create",
    [CALL_WIN_ALLOCATE] = "MPI_Win_allocate",
    [CALL_PUT] = "MPI_Put",
    [CALL_GET] = "MPI_Get",
    [CALL_ACCUMULATE] = "MPI_Accumulate",
    [CALL_GET_ACCUMULATE] = "MPI_Get_accumulate",
    [CALL_FETCH_AND_OP] = "MPI_Fetch_and_op",
    [CALL_COMPARE_AND_SWAP] = "MPI_Compare_and_swap",
    [CALL_WAIT] = "MPI_Wait",
};

const char *call_name(call_kind call)
{
    return call_names[call];
}
