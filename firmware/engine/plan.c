#include "plan.h"

bool plan_make(struct plan *plan, uint32_t signature, unsigned size, bool linear)
{
    static const uint8_t shift_of[17] = {[2] = 1, [4] = 2, [8] = 3, [16] = 4};
    struct aggregate call = aggregate_from_signature(signature, 0);

    plan->kind = (uint8_t)call.kind;
    plan->type = (uint8_t)call.type;
    plan->op = (uint8_t)call.op;
    plan->lead = 0;
    plan->vectors = 1;
    /* Those before COUNT have messages of their own. */
    if (call.kind - (unsigned)AGGREGATE_COUNT >= AGGREGATE_KINDS - AGGREGATE_COUNT ||
        (unsigned)call.peer >= size || (unsigned)call.type >= TYPE_COUNT)
        return false;
    plan->shift = shift_of[aggregate_element(&call)];

    const struct function_row *function = PINNED(function_of(call.kind));
    if (function->op == OP_GIVEN
            ? (unsigned)call.op >= OP_COUNT || !combine_allows(call.type, call.op)
            : call.op != function->op || (function->part == PART_WORD && call.type != PAPERS_I32))
        return false;
    plan->method = function->method == METHOD_SCAN && !linear ? METHOD_TABLE : function->method;
    if (plan->method != METHOD_TABLE)
        return true;
    plan->lead = function->peer == PEER_SOURCE;
    if (function->part == PART_EACH && size <= PROTOCOL_ALLTOALL_MEMBERS) {
        plan->vectors = (uint8_t)size;
    } else if (function->part == PART_EACH) { /* pair by pair */
        plan->kind = AGGREGATE_PUTGET;
        plan->lead = 1;
    }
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
