/* The collectives that combine data. All ranks pass the same count, datatype and operator. */
#include "collectives.h"
#include "communicator.h"
#include "devices.h"

INLINE bool box_computes(const struct communicator *communicator, const struct box_call *call)
{
    /* The box turns a lone true value into 1, where MPI hands it on as it is. */
    bool logical = call->op >= PAPERS_LAND && call->op <= PAPERS_LXOR;
    if (logical && (call_is_scan(call->call) || communicator->size == 1))
        return false;
    return call->basic->native_ops >> call->op & 1;
}

/* With more ranks, those in the middle of a scan are let go together with the first. */
INLINE bool only_sends(const struct communicator *communicator, const struct box_call *call)
{
    if (call_is_scan(call->call))
        return communicator->rank == 0 && communicator->size == 2;
    return call->call == CALL_REDUCE && communicator->rank != call->root;
}

INLINE outcome send_operand(struct communicator *communicator, struct box_call *call)
{
    struct queued_call *part = call_queue_part(&communicator->queue, call->bytes);
    if (!part)
        return communicator_raise(communicator, MPI_ERR_NO_MEM);
    basic_copy(call->basic, part->data, call->in, call->count);
    if (call->out)
        basic_copy(call->basic, call->out, part->data, call->count);
    call->in = call->out = part->data;
    return communicator_send(communicator, part, *call);
}

INLINE outcome await_result(struct communicator *communicator, struct box_call *call)
{
    const struct basic *basic = call->basic;
    void *receive = call->out;
    bool shared_out = call->call == CALL_REDUCE_SCATTER_BLOCK;
    bool direct = receive && !shared_out && basic->size == basic->extent;
    if (!direct && !(call->out = communicator_scratch(communicator, call->bytes)))
        return communicator_raise(communicator, MPI_ERR_NO_MEM);
    if (basic->size != basic->extent) { /* the last element's padding may not exist */
        basic_copy(basic, call->out, call->in, call->count);
        call->in = call->out;
    }
    outcome result = communicator_call(communicator, *call);
    if (result || direct || !receive)
        return result;
    size_t count = shared_out ? call->count / (size_t)communicator->size : call->count;
    size_t first = shared_out ? communicator->rank * count : 0;
    basic_copy(basic, receive, (char *)call->out + first * basic->extent, count);
    return MPI_SUCCESS;
}

static bool refuses_aliasing(call_kind call, MPI_Count count)
{
#ifdef OPEN_MPI
    return call == CALL_REDUCE || (call == CALL_ALLREDUCE && count > 1);
#else
    (void)call, (void)count;
    return aliasing_is_refused;
#endif
}

/* Sets `in`, and `out` on a rank that gets a result, unless MPI would refuse these buffers. */
INLINE bool choose_buffers(struct box_call *call, int rank, const struct side *send, void *receive)
{
    bool bystander = call->call == CALL_REDUCE && rank != call->root;
    bool gets_result = !bystander && !(call->call == CALL_EXSCAN && rank == 0);
    call->in = send->base == MPI_IN_PLACE && !bystander ? receive : send->base;
    call->out = gets_result ? receive : NULL;
    if (!is_address(call->in) || (gets_result && !is_address(receive)))
        return false;
    return bystander || send->base != receive || !refuses_aliasing(call->call, send->count);
}

INLINE outcome reduce(call_kind kind, const struct side *send, void *receive, MPI_Op op, int root,
                      MPI_Comm comm)
{
    struct communicator *communicator;
    outcome result = communicator_find(comm, &communicator);
    if (result)
        return result;
    int size = communicator->size, box_op = operator_find(op);
    if (send->count < 0) { /* MPICH 4.0 would crash on it */
        communicator_refuse(communicator, kind, WHY_ARGUMENTS);
        return communicator_raise(communicator, MPI_ERR_COUNT);
    }
    if (root < 0 || root >= size)
        return communicator_refuse(communicator, kind, WHY_ARGUMENTS);
    if (send->count == 0 || send->count > LIMIT_MAX) /* which it refuses, whatever the datatype */
        return communicator_admit(communicator, kind, (uint64_t)send->count);

    const struct basic *basic = basic_find(send->type);
    uint64_t count = (uint64_t)send->count * (kind == CALL_REDUCE_SCATTER_BLOCK ? size : 1);
    uint64_t bytes = basic ? count * basic->extent : LENGTH_UNKNOWN;
    if (op == MPI_OP_NULL)
        return communicator_refuse(communicator, kind, WHY_OPERATOR);
    if (box_op < 0)
        return communicator_decline(communicator, kind, bytes, WHY_OPERATOR);
    if (!basic || !(basic->legal_ops >> box_op & 1))
        return communicator_refuse(communicator, kind, WHY_DATATYPE);
    struct box_call call = {
        kind, root, .bytes = (size_t)bytes, basic, (papers_op_t)box_op, .count = (size_t)count};
    if (!choose_buffers(&call, communicator->rank, send, receive))
        return communicator_refuse(communicator, kind, WHY_ARGUMENTS);

    bool in_box = box_computes(communicator, &call);
    result = communicator_admit(communicator, kind, bytes * (in_box ? 1 : size));
    if (result)
        return result;
    if (UNLIKELY(shim.devices) &&
        (devices_may_hold(call.in, send->type) || devices_may_hold(call.out, send->type)))
        return communicator_dissent(communicator, call);
    call.gathered = !in_box || !box_rounds_alike(basic);
    return only_sends(communicator, &call) ? send_operand(communicator, &call)
                                           : await_result(communicator, &call);
}

/* Compiled once for each kind of call, since most of its tests are of that. */
outcome offload_reduction(call_kind call, const struct side *send, void *receive, MPI_Op op,
                          int root, MPI_Comm comm)
{
    switch (call) {
    case CALL_REDUCE:
        return reduce(CALL_REDUCE, send, receive, op, root, comm);
    case CALL_ALLREDUCE:
        return reduce(CALL_ALLREDUCE, send, receive, op, 0, comm);
    case CALL_SCAN:
        return reduce(CALL_SCAN, send, receive, op, 0, comm);
    case CALL_EXSCAN:
        return reduce(CALL_EXSCAN, send, receive, op, 0, comm);
    default:
        return reduce(CALL_REDUCE_SCATTER_BLOCK, send, receive, op, 0, comm);
    }
}
