/*
 * The end of a round. Once every branch has entered, a box enters its parent's round with what they
 * amount to; the root works out the result, and each box hands its branches their shares.
 */
#include "engine_parts.h"

static OUT_OF_THE_WAY void send_long(struct engine *e, unsigned ports, const uint8_t *head,
                                     const void *body, unsigned length)
{
    engine_send_parts(e, ports, (struct outgoing){head, body, ROUND_HEAD, length, 0});
}

static inline __attribute__((always_inline)) void send_short(struct engine *e,
                                                             const struct engine_group *g,
                                                             unsigned ports, unsigned type,
                                                             const void *body, unsigned length)
{
    struct queued answer;

    answer.message[0] = (uint8_t)type;
    answer.message[1] = g->handle;
    if (length != 0)
        copy_aligned(answer.message + ROUND_HEAD, body, length);
    engine_answer(e, ports, &answer, ROUND_HEAD + length);
}

void engine_send_round(struct engine *e, const struct engine_group *g, unsigned ports,
                       unsigned type, const void *body, unsigned length)
{
    if (ROUND_HEAD + length > ENGINE_MESSAGE_MAX)
        send_long(e, ports, (const uint8_t[]){(uint8_t)type, g->handle}, body, length);
    else if (ports)
        send_short(e, g, ports, type, body, length);
}

/* ---- The way down ---- */

static inline void send_to_members(struct engine *e, const struct engine_group *g, unsigned type,
                                   const void *body, unsigned length)
{
    engine_send_round(e, g, g->branches & e->in_job, type, body, length);
}

static inline void next_round(struct engine *e, struct engine_group *g)
{
    engine_table_release(e, g);
    g->state = GROUP_READY;
    g->awaited = g->branches;
    g->entry = 0;
    if (g->leaving)
        engine_retire(e, g, g->leaving);
}

/*
 * Each part holds the fold up to its own branch. `prefix` is the fold of all members before this
 * box's, or NULL if there are none.
 */
static OUT_OF_THE_WAY void deliver_scan(struct engine *e, struct engine_group *g,
                                        const uint8_t *prefix)
{
    papers_type_t type = (papers_type_t)g->plan.type;
    papers_op_t op = (papers_op_t)g->plan.op;
    unsigned count = g->length >> g->plan.shift;
    const void *before = prefix;

    for (unsigned i = 0; i < g->branch_count; i++) {
        unsigned port = g->order[i];
        uint8_t *through = PINNED(g->part[i]);
        const void *result = g->plan.kind == AGGREGATE_SCAN && !is_box(e, port) ? through : before;

        if (prefix)
            combine_function(type, op)(through, prefix, through, count);
        if (!result && !is_box(e, port)) {
            combine_identity(type, op, e->work, count);
            result = e->work;
        }
        engine_send_round(e, g, port_bit(port) & e->in_job, MSG_RESULT, result,
                          result ? g->length : 0);
        before = through;
    }
}

/* The node that broadcasts has the data already. */
static inline void deliver_spread(struct engine *e, const struct engine_group *g,
                                  const uint8_t *data, unsigned length)
{
    send_short(e, g, g->branches & e->in_job & ~g->flag, MSG_RESULT, data, length);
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
        if (length > PROTOCOL_PIECE_MAX)
            return false;
        deliver_spread(e, g, data, length);
        return true;
    default:
        if (length != g->length)
            return false;
        send_short(e, g, g->branches & e->in_job, MSG_RESULT, data, length);
        return true;
    }
}

static bool is_verdict(const struct engine_group *g, unsigned type)
{
    return g->entry == MSG_BARRIER ? type == MSG_RELEASE
                                   : g->entry < MSG_BARRIER && type - MSG_FALSE <= 1;
}

bool engine_take_answer(struct engine *e, struct engine_group *g, const uint8_t *message,
                        unsigned length)
{
    const uint8_t *body = message + ROUND_HEAD;
    unsigned type = message[0];

    if (g->state != GROUP_ASKED)
        return g->state == GROUP_BROKEN;
    if (type == MSG_RESULT) {
        if (g->entry != MSG_CALL || !deliver_result(e, g, body, length))
            return false;
    } else if (type == MSG_ERROR ? length == sizeof(struct round_error)
                                 : length == 0 && is_verdict(g, type)) {
        send_to_members(e, g, type, body, length);
    } else {
        return false;
    }
    g->fresh = false;
    next_round(e, g);
    return true;
}

/* ---- The turn: every branch has entered ---- */

static inline const uint8_t *whole_fold(const struct engine_group *g)
{
    return (const uint8_t *)ELEMENT(g->part, g->branch_count - 1U);
}

/* The parent has to queue every table that this box has asked for, however slowly it reads. */
static bool awaits_too_much(const struct engine *e, const struct engine_group *newest)
{
    unsigned bytes = 0;

    if (newest->size * newest->length <= PROTOCOL_PIECE_MAX)
        return false;
    for (const struct engine_group *g = e->group; g < e->group + e->group_top; g++)
        if (g->state == GROUP_ASKED && g->entry == MSG_CALL && g->plan.method == METHOD_TABLE &&
            g->large_table != NO_TABLE)
            bytes += (unsigned)g->size * g->length;
    return bytes > PROTOCOL_TABLE_MAX;
}

static void ask_parent_for_result(struct engine *e, struct engine_group *g)
{
    unsigned uplink = port_bit(e->uplink);
    unsigned length = g->length;
    const uint8_t *data = g->plan.method == METHOD_SPREAD ? g->part[0] : whole_fold(g);
    unsigned used = descriptor_length(g->call);
    struct queued call;

    call.message[0] = MSG_CALL;
    call.message[1] = g->handle;
    copy_aligned(call.message + ROUND_HEAD, g->call, sizeof g->call);
    if (g->plan.method == METHOD_TABLE) {
        data = engine_table(e, g);
        length = g->filled * (length + 1);
        if (!data || awaits_too_much(e, g) ||
            (e->pending & uplink && engine_is_backlogged(e, uplink))) {
            engine_table_forgo(e, g);
            engine_send_round(e, g, uplink, MSG_NO_ROOM, g->call, used);
            return;
        }
        engine_table_release(e, g); /* the answer brings one of its own */
    }
    used += ROUND_HEAD;
    if (length > PROTOCOL_PIECE_MAX) {
        engine_send_parts(e, uplink, (struct outgoing){call.message, data, used, length, 0});
        return;
    }
    copy_aligned(call.message + used, data, length);
    engine_answer(e, uplink, &call, used + length);
}

static OUT_OF_THE_WAY void ask_parent(struct engine *e, struct engine_group *g)
{
    unsigned uplink = port_bit(e->uplink);

    g->state = GROUP_ASKED;
    if (g->entry <= MSG_BARRIER)
        engine_send_round(e, g, uplink, g->entry + g->flag, NULL, 0);
    else if (g->entry == MSG_ERROR)
        engine_send_round(e, g, uplink, MSG_ERROR, &g->error, sizeof g->error);
    else
        ask_parent_for_result(e, g);
}

static OUT_OF_THE_WAY void deliver_table(struct engine *e, struct engine_group *g)
{
    const uint8_t *table = engine_table(e, g);

    if (table && !(e->pending & g->branches && engine_is_backlogged(e, g->branches))) {
        engine_table_deliver(e, g, table);
        return;
    }
    g->error = (struct round_error){.reason = REASON_NO_ROOM};
    send_to_members(e, g, MSG_ERROR, &g->error, sizeof g->error);
}

void engine_complete(struct engine *e, struct engine_group *g)
{
    if (!is_root(e)) {
        ask_parent(e, g);
        return;
    }
    if (g->entry < MSG_BARRIER) {
        send_short(e, g, g->branches & e->in_job, MSG_FALSE + g->flag, NULL, 0);
    } else if (g->entry == MSG_BARRIER) {
        /* By the end of a group's first barrier, every box that finds it scattered has said so. */
        if (g->fresh && !g->scattered)
            engine_announce_linear(e, g);
        send_short(e, g, g->branches & e->in_job, MSG_RELEASE, NULL, 0);
        g->fresh = false;
    } else if (g->entry == MSG_ERROR) {
        send_to_members(e, g, MSG_ERROR, &g->error, sizeof g->error);
    } else if (g->plan.method == METHOD_FOLD) {
        send_short(e, g, g->branches & e->in_job, MSG_RESULT, whole_fold(g), g->length);
    } else if (g->plan.method == METHOD_SPREAD) {
        deliver_spread(e, g, g->part[0], g->length);
    } else if (g->plan.method == METHOD_SCAN) {
        deliver_scan(e, g, NULL);
    } else {
        deliver_table(e, g);
    }
    next_round(e, g);
}
