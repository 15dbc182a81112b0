/* What the box shows of itself. */
#include "engine_parts.h"

_Static_assert(sizeof(struct status) + ENGINE_PORTS * sizeof(struct status_port) <=
                   ENGINE_STATUS_MAX,
               "the status record has a stated limit");

static bool is_waiting(const struct engine *e, unsigned port)
{
    unsigned waiting = 0;

    for (unsigned handle = 0; handle < e->group_top; handle++)
        waiting |= group_entered(&e->group[handle]);
    return waiting & port_bit(port);
}

static unsigned awaited_by(const struct engine *e, unsigned port)
{
    unsigned parent = is_root(e) ? 0 : port_bit(e->uplink);
    unsigned awaited = 0;

    for (const struct engine_group *g = e->group; g < e->group + e->group_top; g++)
        if (group_entered(g) & port_bit(port))
            awaited |= g->state == GROUP_ASKED ? parent : g->awaited;
    return awaited;
}

enum engine_light engine_light(const struct engine *e, unsigned port)
{
    const struct engine_port *p = &e->port[port];

    if (p->faulted)
        return ENGINE_LIGHT_FAULT;
    if (p->role == ROLE_DOWN)
        return ENGINE_LIGHT_ABSENT;
    if (port == e->uplink)
        return e->running ? ENGINE_LIGHT_RUNNING : ENGINE_LIGHT_IDLE;
    if (p->role == ROLE_WAITING || p->role == ROLE_JOINED)
        return ENGINE_LIGHT_JOINING;
    if (p->nodes == 0)
        return ENGINE_LIGHT_IDLE;
    if (is_waiting(e, port))
        return ENGINE_LIGHT_WAITING;
    return p->asleep ? ENGINE_LIGHT_ASLEEP : ENGINE_LIGHT_RUNNING;
}

static struct status_port port_status(const struct engine *e, unsigned port)
{
    const struct engine_port *p = &e->port[port];
    unsigned kind = is_box(e, port) ? PORT_KIND_BOX : PORT_KIND_NODE;

    if (port == e->uplink)
        kind = PORT_KIND_UPLINK;
    else if (p->role < ROLE_GREETED)
        kind = PORT_KIND_NONE;
    return (struct status_port){.light = (uint8_t)engine_light(e, port),
                                .kind = (uint8_t)kind,
                                .first_rank = p->role == ROLE_RUNNING ? p->first_rank : NO_RANK,
                                .nodes = p->nodes,
                                .received = p->counters.received,
                                .sent = p->counters.sent,
                                .retries = p->counters.retries,
                                .faults = p->counters.faults,
                                .awaited = (uint8_t)awaited_by(e, port)};
}

unsigned engine_status(const struct engine *e, uint8_t *out)
{
    struct status *status = (struct status *)out;
    struct status_port *ports = (struct status_port *)(status + 1);

    *status = (struct status){.version = PROTOCOL_VERSION,
                              .flags = (uint8_t)((is_root(e) ? STATUS_ROOT : 0) |
                                                 (e->connected ? STATUS_CONNECTED : 0) |
                                                 (e->running ? STATUS_RUNNING : 0)),
                              .ports = ENGINE_PORTS,
                              .size = e->size,
                              .nodes = e->nodes,
                              .jobs = e->jobs,
                              .signals = e->signals,
                              .cell_requests = e->cell_requests,
                              .cell_requests_passed = e->cell_requests_passed,
                              .release = PAPERS_VERSION,
                              .asker = ENGINE_USB_PORT};
    for (unsigned handle = 1; handle < e->group_top; handle++)
        status->groups += e->group[handle].state != GROUP_FREE;
    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        ports[port] = port_status(e, port);
    return sizeof *status + ENGINE_PORTS * sizeof *ports;
}
