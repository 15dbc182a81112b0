/* One rank's part in a collective call, in the box's terms. */
#ifndef SHIM_BOX_CALL_H
#define SHIM_BOX_CALL_H

#include "datatype.h"
#include "driver/os/float_mode.h"

/* Not one of MPI's calls: the vote that the shim takes when a communicator or a window is made. */
#define CALL_VOTE CALL_COUNT

struct box_call {
    call_kind call;
    int root;
    const void *in;
    void *out;
    size_t bytes;              /* of `in`; in a Scatter or an Alltoall, of one block */
    const struct basic *basic; /* for a reduction, with `op` and `count`; a scan may lack it */
    papers_op_t op;
    bool gathered; /* the box only gathers this reduction, and the ranks fold it */
    bool dissents; /* this rank cannot take part, so all must use MPI */
    size_t count;
    uint8_t made_as; /* the program's call_kind, if that is not `call`; else 0 */
    bool ragged;     /* each block starts with a header, and may be shorter: see ragged.h */
};

INLINE bool call_is_broadcast(call_kind call)
{
    return call == CALL_BCAST || call == CALL_SCATTER;
}

INLINE bool call_is_scan(call_kind call)
{
    return call == CALL_SCAN || call == CALL_EXSCAN;
}

INLINE bool call_is_reduction(call_kind call)
{
    return (call >= CALL_REDUCE && call <= CALL_EXSCAN) || call == CALL_REDUCE_SCATTER_BLOCK;
}

/* Whether only the root gets anything. */
INLINE bool call_is_to_root(call_kind call)
{
    return call == CALL_REDUCE || call == CALL_GATHER;
}

/* Whether some rank needs nothing from some other, and so may return before that one has called. */
INLINE bool call_is_one_way(call_kind call)
{
    return call_is_broadcast(call) || call_is_scan(call) || call_is_to_root(call);
}

/* How many blocks the call's longest buffer holds. */
INLINE size_t call_blocks(call_kind call, int size)
{
    return call >= CALL_GATHER && call <= CALL_ALLTOALL ? (size_t)size : 1;
}

/* The box always rounds to nearest and keeps tiny numbers, whatever this thread has chosen. */
INLINE bool box_rounds_alike(const struct basic *basic)
{
    return basic->type < PAPERS_F32 || LIKELY(float_mode_is_standard());
}

/*
 * A box is quickest with one whole number. It knows no Gather from an Allgather, so the sign of
 * the type tells it that they differ.
 */
INLINE papers_type_t carrier_type(call_kind call, size_t bytes)
{
    if (call == CALL_GATHER)
        return bytes == 8 ? PAPERS_I64 : bytes == 4 ? PAPERS_I32 : PAPERS_I8;
    return bytes == 8 ? PAPERS_U64 : bytes == 4 ? PAPERS_U32 : PAPERS_U8;
}

/* Makes the call, which is neither gathered nor dissenting, and gives libpapers' result. */
INLINE int box_call_make(papers_t *group, const struct box_call *call)
{
    size_t carriers = call->bytes == 8 || call->bytes == 4 ? 1 : call->bytes;
    papers_type_t carrier = carrier_type(call->call, call->bytes);
    switch (call->call) {
    case CALL_BCAST:
        return papers_bcast(group, call->out, carriers, carrier, call->root);
    case CALL_SCATTER:
        return papers_scatter(group, call->in, call->out, carriers, carrier, call->root);
    case CALL_GATHER:
    case CALL_ALLGATHER:
        return papers_gather(group, call->in, call->out, carriers, carrier);
    case CALL_ALLTOALL:
        return papers_alltoall(group, call->in, call->out, carriers, carrier);
    case CALL_BARRIER:
        return papers_barrier(group);
    case CALL_VOTE:
        return papers_any(group, *(const int *)call->in, call->out);
    default:
        if (call_is_scan(call->call) && UNLIKELY(!call->basic)) /* the caller will fold the parts */
            return papers_gather(group, call->in, call->out, carriers, carrier);
        return (call->call == CALL_SCAN     ? papers_scan
                : call->call == CALL_EXSCAN ? papers_exscan
                                            : papers_reduce)(group, call->in, call->out,
                                                             call->count * call->basic->lanes,
                                                             call->basic->type, call->op);
    }
}

/*
 * Makes the result of any call but a broadcast from the ranks' `parts`, which it may overwrite. It
 * folds with MPI's own operator, in rank order.
 */
void box_call_deliver(const struct box_call *call, char *parts, int rank, int size);

/* Makes a sender's call in MPI instead. It must be the call that the program made. */
void box_call_replay(const struct box_call *call, MPI_Comm comm);

#endif
