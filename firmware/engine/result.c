/*
 * The end of a round. Once every branch has entered, a box enters its parent's round with what they
 * amount to; the root works out the result, and each box hands its branches their shares.
 */
#include "engine_parts.h"

enum { SHORT_BODY = 16 }; /* beyond it, a call to memcpy pays */

static __attribute__((noinline)) void send_long(struct engine *e, unsigned ports,
                                                struct outgoing message)
{
    unsigned head = message.head_length;

    if (head + message.body_length > ENGINE_MESSAGE_MAX) {
        engine_send_parts(e, ports, message);
        return;
    }
    FOR_EACH_PORT (port, ports) {
        uint8_t *to = engine_reserve(e, port, head + message.body_length);
        copy_bytes(to, message.head, head);
        __builtin_memcpy(to + head, message.body, message.body_length);
    }
}

void engine_send_round(struct engine *e, const struct engine_group *g, unsigned ports,
                       unsigned type, const uint8_t *body, unsigned length)
{
    unsigned handle = g->handle;
    unsigned head = handle == JOB_HANDLE ? 1 : 2;

    if (handle != JOB_HANDLE)
        type |= MSG_IN_GROUP;
    if (length > SHORT_BODY) {
        uint8_t bytes[] = {(uint8_t)type, (uint8_t)handle};
        send_long(e, ports, (struct outgoing){bytes, body, head, length, 0});
        return;
    }
    FOR_EACH_PORT (port, ports) {
        uint8_t *to = engine_reserve(e, port, head + length);
        to[head - 1] = (uint8_t)handle;
        to[0] = (uint8_t)type;
        copy_bytes(to + head, body, length);
    }
}

void engine_send_result(struct engine *e, const struct engine_group *g, unsigned port,
                        const uint8_t *body, unsigned length)
{
    if (!(e->in_job & port_bit(port)))
        return;
    if (g->handle != JOB_HANDLE || length >= ENGINE_MESSAGE_MAX) {
        engine_send_round(e, g, port_bit(port), MSG_RESULT, body, length);
        return;
    }

    uint8_t *to = engine_reserve(e, port, 1 + length);
    to[0] = MSG_RESULT;
    copy_bytes(to + 1, body, length);
}

/* ---- The way down ---- */

static void send_to_members(struct engine *e, const struct engine_group *g, unsigned type,
                            const void *body, unsigned length)
{
    engine_send_round(e, g, g->branches & e->in_job, type, body, length);
}

static void next_round(struct engine *e, struct engine_group *g)
{
    if (g->entry == MSG_CALL && g->handle == JOB_HANDLE && g->planned)
        recent_note(&e->recent, (struct recent_call){g->call, g->plan});
    engine_table_release(e, g);
    g->state = GROUP_READY;
    g->awaited = g->branches;
    g->entry = 0;
    if (g->leaving)
        engine_retire(e, g, g->leaving);
}

/* `prefix` is the fold of all members before this box's, or NULL if there are none. */
static void deliver_scan(struct engine *e, const struct engine_group *g, const uint8_t *prefix)
{
    papers_type_t type = (papers_type_t)g->plan.type;
    papers_op_t op = (papers_op_t)g->plan.op;
    unsigned length = g->length;
    unsigned count = length >> g->plan.shift;
    uint8_t *sum = (uint8_t *)e->work;

    if (prefix)
        copy_bytes(sum, prefix, length);
    else if (g->plan.kind == AGGREGATE_EXSCAN)
        combine_identity(type, op, sum, count);
    for (unsigned i = 0; i < g->branch_count; i++) {
        unsigned port = g->order[i];
        bool first = i == 0 && !prefix;
        bool inclusive = g->plan.kind == AGGREGATE_SCAN && !is_box(e, port);

        if (!inclusive)
            engine_send_result(e, g, port, sum, first && is_box(e, port) ? 0 : length);
        if (first)
            combine_alone(type, op, sum, g->part[port], count);
        else
            combine_function(type, op)(sum, sum, g->part[port], count);
        if (inclusive)
            engine_send_result(e, g, port, sum, length);
    }
}

/* The node that broadcasts has the data already. */
static void deliver_spread(struct engine *e, const struct engine_group *g, const uint8_t *data,
                           unsigned length)
{
    engine_send_round(e, g, g->branches & e->in_job & ~g->flag, MSG_RESULT, data, length);
    engine_send_round(e, g, g->flag & e->in_job, MSG_RESULT, NULL, 0);
}

static bool deliver_result(struct engine *e, struct engine_group *g, const uint8_t *data,
                           unsigned length)
{
    switch (g->plan.method) {
    case METHOD_SCAN:
        if (length != 0 && length != g->length)
            return false;
        deliver_scan(e, g, length ? data : NULL);
        return true;
    case METHOD_TABLE:
        if (length != (unsigned)g->size * g->length || g->large_table == NO_TABLE)
            return false;
        engine_table_deliver(e, g, data);
        return true;
    case METHOD_SPREAD:
        deliver_spread(e, g, data, length);
        return true;
    default:
        send_to_members(e, g, MSG_RESULT, data, length);
        return true;
    }
}

static void deliver_error(struct engine *e, struct engine_group *g, const void *error)
{
    g->planned = false;
    g->settled = 0;
    if (g->handle == JOB_HANDLE)
        e->recent.count = 0;
    send_to_members(e, g, MSG_ERROR, error, sizeof(struct round_error));
}

bool engine_take_answer(struct engine *e, struct engine_group *g, unsigned type,
                        const uint8_t *body, unsigned length)
{
    if (g->state != GROUP_ASKED)
        return false;
    if (type == MSG_ERROR && length == sizeof(struct round_error))
        deliver_error(e, g, body);
    else if ((type == MSG_FALSE || type == MSG_TRUE) && g->entry <= MSG_BARRIER)
        send_to_members(e, g, type, NULL, 0);
    else if (type != MSG_RESULT || (g->entry != MSG_AGAIN && g->entry != MSG_CALL) ||
             !deliver_result(e, g, body, length))
        return false;
    next_round(e, g);
    return true;
}

/* ---- The turn: every branch has entered ---- */

static const uint8_t *fold(struct engine *e, const struct engine_group *g)
{
    struct aggregate call = {.type = (papers_type_t)g->plan.type, .op = (papers_op_t)g->plan.op};
    const void *parts[ENGINE_PORTS];

    for (unsigned i = 0; i < g->branch_count; i++)
        parts[i] = g->part[g->order[i]];
    aggregate_fold(&call, parts, g->branch_count, 0, g->length >> g->plan.shift, e->work);
    return (const uint8_t *)e->work;
}

/* The parent has to queue every table that this box has asked for, however slowly it reads. */
static bool awaits_too_much(const struct engine *e, const struct engine_group *newest)
{
    unsigned bytes = 0;

    if (newest->size * newest->length <= PROTOCOL_PIECE_MAX)
        return false;
    for (const struct engine_group *g = e->group; g < e->group + e->group_top; g++)
        if (g->state == GROUP_ASKED && (g->entry == MSG_CALL || g->entry == MSG_AGAIN) &&
            g->plan.method == METHOD_TABLE && g->large_table != NO_TABLE)
            bytes += (unsigned)g->size * g->length;
    return bytes > PROTOCOL_TABLE_MAX;
}

static void ask_parent_for_result(struct engine *e, struct engine_group *g)
{
    unsigned uplink = port_bit(e->uplink);
    unsigned length = g->length;
    const uint8_t *data = g->part[0];

    if (g->plan.method == METHOD_TABLE) {
        data = engine_table(e, g);
        length = g->filled * (length + 1);
        if (!data || awaits_too_much(e, g) ||
            (e->pending & uplink && engine_is_backlogged(e, uplink))) {
            engine_table_forgo(e, g);
            engine_send_round(e, g, uplink, MSG_ERROR, (const uint8_t *)&g->call,
                              g->entry == MSG_CALL ? sizeof g->call : 0);
            return;
        }
        engine_table_release(e, g); /* the answer brings one of its own */
    } else if (g->plan.method != METHOD_SPREAD) {
        data = fold(e, g);
    }
    if (g->entry == MSG_AGAIN) {
        engine_send_round(e, g, uplink, MSG_AGAIN, data, length);
        return;
    }

    uint8_t head[2 + sizeof g->call];
    head[0] = MSG_CALL | MSG_IN_GROUP;
    head[1] = g->handle;
    copy_bytes(head + 2, (const uint8_t *)&g->call, sizeof g->call);
    engine_send_parts(e, uplink, (struct outgoing){head, data, sizeof head, length, 0});
}

static void ask_parent(struct engine *e, struct engine_group *g)
{
    unsigned uplink = port_bit(e->uplink);

    g->state = GROUP_ASKED;
    if (g->entry <= MSG_BARRIER)
        engine_send_round(e, g, uplink, g->entry + g->flag, NULL, 0);
    else if (g->entry == MSG_ERROR)
        engine_send_round(e, g, uplink, MSG_ERROR, (const uint8_t *)&g->error, sizeof g->error);
    else
        ask_parent_for_result(e, g);
}

static void before_release(struct engine *e, struct engine_group *g)
{
    /* By the end of a group's first barrier, every box that finds it scattered has said so. */
    if (g->fresh && !g->scattered)
        engine_announce_linear(e, g);
    g->fresh = false;
    if (g->handle == JOB_HANDLE)
        engine_consider_arming(e);
}

void engine_complete(struct engine *e, struct engine_group *g)
{
    if (!is_root(e)) {
        ask_parent(e, g);
        return;
    }
    if (g->entry <= MSG_BARRIER) {
        if (g->entry == MSG_BARRIER)
            before_release(e, g);
        send_to_members(e, g, MSG_FALSE + g->flag, NULL, 0);
    } else if (g->entry == MSG_ERROR) {
        deliver_error(e, g, &g->error);
    } else if (g->plan.method == METHOD_FOLD) {
        send_to_members(e, g, MSG_RESULT, fold(e, g), g->length);
    } else if (g->plan.method == METHOD_TABLE) {
        const uint8_t *table = engine_table(e, g);
        if (table && !(e->pending & g->branches && engine_is_backlogged(e, g->branches)))
            engine_table_deliver(e, g, table);
        else
            deliver_error(e, g, &(struct round_error){.reason = REASON_NO_ROOM});
    } else if (g->plan.method == METHOD_SCAN) {
        deliver_scan(e, g, NULL);
    } else {
        deliver_spread(e, g, g->part[0], g->length);
    }
    next_round(e, g);
}
