#include "plan.h"

static inline bool is_valid(const struct function_row *function, papers_type_t type, papers_op_t op)
{
    if (function->op == OP_GIVEN)
        return (unsigned)op < OP_COUNT && (unsigned)type < TYPE_COUNT && combine_allows(type, op);
    return op == function->op &&
           (function->part == PART_WORD ? type == PAPERS_I32 : (unsigned)type < TYPE_COUNT);
}

bool plan_make(struct plan *plan, uint32_t signature, unsigned size, bool linear)
{
    static const uint8_t shift_of[17] = {[2] = 1, [4] = 2, [8] = 3, [16] = 4};
    struct aggregate call = aggregate_from_signature(signature, 0);

    /* Those before COUNT have messages of their own. */
    if (call.kind < AGGREGATE_COUNT || call.kind >= AGGREGATE_KINDS || (unsigned)call.peer >= size)
        return false;

    const struct function_row *function = PINNED(function_of(call.kind));
    if (!is_valid(function, call.type, call.op))
        return false;
    plan->method = function->method == METHOD_SCAN && !linear ? METHOD_TABLE : function->method;
    plan->kind = (uint8_t)call.kind;
    plan->type = (uint8_t)call.type;
    plan->op = (uint8_t)call.op;
    plan->shift = shift_of[aggregate_element(&call)];
    plan->lead = 0;
    plan->vectors = 1;
    if (function->method != METHOD_TABLE)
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
