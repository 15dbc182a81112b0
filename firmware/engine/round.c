/* A branch's entry into a group's round: checked against the others', and folded or stored. */
#include "engine_parts.h"

/* What an entry of this type stands for, if it is not a CALL. */
static struct engine_call describe(unsigned entry)
{
    return (struct engine_call){entry == MSG_ANY_FALSE   ? AGGREGATE_ANY
                                : entry == MSG_ALL_FALSE ? AGGREGATE_ALL
                                                         : AGGREGATE_BARRIER,
                                0};
}

/* The round will fail once all have entered. It keeps the first reason. */
static void fail_round(struct engine_group *g, unsigned reason, unsigned port,
                       struct engine_call call)
{
    struct engine_call theirs = g->entry == MSG_CALL ? g->call : describe(g->entry);
    unsigned earlier = port;

    if (g->entry == MSG_ERROR)
        return;
    FOR_EACH_PORT (other, group_entered(g))
        earlier = other;
    g->error =
        (struct round_error){(uint8_t)reason,
                             {g->first[earlier], g->first[port]},
                             {{theirs.signature, theirs.count}, {call.signature, call.count}}};
    g->entry = MSG_ERROR;
}

/* A barrier, any or all. A vote that differs from the others' settles the verdict. */
static inline void add_flag(struct engine_group *g, unsigned port, unsigned type)
{
    unsigned flag = ~type & 1;
    unsigned entry = type - flag;

    if (g->entry == 0) {
        g->entry = (uint8_t)entry;
        g->flag = (uint8_t)flag;
    } else if (g->entry != entry) {
        fail_round(g, REASON_MISMATCH, port, describe(entry));
    } else if (flag != g->flag) {
        g->flag = entry == MSG_ANY_FALSE;
    }
}

/* Folds as far as the parts have come. The order is fixed, for the sake of floating point. */
static inline void fold_parts(struct engine_group *g, unsigned port, const uint8_t *data)
{
    papers_type_t type = (papers_type_t)g->plan.type;
    papers_op_t op = (papers_op_t)g->plan.op;
    unsigned count = g->length >> g->plan.shift;
    unsigned at = g->folded;

    if (g->order[at] != port) {
        copy_aligned(g->part[port], data, g->length);
        return;
    }
    for (;;) {
        if (at != 0)
            combine_function(type, op)(g->part[port], g->part[g->order[at - 1]], data, count);
        else if (g->plan.method == METHOD_SCAN || g->branch_count == 1)
            combine_alone(type, op, g->part[port], data, count);
        else
            copy_aligned(g->part[port], data, g->length);
        if (++at == g->branch_count || g->awaited >> (port = g->order[at]) & 1)
            break;
        data = g->part[port];
    }
    g->folded = (uint8_t)at;
}

/* Gives 0, or the reason why the round has failed. */
static inline unsigned add_part(struct engine *e, struct engine_group *g, unsigned port,
                                const uint8_t *data, unsigned length)
{
    bool first = g->awaited == g->branches;

    if (g->plan.method == METHOD_TABLE)
        return engine_table_add(e, g, port, data, length);
    if (length > PROTOCOL_PIECE_MAX)
        return REASON_MISMATCH;
    if (g->plan.method != METHOD_SPREAD) {
        if (!first && length != g->length)
            return REASON_MISMATCH;
        g->length = (uint16_t)length;
        fold_parts(g, port, data);
    } else if (first || length != 0) {
        g->flag = length != 0 ? port_bit(port) & ~e->boxes : 0;
        g->length = (uint16_t)length;
        copy_aligned(g->part[0], data, length);
    }
    return 0;
}

static inline bool add_call(struct engine *e, struct engine_group *g, unsigned port,
                            const uint8_t *body, unsigned length)
{
    struct engine_call call;
    unsigned used = sizeof call.signature;

    if (length < used)
        return false;
    copy_aligned(&call.signature, body, used);
    call.count = call.signature >> COUNT_SHIFT;
    call.signature &= (1U << COUNT_SHIFT) - 1;
    if (call.count == COUNT_FOLLOWS) {
        if (length < DESCRIPTOR_MAX)
            return false;
        copy_aligned(&call.count, body + used, sizeof call.count);
        used = DESCRIPTOR_MAX;
    }

    unsigned reason = REASON_MISMATCH;
    if (g->entry == 0) {
        if (!plan_make(&g->plan, call.signature, g->size, g->linear))
            return false;
        g->entry = MSG_CALL;
        g->call = call;
        g->folded = 0;
    }
    if (g->entry == MSG_CALL && call.signature == g->call.signature && call.count == g->call.count)
        reason = add_part(e, g, port, body + used, length - used);
    if (reason)
        fail_round(g, reason, port, call);
    return true;
}

static inline bool add_entry(struct engine *e, struct engine_group *g, unsigned port, unsigned type,
                             const uint8_t *body, unsigned length)
{
    if (type - MSG_ANY_FALSE <= MSG_BARRIER - MSG_ANY_FALSE && length == 0) {
        add_flag(g, port, type);
        return true;
    }
    if (type == MSG_ERROR && length == sizeof g->error && is_box(e, port)) {
        g->error = *(const struct round_error *)body;
        g->entry = MSG_ERROR;
        return true;
    }
    if (type == MSG_NO_ROOM)
        engine_table_forgo(e, g);
    return (type == MSG_CALL || type == MSG_NO_ROOM) && add_call(e, g, port, body, length);
}

bool engine_on_round(struct engine *e, unsigned port, const uint8_t *message, unsigned length)
{
    if (length < ROUND_HEAD || message[1] >= ENGINE_GROUPS)
        return false;

    struct engine_group *g = &e->group[message[1]];
    const uint8_t *body = message + ROUND_HEAD;
    length -= ROUND_HEAD;
    if (!(g->awaited & e->in_job & ~g->leaving & port_bit(port)))
        /* Entries still come to a broken group until its members have heard. */
        return g->state == GROUP_BROKEN ||
               (port == e->uplink && engine_take_answer(e, g, message[0], body, length));
    if (!add_entry(e, g, port, message[0], body, length))
        return false;
    g->awaited &= (uint8_t)~port_bit(port);
    if (g->awaited == 0)
        engine_complete(e, g);
    return true;
}
