/* The collectives that combine data. All ranks pass the same counts, datatype and operator. */
#include "call_forms.h"
#include "devices.h"

/* This rank's part in a reduction. */
struct reduction {
    const void *in;
    void *out;
    bool gets_result;
    int root;
    uint64_t total;      /* the elements that each rank puts in */
    size_t first, count; /* those of the result that this rank gets */
};

INLINE bool box_computes(const struct communicator *communicator, const struct box_call *call)
{
    /* The box turns a lone true value into 1, where MPI hands it on as it is. */
    bool logical = call->op >= PAPERS_LAND && call->op <= PAPERS_LXOR;
    if (logical && (call_is_scan(call->call) || communicator->size == 1))
        return false;
    return call->basic->native_ops >> call->op & 1;
}

/* With more ranks, those in the middle of a scan are let go together with the first. */
INLINE bool only_sends(const struct collective *collective, int root)
{
    const struct communicator *communicator = collective->communicator;
    if (call_is_scan(collective->call))
        return communicator->rank == 0 && communicator->size == 2;
    return collective->call == CALL_REDUCE && communicator->rank != root;
}

INLINE outcome send_operand(const struct collective *collective, struct box_call call)
{
    struct queued_call *part = collective_part(collective, call.bytes);
    if (!part)
        return collective_lacks_memory(collective);
    basic_copy(call.basic, part->data, call.in, call.count);
    if (call.out)
        basic_copy(call.basic, call.out, part->data, call.count);
    call.in = call.out = part->data;
    return collective_send(collective, part, call, NULL);
}

static outcome deliver_elements(const struct delivery *delivery)
{
    const struct basic *basic = delivery->basic;
    basic_copy(basic, delivery->to.base, delivery->from + delivery->first * basic->extent,
               delivery->count);
    return MPI_SUCCESS;
}

INLINE outcome await_result(const struct collective *collective, struct box_call call,
                            const struct reduction *reduction)
{
    const struct basic *basic = call.basic;
    bool padded = basic->size != basic->extent;
    if (LIKELY(call.out) && call.call != CALL_REDUCE_SCATTER_BLOCK && LIKELY(!padded))
        return collective_run(collective, call, NULL);
    if (!(call.out = collective_scratch(collective, call.bytes)))
        return collective_lacks_memory(collective);
    if (padded) { /* the last element's padding may not exist */
        basic_copy(basic, call.out, call.in, call.count);
        call.in = call.out;
    }
    struct delivery delivery;
    delivery_init(&delivery, reduction->gets_result ? deliver_elements : NULL, call.out, call.bytes,
                  1);
    delivery.to.base = reduction->out;
    delivery.basic = basic;
    delivery.first = reduction->first;
    delivery.count = reduction->count;
    return collective_run(collective, call, &delivery);
}

static bool refuses_aliasing(call_kind call, uint64_t count)
{
#ifdef OPEN_MPI
    return call == CALL_REDUCE || (call == CALL_ALLREDUCE && count > 1);
#else
    (void)call, (void)count;
    return aliasing_is_refused;
#endif
}

/* Returns false if a count is negative. */
INLINE bool count_elements(struct reduction *reduction, call_kind call,
                           const struct arguments *arguments,
                           const struct communicator *communicator)
{
    MPI_Count count = arguments->send.count;
    if (call != CALL_REDUCE_SCATTER) {
        bool shared_out = call == CALL_REDUCE_SCATTER_BLOCK && count <= LIMIT_MAX;
        reduction->total = (uint64_t)count * (shared_out ? communicator->size : 1);
        reduction->first = shared_out ? (size_t)count * communicator->rank : 0;
        reduction->count = (size_t)count;
        return count >= 0;
    }
    reduction->total = reduction->first = reduction->count = 0;
    for (int rank = 0; rank < communicator->size; rank++) {
        if ((count = layout_count(arguments->receive_layout, rank)) < 0)
            return false;
        if (rank == communicator->rank) {
            reduction->first = (size_t)reduction->total;
            reduction->count = (size_t)count;
        }
        reduction->total += count <= LIMIT_MAX ? (uint64_t)count : LIMIT_MAX + 1;
    }
    return true;
}

/* Returns false if MPI would refuse the buffers for being the same. */
INLINE bool choose_buffers(struct reduction *reduction, const struct collective *collective,
                           const struct arguments *arguments)
{
    const void *send = arguments->send.base;
    void *receive = (void *)arguments->receive.base;
    call_kind call = collective->call;
    int rank = collective->communicator->rank;
    bool bystander = call == CALL_REDUCE && rank != reduction->root;
    reduction->gets_result = !bystander && !(call == CALL_EXSCAN && rank == 0) && reduction->count;
    reduction->in = send == MPI_IN_PLACE && !bystander ? receive : send;
    reduction->out = reduction->gets_result ? receive : NULL;
    return bystander || send != receive || !send || !reduction->count ||
           !refuses_aliasing(call, reduction->total);
}

/* How many ranks' operands make this rank's result. */
static int operands_for(const struct collective *collective)
{
    const struct communicator *communicator = collective->communicator;
    return call_is_scan(collective->call) ? communicator->rank + (collective->call == CALL_SCAN)
                                          : communicator->size;
}

INLINE outcome reduce_with_user_operator(struct collective collective,
                                         const struct arguments *arguments,
                                         struct reduction reduction)
{
    struct communicator *communicator = collective.communicator;
    MPI_Datatype type = arguments->send.type;
    struct buffer in, out = {0}; /* of one element each */
    if (!choose_buffers(&reduction, &collective, arguments) ||
        buffer_describe(&in, reduction.in, 1, type) ||
        (reduction.gets_result && buffer_describe(&out, reduction.out, 1, type)))
        return collective_refuse(&collective, WHY_ARGUMENTS);
    uint64_t bytes = in.bytes > LIMIT_MAX ? LIMIT_MAX + 1 : in.bytes * reduction.total;
    if (shim.devices)
        return communicator_decline(communicator, collective.call, bytes, WHY_DEVICE);
    outcome result = collective_admit(&collective, bytes * communicator->size);
    if (result)
        return result;

    struct box_call call = {call_is_scan(collective.call)    ? collective.call
                            : collective.call == CALL_REDUCE ? CALL_GATHER
                                                             : CALL_ALLGATHER,
                            reduction.root, .bytes = (size_t)bytes};
    if (only_sends(&collective, reduction.root)) {
        struct queued_call *part = collective_part(&collective, call.bytes);
        if (!part)
            return collective_lacks_memory(&collective);
        buffer_pack(&in, 0, (int)reduction.total, part->data);
        if (reduction.gets_result)
            buffer_unpack(&out, 0, (int)reduction.total, part->data);
        call.in = part->data;
        return collective_send(&collective, part, call, NULL);
    }
    char *parts = collective_scratch(&collective, call.bytes * communicator->size);
    if (!parts)
        return collective_lacks_memory(&collective);
    char *own = parts + communicator->rank * call.bytes;
    buffer_pack(&in, 0, (int)reduction.total, own);
    call.in = own;
    call.out = parts;
    struct delivery delivery;
    delivery_init(&delivery, deliver_folded, parts, call.bytes, operands_for(&collective));
    delivery.to = out;
    delivery.op = arguments->op;
    delivery.first = reduction.first;
    delivery.count = reduction.count;
    return collective_run(&collective, call, reduction.gets_result ? &delivery : NULL);
}

INLINE outcome reduce(call_kind kind, const struct arguments *arguments, struct request *request)
{
    struct collective collective;
    outcome result = collective_open(&collective, kind, arguments->comm, request);
    if (result)
        return result;
    struct communicator *communicator = collective.communicator;
    struct reduction reduction = {.root = kind == CALL_REDUCE ? arguments->root : 0};
    if (reduction.root < 0 || reduction.root >= communicator->size ||
        (kind == CALL_REDUCE_SCATTER && !arguments->receive_layout->counts))
        return collective_refuse(&collective, WHY_ARGUMENTS);
    if (!count_elements(&reduction, kind, arguments, communicator)) {
        stats_blame(-collective_refuse(&collective, WHY_ARGUMENTS));
        return communicator_raise(communicator, MPI_ERR_COUNT); /* MPICH 4.0 would crash on it */
    }
    if (reduction.total == 0 || reduction.total > LIMIT_MAX) /* declined, whatever the datatype */
        return collective_admit(&collective, reduction.total);

    MPI_Op op = arguments->op;
    int box_op = operator_find(op);
    if (op == MPI_OP_NULL || op == MPI_REPLACE || op == MPI_NO_OP)
        return collective_refuse(&collective, WHY_OPERATOR);
    if (box_op < 0)
        return reduce_with_user_operator(collective, arguments, reduction);
    const struct basic *basic = basic_find(arguments->send.type);
    if (!basic || !(basic->legal_ops >> box_op & 1))
        return collective_refuse(&collective, WHY_DATATYPE);
    if (!choose_buffers(&reduction, &collective, arguments) || !is_address(reduction.in) ||
        (reduction.gets_result && !is_address(reduction.out)))
        return collective_refuse(&collective, WHY_ARGUMENTS);

    uint64_t bytes = reduction.total * basic->extent;
    struct box_call call = {
        collective.call, reduction.root, reduction.in,        reduction.out,
        (size_t)bytes,   basic,          (papers_op_t)box_op, .count = (size_t)reduction.total};
    bool in_box = box_computes(communicator, &call);
    result = collective_admit(&collective, bytes * (in_box ? 1 : communicator->size));
    if (result)
        return result;
    if (UNLIKELY(shim.devices) &&
        (devices_may_hold(call.in, basic->handle) || devices_may_hold(call.out, basic->handle)))
        return communicator_dissent(communicator, call);
    call.gathered = !in_box || !box_rounds_alike(basic);
    return only_sends(&collective, call.root) ? send_operand(&collective, call)
                                              : await_result(&collective, call, &reduction);
}

/* Compiled once for each kind of call, since most of its tests are of that. */
outcome offload_reduction(const struct arguments *arguments, struct request *request)
{
    switch (arguments->call) {
    case CALL_REDUCE:
        return reduce(CALL_REDUCE, arguments, request);
    case CALL_ALLREDUCE:
        return reduce(CALL_ALLREDUCE, arguments, request);
    case CALL_SCAN:
        return reduce(CALL_SCAN, arguments, request);
    case CALL_EXSCAN:
        return reduce(CALL_EXSCAN, arguments, request);
    case CALL_REDUCE_SCATTER:
        return reduce(CALL_REDUCE_SCATTER, arguments, request);
    default:
        return reduce(CALL_REDUCE_SCATTER_BLOCK, arguments, request);
    }
}
