/*
 * The functions that need every member's part. Parts climb as records, each led by its member's
 * number. The root sorts them into a table, from which each box works out its own nodes' results.
 */
#include "engine_parts.h"

static unsigned positions(const struct plan *plan, unsigned part_length)
{
    unsigned elements = (part_length - plan->lead) >> plan->shift;
    return plan->vectors == 1 ? elements : elements / plan->vectors;
}

static void take_large_table(struct engine *e, struct engine_group *g)
{
    unsigned i = 0;

    while (i < ENGINE_LARGE_TABLES && e->large_tables_taken & 1U << i)
        i++;
    g->large_table = i < ENGINE_LARGE_TABLES ? (uint8_t)(i + 1) : NO_TABLE;
    if (i < ENGINE_LARGE_TABLES)
        e->large_tables_taken |= (uint8_t)(1U << i);
}

static bool begin_table(struct engine *e, struct engine_group *g, unsigned part_length)
{
    const struct plan *plan = &g->plan;
    unsigned bytes = g->size * (part_length + 1);
    unsigned count = positions(plan, part_length);

    if (part_length < plan->lead || count << plan->shift > PROTOCOL_PIECE_MAX ||
        plan->lead + (count * plan->vectors << plan->shift) != part_length ||
        (function_of((aggregate_kind)plan->kind)->part == PART_WORD && count != 1))
        return false;
    g->length = (uint16_t)part_length;
    g->filled = 0;
    if (g->size > PROTOCOL_TABLE_MEMBERS || bytes > PROTOCOL_TABLE_MAX)
        g->large_table = NO_TABLE;
    else if (bytes > PROTOCOL_TABLE_BYTES)
        take_large_table(e, g);
    return true;
}

static bool store(struct engine *e, struct engine_group *g, unsigned member, const uint8_t *part)
{
    unsigned length = g->length;
    uint8_t *to = engine_table(e, g);

    if (!to)
        return true;
    if (member >= g->size || g->filled >= g->size)
        return false;
    if (is_root(e)) {
        to += member * length;
    } else {
        to += g->filled++ * (length + 1);
        *to++ = (uint8_t)member;
    }
    copy_bytes(to, part, length);
    return true;
}

bool engine_table_add(struct engine *e, struct engine_group *g, unsigned port, const uint8_t *data,
                      unsigned length)
{
    bool records = is_box(e, port);
    unsigned part_length = records ? length / g->members[port] - 1 : length;

    if (g->large_table == NO_TABLE)
        return true;
    if (records && (length == 0 || (part_length + 1) * g->members[port] != length))
        return false;
    if (g->awaited == g->branches ? !begin_table(e, g, part_length) : part_length != g->length)
        return false;
    if (!records)
        return store(e, g, g->first[port], data);
    for (const uint8_t *end = data + length; data < end; data += part_length + 1)
        if (!store(e, g, data[0], data + 1))
            return false;
    return true;
}

static void send_results(struct engine *e, const struct engine_group *g, unsigned nodes,
                         const uint8_t *table)
{
    const struct plan *plan = &g->plan;
    const void *parts[PROTOCOL_TABLE_MEMBERS];
    struct aggregate call = {.kind = (aggregate_kind)plan->kind,
                             .type = (papers_type_t)plan->type,
                             .op = (papers_op_t)plan->op,
                             .count = positions(plan, g->length),
                             .out = e->work};
    struct aggregate_piece piece = {.count = call.count, .size = g->size};
    unsigned bytes = plan_result_bytes(plan, g->size, (unsigned)call.count);

    for (int member = 0; member < piece.size; member++)
        parts[member] = table + member * g->length;
    FOR_EACH_PORT (port, nodes) {
        piece.rank = g->first[port];
        if (piece.rank >= piece.size)
            continue;
        aggregate_get(&call, &piece, parts);
        engine_send_round(e, g, port_bit(port), MSG_RESULT, e->work, bytes);
    }
}

/* A putget's source that is no member gives none. */
static void send_picks(struct engine *e, const struct engine_group *g, unsigned nodes,
                       const uint8_t *table)
{
    unsigned length = g->length;

    FOR_EACH_PORT (port, nodes) {
        unsigned source = table[g->first[port] * length];
        unsigned bytes = source < g->size ? length - 1 : 0;
        copy_bytes((uint8_t *)e->work, table + source * length + 1, bytes);
        engine_send_round(e, g, port_bit(port), MSG_RESULT, e->work, bytes);
    }
}

void engine_table_deliver(struct engine *e, struct engine_group *g, const uint8_t *table)
{
    unsigned listeners = g->branches & e->in_job;
    unsigned nodes = listeners & ~e->boxes;

    if (listeners != nodes)
        engine_send_round(e, g, listeners & e->boxes, MSG_RESULT, table, g->size * g->length);
    if (g->plan.lead)
        send_picks(e, g, nodes, table);
    else if (g->plan.kind == AGGREGATE_GATHER)
        engine_send_round(e, g, nodes, MSG_RESULT, table, g->size * g->length);
    else if (nodes)
        send_results(e, g, nodes, table);
}
