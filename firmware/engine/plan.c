#include "plan.h"

static bool is_valid(const struct aggregate *call, unsigned size)
{
    /* Those before COUNT have messages of their own. */
    if (call->kind < AGGREGATE_COUNT || call->kind >= AGGREGATE_KINDS ||
        (unsigned)call->type >= TYPE_COUNT || (unsigned)call->peer >= size)
        return false;
    const struct function_row *function = function_of(call->kind);
    if (function->part == PART_WORD && call->type != PAPERS_I32)
        return false;
    return function->op == OP_GIVEN
               ? (unsigned)call->op < OP_COUNT && combine_allows(call->type, call->op)
               : call->op == function->op;
}

bool plan_make(struct plan *plan, uint32_t signature, unsigned size, bool linear)
{
    struct aggregate call = aggregate_from_signature(signature, 0);

    if (!is_valid(&call, size))
        return false;

    const struct function_row *function = function_of(call.kind);
    bool wide = function->part == PART_EACH && function->method == METHOD_TABLE;
    bool by_pairs = wide && size > PROTOCOL_ALLTOALL_MEMBERS;
    size_t bytes = aggregate_element(&call);
    plan->method = function->method == METHOD_SCAN && !linear ? METHOD_TABLE : function->method;
    plan->kind = (uint8_t)(by_pairs ? AGGREGATE_PUTGET : call.kind);
    plan->type = (uint8_t)call.type;
    plan->op = (uint8_t)call.op;
    plan->shift = (uint8_t)(bytes == 16 ? 4 : bytes == 8 ? 3 : bytes / 2);
    plan->lead = by_pairs || function->peer == PEER_SOURCE;
    plan->vectors = (uint8_t)(wide && !by_pairs ? size : 1);
    return true;
}

unsigned plan_piece(const struct plan *plan, unsigned size)
{
    unsigned most = PROTOCOL_PIECE_MAX >> plan->shift;
    if (plan->method != METHOD_TABLE)
        return most;

    /* On its way up, each part in a table also carries its member's number. */
    unsigned overhead = 1U + plan->lead;
    unsigned position = (unsigned)plan->vectors << plan->shift;
    if (size > PROTOCOL_TABLE_MEMBERS || size * (overhead + position) > PROTOCOL_TABLE_MAX)
        return 0;
    unsigned room = PROTOCOL_TABLE_BYTES / size;
    if (room < overhead + position)
        room = PROTOCOL_TABLE_MAX / size;
    unsigned fit = (room - overhead) / position;
    return fit < most ? fit : most;
}

unsigned plan_result_bytes(const struct plan *plan, unsigned size, unsigned count)
{
    switch (function_of((aggregate_kind)plan->kind)->result) {
    case RESULT_MASK:
        return (size + 7) / 8;
    case RESULT_EACH:
        return size * count << plan->shift;
    case RESULT_INTS:
        return count * 4;
    default:
        return count << plan->shift;
    }
}
