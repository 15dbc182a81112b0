/* A branch's entry into a group's round: checked against the others', and folded or stored. */
#include "engine_parts.h"

/* `words` is its descriptor, if it is a CALL. */
static struct descriptor describe(unsigned entry, const uint32_t *words)
{
    if (entry == MSG_CALL)
        return descriptor_read(words);
    return (struct descriptor){entry == MSG_ANY_FALSE   ? AGGREGATE_ANY
                               : entry == MSG_ALL_FALSE ? AGGREGATE_ALL
                                                        : AGGREGATE_BARRIER,
                               0};
}

/* The round will fail once all have entered. It keeps the first two entries that differ. */
static OUT_OF_THE_WAY void fail_round(struct engine_group *g, unsigned port, unsigned entry,
                                      const uint32_t *words)
{
    unsigned earlier = port;

    if (g->entry == MSG_ERROR)
        return;
    FOR_EACH_PORT (other, group_entered(g))
        earlier = other;
    g->error = (struct round_error){REASON_MISMATCH,
                                    {g->first[earlier], g->first[port]},
                                    {describe(g->entry, g->call), describe(entry, words)}};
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
        fail_round(g, port, entry, NULL);
    } else if (flag != g->flag) {
        g->flag = entry == MSG_ANY_FALSE;
    }
}

static inline void fold_next(struct engine_group *g, uint8_t *through, const uint8_t *data)
{
    const uint8_t *before = g->part[g->order[g->folded - 1]];

    combine_function((papers_type_t)g->plan.type, (papers_op_t)g->plan.op)(
        through, before, data, g->length >> g->plan.shift);
}

static OUT_OF_THE_WAY void fold_waiting_parts(struct engine_group *g)
{
    do {
        uint8_t *part = g->part[g->order[g->folded]];
        fold_next(g, part, part);
    } while (++g->folded < g->branch_count && !(g->awaited >> g->order[g->folded] & 1));
}

/* Folds as far as the parts have come. The order is fixed, for the sake of floating point. */
static inline void fold_part(struct engine_group *g, unsigned port, const uint8_t *data)
{
    uint8_t *part = PINNED(g->part[port]);
    bool is_next = g->order[g->folded] == port;

    if (is_next && g->folded != 0)
        fold_next(g, part, data);
    else if (is_next && (g->plan.method == METHOD_SCAN || g->branch_count == 1))
        combine_alone((papers_type_t)g->plan.type, (papers_op_t)g->plan.op, part, data,
                      g->length >> g->plan.shift);
    else
        copy_aligned(part, data, g->length);
    if (is_next && ++g->folded < g->branch_count && !(g->awaited >> g->order[g->folded] & 1))
        fold_waiting_parts(g);
}

/* False if it does not fit the others. */
static inline bool add_part(struct engine *e, struct engine_group *g, unsigned port,
                            const uint8_t *data, unsigned length)
{
    if (g->plan.method == METHOD_TABLE)
        return engine_table_add(e, g, port, data, length);
    if (length > PROTOCOL_PIECE_MAX)
        return false;
    if (g->plan.method != METHOD_SPREAD) {
        if (length != g->length)
            return false;
        fold_part(g, port, data);
    } else if (length != 0) {
        g->flag = port_bit(port) & ~e->boxes;
        g->length = (uint16_t)length;
        copy_aligned(g->part[0], data, length);
    }
    return true;
}

static OUT_OF_THE_WAY bool begin_call(struct engine_group *g, const uint32_t *words,
                                      unsigned part_length)
{
    if (!plan_make(&g->plan, words[0] & ((1U << COUNT_SHIFT) - 1), g->size, g->linear))
        return false;
    g->entry = MSG_CALL;
    g->call[0] = words[0];
    g->call[1] = words[1];
    g->length = (uint16_t)part_length;
    g->folded = g->flag = 0;
    return true;
}

static inline bool add_call(struct engine *e, struct engine_group *g, unsigned port,
                            const uint8_t *body, unsigned length)
{
    uint32_t words[2] = {0, 0};

    if (length < sizeof *words)
        return false;
    copy_aligned(words, body, sizeof *words);

    unsigned used = descriptor_length(words);
    if (used == DESCRIPTOR_MAX) {
        if (length < used)
            return false;
        copy_aligned(words, body, DESCRIPTOR_MAX);
    }
    if (g->entry == 0 && !begin_call(g, words, length - used))
        return false;
    if (g->entry != MSG_CALL || words[0] != g->call[0] || words[1] != g->call[1] ||
        !add_part(e, g, port, body + used, length - used))
        fail_round(g, port, MSG_CALL, words);
    return true;
}

static OUT_OF_THE_WAY bool add_body(struct engine *e, struct engine_group *g, unsigned port,
                                    const uint8_t *message, unsigned length)
{
    if (message[0] != MSG_CALL) {
        if (message[0] == MSG_ERROR && length == sizeof g->error && is_box(e, port)) {
            g->error = *(const struct round_error *)(message + ROUND_HEAD);
            g->entry = MSG_ERROR;
            return true;
        }
        if (message[0] != MSG_NO_ROOM)
            return false;
        engine_table_forgo(e, g);
    }
    return add_call(e, g, port, message + ROUND_HEAD, length);
}

/* Entries still come to a broken group until its members have heard, and from before a reset. */
static OUT_OF_THE_WAY bool take_unawaited(struct engine *e, unsigned port, const uint8_t *message,
                                          unsigned length)
{
    bool parent = port == e->uplink;

    if (parent ? !e->running : e->port[port].role != ROLE_RUNNING)
        return true;
    if (length < ROUND_HEAD || message[1] >= ENGINE_GROUPS)
        return false;

    struct engine_group *g = PINNED(&e->group[message[1]]);
    return g->state == GROUP_BROKEN ||
           (parent &&
            engine_take_answer(e, g, message[0], message + ROUND_HEAD, length - ROUND_HEAD));
}

bool engine_on_round(struct engine *e, unsigned port, const uint8_t *message, unsigned length)
{
    if (length < ROUND_HEAD || message[1] >= ENGINE_GROUPS)
        return take_unawaited(e, port, message, length);

    struct engine_group *g = PINNED(&e->group[message[1]]);
    if (!((g->awaited & e->in_job & ~g->leaving) >> port & 1))
        return take_unawaited(e, port, message, length);
    if (length == ROUND_HEAD && message[0] - 1U < MSG_BARRIER)
        add_flag(g, port, message[0]);
    else if (!add_body(e, g, port, message, length - ROUND_HEAD))
        return false;
    g->awaited &= (uint8_t)~port_bit(port);
    if (g->awaited == 0)
        engine_complete(e, g);
    return true;
}
