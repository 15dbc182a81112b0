/* A branch's entry into a group's round: checked against the others', and folded or stored. */
#include "engine_parts.h"

/* `words` counts only for a CALL, whose descriptor it is. */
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
        fail_round(g, port, entry, g->call);
    } else if (flag != g->flag) {
        g->flag = entry == MSG_ANY_FALSE;
    }
}

static inline void fold_in(const struct engine_group *g, uint8_t *part, const uint8_t *data)
{
    combine_function((papers_type_t)g->plan.type,
                     (papers_op_t)g->plan.op)(part, part - PROTOCOL_PIECE_MAX, data, g->elements);
}

static OUT_OF_THE_WAY void fold_stored_parts(struct engine_group *g)
{
    for (; g->stored >> g->folded & 1; g->folded++)
        fold_in(g, g->part[g->folded], g->part[g->folded]);
}

/* Folds as far as the parts have come. The order is fixed, for the sake of floating point. */
static inline void fold_part(struct engine_group *g, unsigned port, const uint8_t *data)
{
    unsigned place = g->place[port];
    uint8_t *part = (uint8_t *)ELEMENT(g->part, place);

    if (place != g->folded) {
        copy_aligned(part, data, g->length);
        g->stored |= (uint8_t)(1U << place);
        return;
    }
    g->folded++;
    if (place != 0)
        fold_in(g, part, data);
    else if (g->plan.method == METHOD_SCAN || g->branch_count == 1)
        combine_alone((papers_type_t)g->plan.type, (papers_op_t)g->plan.op, part, data,
                      g->elements);
    else
        copy_aligned(part, data, g->length);
    if (g->stored)
        fold_stored_parts(g);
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

static inline bool begin_call(struct engine_group *g, const uint8_t *body, unsigned length)
{
    copy_aligned(g->call, body, sizeof *g->call);
    if (!plan_make(&g->plan, g->call[0] & ((1U << COUNT_SHIFT) - 1), g->size, g->linear))
        return false;
    if (descriptor_length(g->call) == DESCRIPTOR_MAX)
        copy_aligned(g->call, body, DESCRIPTOR_MAX);
    g->entry = MSG_CALL;
    g->length = (uint16_t)length;
    g->elements = (uint8_t)(length >> g->plan.shift);
    g->folded = g->stored = g->flag = 0;
    return true;
}

static OUT_OF_THE_WAY bool count_differs(const struct engine_group *g, const uint8_t *body)
{
    return __builtin_memcmp(&g->call[1], body + sizeof *g->call, sizeof *g->call) != 0;
}

static OUT_OF_THE_WAY void fail_call(struct engine_group *g, unsigned port, const uint8_t *body,
                                     unsigned used)
{
    uint32_t words[2];

    copy_aligned(words, body, used);
    fail_round(g, port, MSG_CALL, words);
}

static inline bool add_call(struct engine *e, struct engine_group *g, unsigned port,
                            const uint8_t *body, unsigned length)
{
    uint32_t word;

    copy_aligned(&word, body, sizeof word);

    unsigned used = descriptor_length(&word);
    if (length < used || (g->entry == 0 && !begin_call(g, body, length - used)))
        return false;
    if (g->entry != MSG_CALL || word != g->call[0] ||
        (used == DESCRIPTOR_MAX && count_differs(g, body)) ||
        !add_part(e, g, port, body + used, length - used))
        fail_call(g, port, body, used);
    return true;
}

/* A NO_ROOM, or a child box's ERROR. Then it counts as a CALL, which a failed round ignores. */
static OUT_OF_THE_WAY bool add_trouble(struct engine *e, struct engine_group *g, unsigned port,
                                       const uint8_t *message, unsigned length)
{
    if (message[0] == MSG_NO_ROOM) {
        engine_table_forgo(e, g);
        return true;
    }
    if (message[0] != MSG_ERROR || length != ROUND_HEAD + sizeof g->error || !is_box(e, port))
        return false;
    g->error = *(const struct round_error *)(message + ROUND_HEAD);
    g->entry = MSG_ERROR;
    return true;
}

/* Entries still come to a broken group until its members have heard, and from before a reset. */
static OUT_OF_THE_WAY bool take_unawaited(struct engine *e, unsigned port, const uint8_t *message,
                                          unsigned length)
{
    bool is_named = length >= ROUND_HEAD && message[1] < ENGINE_GROUPS;

    if (port != e->uplink)
        return e->port[port].role != ROLE_RUNNING ||
               (is_named && e->group[message[1]].state == GROUP_BROKEN);
    return !e->running || (is_named && engine_take_answer(e, ELEMENT(e->group, message[1]), message,
                                                          length - ROUND_HEAD));
}

/* NULL unless the message's group awaits this port. */
static inline struct engine_group *awaiting(struct engine *e, unsigned port, const uint8_t *message)
{
    if (message[1] >= ENGINE_GROUPS)
        return NULL;

    struct engine_group *g = ELEMENT(e->group, message[1]);
    return (g->awaited & e->in_job & ~g->leaving) >> port & 1 ? g : NULL;
}

static inline bool count_in(struct engine *e, struct engine_group *g, unsigned port)
{
    g->awaited ^= port_bit(port);
    if (g->awaited == 0)
        engine_complete(e, g);
    return true;
}

bool engine_on_flag(struct engine *e, unsigned port, const uint8_t *message)
{
    struct engine_group *g = awaiting(e, port, message);

    if (!g)
        return take_unawaited(e, port, message, ROUND_HEAD);
    if (message[0] - 1U >= MSG_BARRIER)
        return false;
    add_flag(g, port, message[0]);
    return count_in(e, g, port);
}

bool engine_on_call(struct engine *e, unsigned port, const uint8_t *message, unsigned length)
{
    struct engine_group *g = length > ROUND_HEAD ? awaiting(e, port, message) : NULL;

    if (!g)
        return take_unawaited(e, port, message, length);
    return length >= ROUND_HEAD + sizeof *g->call &&
           (message[0] == MSG_CALL || add_trouble(e, g, port, message, length)) &&
           add_call(e, g, port, message + ROUND_HEAD, length - ROUND_HEAD) && count_in(e, g, port);
}
