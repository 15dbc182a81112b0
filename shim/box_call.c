#include "box_call.h"

#include <string.h>

void box_call_deliver(const struct box_call *call, char *parts, int rank, int size)
{
    if (!call->basic) {
        memcpy(call->out, parts, call->bytes * size);
        return;
    }
    int ranks = call_is_scan(call->call) ? rank + (call->call == CALL_SCAN) : size;
    for (int i = 1; i < ranks; i++, parts += call->bytes)
        PMPI_Reduce_local(parts, parts + call->bytes, (int)call->count, call->basic->handle,
                          operator_of(call->op));
    basic_copy(call->basic, call->out, parts, call->count);
}

void box_call_replay(const struct box_call *call, MPI_Comm comm)
{
    int bytes = (int)call->bytes, count = (int)call->count, root = call->root;
    MPI_Op op = operator_of(call->op);
    if (call->call == CALL_BCAST)
        PMPI_Bcast(call->out, bytes, MPI_BYTE, root, comm);
    else if (call->call == CALL_SCATTER)
        PMPI_Scatter(call->in, bytes, MPI_BYTE, MPI_IN_PLACE, 0, MPI_BYTE, root, comm);
    else if (call->call == CALL_GATHER)
        PMPI_Gather(call->in, bytes, MPI_BYTE, NULL, 0, MPI_BYTE, root, comm);
    else if (call->call == CALL_REDUCE)
        PMPI_Reduce(call->in, NULL, count, call->basic->handle, op, root, comm);
    else
        (call->call == CALL_SCAN ? PMPI_Scan : PMPI_Exscan)(MPI_IN_PLACE, call->out, count,
                                                            call->basic->handle, op, comm);
}
