#include "calls.h"

static const char *const call_names[CALL_COUNT] = {
    [CALL_BCAST] = "MPI_Bcast",
    [CALL_REDUCE] = "MPI_Reduce",
    [CALL_ALLREDUCE] = "MPI_Allreduce",
    [CALL_SCAN] = "MPI_Scan",
    [CALL_EXSCAN] = "MPI_Exscan",
    [CALL_GATHER] = "MPI_Gather",
    [CALL_ALLGATHER] = "MPI_Allgather",
    [CALL_SCATTER] = "MPI_Scatter",
    [CALL_ALLTOALL] = "MPI_Alltoall",
    [CALL_REDUCE_SCATTER_BLOCK] = "MPI_Reduce_scatter_block",
    [CALL_BARRIER] = "MPI_Barrier",
    [CALL_IBARRIER] = "MPI_Ibarrier",
    [CALL_WIN_CREATE] = "MPI_Win_create",
    [CALL_WIN_ALLOCATE] = "MPI_Win_allocate",
    [CALL_PUT] = "MPI_Put",
    [CALL_GET] = "MPI_Get",
    [CALL_ACCUMULATE] = "MPI_Accumulate",
    [CALL_GET_ACCUMULATE] = "MPI_Get_accumulate",
    [CALL_FETCH_AND_OP] = "MPI_Fetch_and_op",
    [CALL_COMPARE_AND_SWAP] = "MPI_Compare_and_swap",
};

const char *call_name(call_kind call)
{
    return call_names[call];
}
