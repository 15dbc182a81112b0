/* A branch's entry into a group's round: checked against the others', and stored. */
#include "engine_parts.h"

static struct engine_call describe(const struct engine_group *g, unsigned entry)
{
    switch (entry) {
    case MSG_ANY_FALSE:
        return (struct engine_call){AGGREGATE_ANY, 0};
    case MSG_ALL_FALSE:
        return (struct engine_call){AGGREGATE_ALL, 0};
    case MSG_BARRIER:
        return (struct engine_call){AGGREGATE_BARRIER, 0};
    default:
        return entry == MSG_AGAIN && g->entry == MSG_CALL ? g->previous : g->call;
    }
}

/* The round will fail once all have entered. It keeps the first reason. */
static void fail_round(struct engine_group *g, unsigned reason, unsigned port,
                       struct engine_call call)
{
    unsigned earlier = port;

    if (g->entry == MSG_ERROR)
        return;
    FOR_EACH_PORT (other, group_entered(g))
        earlier = other;
    struct engine_call theirs = describe(g, g->entry);
    g->error =
        (struct round_error){(uint8_t)reason,
                             {g->first[earlier], g->first[port]},
                             {{theirs.signature, theirs.count}, {call.signature, call.count}}};
    g->entry = MSG_ERROR;
}

/* True if this entry is of the same kind as the round's others. */
static inline bool agrees(struct engine_group *g, unsigned entry)
{
    if (g->entry == 0)
        g->entry = (uint8_t)entry;
    return g->entry == entry;
}

static void add_flag(struct engine_group *g, unsigned port, unsigned type)
{
    unsigned flag = ~type & 1;
    unsigned entry = type - flag;

    if (g->entry == 0) {
        g->entry = (uint8_t)entry;
        g->flag = (uint8_t)flag;
    } else if (g->entry != entry) {
        fail_round(g, REASON_MISMATCH, port, describe(g, entry));
    } else if (entry != MSG_BARRIER) {
        aggregate_kind kind = (aggregate_kind)describe(g, entry).signature;
        combine_fn *combine = combine_function(PAPERS_U8, (papers_op_t)function_of(kind)->op);
        combine(&g->flag, &g->flag, &(uint8_t){(uint8_t)flag}, 1);
    }
}

/* Gives 0, or the reason why the round has failed. */
static inline unsigned store_part(struct engine *e, struct engine_group *g, unsigned port,
                                  const uint8_t *data, unsigned length)
{
    if (g->plan.method == METHOD_TABLE)
        return engine_table_add(e, g, port, data, length);
    if (length > PROTOCOL_PIECE_MAX)
        return REASON_MISMATCH;

    bool first = g->awaited == g->branches;
    if (g->plan.method == METHOD_SPREAD) {
        first |= length != 0;
        if (first)
            g->flag = length != 0 ? port_bit(port) & ~e->boxes : 0;
        port = 0;
    } else if (!first && length != g->length) {
        return REASON_MISMATCH;
    }
    if (first)
        group_set_length(g, length);
    if (g->plan.method != METHOD_SPREAD)
        group_settle(g, port, port * PROTOCOL_PIECE_MAX);
    copy_bytes(g->part[port], data, length);
    return 0;
}

static void add_part(struct engine *e, struct engine_group *g, unsigned port, const uint8_t *data,
                     unsigned length)
{
    unsigned reason = store_part(e, g, port, data, length);
    if (reason)
        fail_round(g, reason, port, g->call);
}

static bool add_call(struct engine *e, struct engine_group *g, unsigned port,
                     struct engine_call call, const uint8_t *part, unsigned length)
{
    if (g->entry == 0) {
        if (!plan_make(&g->plan, call.signature, g->size, g->linear))
            return false;
        g->planned = true;
        g->settled = 0;
        g->previous = g->call;
        g->call = call;
    }
    if (agrees(g, MSG_CALL) && call.signature == g->call.signature && call.count == g->call.count)
        add_part(e, g, port, part, length);
    else
        fail_round(g, REASON_MISMATCH, port, call);
    return true;
}

static bool add_recalled(struct engine *e, struct engine_group *g, unsigned port, unsigned place,
                         const uint8_t *part, unsigned length)
{
    return place < e->recent.count && add_call(e, g, port, e->recent.at[place].call, part, length);
}

static bool add_entry(struct engine *e, struct engine_group *g, unsigned port, unsigned type,
                      const uint8_t *body, unsigned length)
{
    uint8_t picked[1 + PROTOCOL_PIECE_MAX];

    if (type >= MSG_PICK && length < sizeof picked) {
        picked[0] = (uint8_t)(type - MSG_PICK);
        copy_bytes(picked + 1, body, length++);
        body = picked;
        type = MSG_AGAIN;
        if (g->handle == JOB_HANDLE && !e->recent.at[0].plan.lead)
            return add_recalled(e, g, port, recent_picker(&e->recent), body, length);
    }
    if (type == MSG_ERROR && length <= sizeof(struct descriptor)) {
        engine_table_forgo(e, g);
        type = length ? MSG_CALL : MSG_AGAIN;
    }
    if (type == MSG_AGAIN && g->planned) {
        if (agrees(g, MSG_AGAIN))
            add_part(e, g, port, body, length);
        else
            fail_round(g, REASON_MISMATCH, port, describe(g, MSG_AGAIN));
    } else if (type - MSG_ANY_FALSE <= MSG_BARRIER - MSG_ANY_FALSE && length == 0) {
        add_flag(g, port, type);
    } else if (type == MSG_ERROR && length == sizeof g->error && is_box(e, port)) {
        g->error = *(const struct round_error *)body;
        g->entry = MSG_ERROR;
    } else if (type == MSG_CALL && length >= sizeof(struct descriptor)) {
        const struct descriptor *given = (const struct descriptor *)body;
        return add_call(e, g, port, (struct engine_call){given->signature, given->count},
                        body + sizeof *given, length - (unsigned)sizeof *given);
    } else {
        return false;
    }
    return true;
}

static inline void count_in(struct engine *e, struct engine_group *g, unsigned port)
{
    g->awaited &= (uint8_t)~port_bit(port);
    if (g->awaited == 0)
        engine_complete(e, g);
}

void engine_enter_barrier(struct engine *e, struct engine_group *g, unsigned port)
{
    add_flag(g, port, MSG_BARRIER);
    count_in(e, g, port);
}

static inline bool awaits(const struct engine *e, const struct engine_group *g, unsigned port)
{
    return g->awaited & e->in_job & ~g->leaving & port_bit(port);
}

bool engine_on_recall(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct engine_group *g = &e->group[JOB_HANDLE];
    const uint8_t *bytes = message;

    if (!awaits(e, g, port))
        return g->state == GROUP_BROKEN;
    if (!add_recalled(e, g, port, 1U + bytes[0] - MSG_RECALL, bytes + 1, length - 1))
        return false;
    count_in(e, g, port);
    return true;
}

bool engine_on_round(struct engine *e, unsigned port, const uint8_t *message, unsigned length)
{
    struct engine_group *g = &e->group[JOB_HANDLE];
    unsigned type = *message++;

    length--;
    if (type & MSG_IN_GROUP) {
        if (length-- == 0 || *message >= ENGINE_GROUPS)
            return false;
        g += *message++;
        type -= MSG_IN_GROUP;
    }
    if (awaits(e, g, port)) {
        if (!add_entry(e, g, port, type, message, length))
            return false;
        count_in(e, g, port);
        return true;
    }
    /* Entries still come to a broken group until its members have heard. */
    return g->state == GROUP_BROKEN ||
           (port == e->uplink && engine_take_answer(e, g, type, message, length));
}
