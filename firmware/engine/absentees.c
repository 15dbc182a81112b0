/*
 * Who is missing from a group's round. The question goes to the root and down every branch that
 * has not entered. Each answer covers some members, so the asker knows when it has them all.
 */
#include "engine_parts.h"
#include "mask.h"

bool engine_on_presence(struct engine *e, unsigned port, const void *message, unsigned length)
{
    return engine_pass_up(e, message, length) || engine_to_rank(e, port, message, length);
}

static void answer(struct engine *e, const struct msg_who *who, bool missing, unsigned member,
                   unsigned count)
{
    struct msg_presence presence = {MSG_PRESENCE, who->rank,        who->tag,
                                    missing,      (uint16_t)member, (uint16_t)count};
    engine_on_presence(e, 0, &presence, sizeof presence);
}

static void answer_for_openers(struct engine *e, const struct engine_group *g,
                               const struct msg_who *who)
{
    for (int first = 0, end = 0; first < g->size; first = end) {
        bool opened = mask_has(g->openers, first);
        while (end < g->size && mask_has(g->openers, end) == opened)
            end++;
        answer(e, who, !opened, (unsigned)first, (unsigned)(end - first));
    }
}

static void answer_for_branches(struct engine *e, const struct engine_group *g,
                                const struct msg_who *who)
{
    unsigned entered = group_entered(g);

    FOR_EACH_PORT (port, g->branches) {
        bool missing = !(entered & port_bit(port));
        if (missing && e->boxes & e->in_job & port_bit(port))
            engine_send(e, port_bit(port), who, sizeof *who);
        else
            answer(e, who, missing, g->first[port], g->members[port]);
    }
}

static void answer_for_signals(struct engine *e, const struct msg_who *who)
{
    FOR_EACH_PORT (port, e->in_job) {
        const struct engine_port *p = &e->port[port];
        if (is_box(e, port))
            engine_send(e, port_bit(port), who, sizeof *who);
        else
            answer(e, who, (int16_t)(p->acked.least - who->signals) < 0, p->first_rank, 1);
    }
}

bool engine_on_who(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_who *who = message;
    const struct engine_group *g = engine_group(e, who->handle);

    if (port != e->uplink && engine_route(e, who->rank) != port)
        return false;
    if (port != e->uplink && engine_pass_up(e, who, length))
        return true;
    if (who->handle == NO_HANDLE)
        answer_for_signals(e, who);
    else if (g && g->state == GROUP_FORMING && is_root(e))
        answer_for_openers(e, g, who);
    else if (g)
        answer_for_branches(e, g, who);
    return true;
}
