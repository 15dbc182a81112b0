/* Greeting, forming a job, and the nodes' departures from it. */
#include "engine_parts.h"

static unsigned ports_in_role(const struct engine *e, unsigned least, unsigned most)
{
    unsigned ports = 0;
    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        if (e->port[port].role >= least && e->port[port].role <= most)
            ports |= port_bit(port);
    return ports;
}

static void reset_ports(struct engine *e, unsigned ports, unsigned reason)
{
    engine_send_byte(e, ports, MSG_RESET, reason);
    FOR_EACH_PORT (port, ports) {
        e->port[port].role = ROLE_UNKNOWN;
        e->port[port].nodes = 0;
    }
}

void engine_restart(struct engine *e, unsigned reason)
{
    reset_ports(e, ports_in_role(e, ROLE_WAITING, ROLE_RUNNING), reason);
    engine_forget_groups(e);
    __builtin_memset(e->route, ENGINE_NO_PORT, sizeof e->route);
    e->running = false;
    e->in_job = 0;
    e->size = 0;
    e->nodes = 0;
    e->connected = is_root(e);
    if (!is_root(e) && e->port[e->uplink].role != ROLE_DOWN) {
        struct msg_hello hello = {MSG_HELLO, PROTOCOL_VERSION, ++e->nonce, HELLO_BOX};
        e->assembly[e->uplink].length = 0;
        engine_send_up(e, &hello, sizeof hello);
    }
}

/* ---- Departures ---- */

static void report_gone(struct engine *e, unsigned port, const struct msg_gone *gone)
{
    __builtin_memset(&e->route[gone->first], ENGINE_NO_PORT, gone->count);
    e->port[port].nodes = (uint16_t)(e->port[port].nodes - gone->count);
    e->nodes = (uint16_t)(e->nodes - gone->count);
    if (!engine_pass_up(e, gone, sizeof *gone))
        engine_send(e, e->in_job, gone, sizeof *gone);
}

static void after_departure(struct engine *e)
{
    if (is_root(e) && e->nodes == 0)
        engine_restart(e, REASON_RESTART);
    else
        engine_report_acknowledged(e);
}

static unsigned ranks_in_a_row(const struct engine *e, unsigned port, unsigned first)
{
    unsigned rank = first;
    while (engine_route(e, rank) == port)
        rank++;
    return rank - first;
}

static void depart(struct engine *e, unsigned port, unsigned status)
{
    e->in_job &= (uint8_t)~port_bit(port);
    if (status == MEMBER_DEAD && e->port[port].nodes > 0)
        e->port[port].faulted = true;
    for (unsigned rank = 0; rank < e->size; rank++) {
        struct msg_gone gone = {MSG_GONE, (uint8_t)status, (uint16_t)rank,
                                (uint16_t)ranks_in_a_row(e, port, rank), e->port[port].acked.least};
        if (gone.count > 0)
            report_gone(e, port, &gone);
    }
    engine_leave_groups(e, port, status);
    after_departure(e);
}

void engine_dismiss(struct engine *e, unsigned port, unsigned status)
{
    struct engine_port *p = &e->port[port];
    unsigned role = p->role;

    p->role = ROLE_UNKNOWN;
    if (role == ROLE_RUNNING)
        depart(e, port, status);
    else if (role == ROLE_JOINED)
        engine_restart(e, REASON_RESTART); /* the others join again, and are counted afresh */
    p->nodes = 0;
    p->asleep = false;
}

bool engine_on_leave(struct engine *e, unsigned port, const void *message, unsigned length)
{
    (void)message, (void)length;
    engine_dismiss(e, port, MEMBER_LEFT);
    return true;
}

bool engine_on_gone(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_gone *gone = message;

    (void)length;
    if (gone->count == 0 || gone->count > ranks_in_a_row(e, port, gone->first) ||
        (gone->status != MEMBER_LEFT && gone->status != MEMBER_DEAD))
        return false;
    report_gone(e, port, gone);
    e->port[port].faulted |= gone->status == MEMBER_DEAD && e->port[port].nodes == 0;
    after_departure(e);
    return true;
}

/* ---- Greeting ---- */

bool engine_on_hello(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_hello *hello = message;
    struct msg_hello welcome = {MSG_WELCOME, PROTOCOL_VERSION, hello->nonce, 0};
    struct engine_port *p = &e->port[port];

    engine_dismiss(e, port, MEMBER_DEAD);
    engine_send(e, port_bit(port), &welcome, sizeof welcome);
    p->faulted = hello->version != PROTOCOL_VERSION;
    if (p->faulted)
        return true;
    if (length != sizeof *hello)
        return false;
    p->role = ROLE_GREETED;
    e->assembly[port].length = 0;
    e->boxes &= (uint8_t)~port_bit(port);
    if (hello->flags & HELLO_BOX)
        e->boxes |= port_bit(port);
    return true;
}

bool engine_on_welcome(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_hello *welcome = message;

    (void)length;
    if (e->connected || welcome->nonce != e->nonce)
        return true;
    e->parent_version = welcome->version;
    e->connected = welcome->version == PROTOCOL_VERSION;
    e->port[port].faulted = !e->connected;
    reset_ports(e, ports_in_role(e, ROLE_WAITING, ROLE_WAITING), REASON_RESTART);
    return true;
}

bool engine_on_reset(struct engine *e, unsigned port, const void *message, unsigned length)
{
    (void)port, (void)length;
    engine_restart(e, ((const struct msg_byte *)message)->value);
    return true;
}

/* ---- Forming ---- */

bool engine_to_joined(struct engine *e, unsigned port, const void *message, unsigned length)
{
    (void)port;
    engine_send(e, ports_in_role(e, ROLE_JOINED, ROLE_JOINED), message, length);
    return true;
}

static void start_port(struct engine *e, unsigned port, unsigned first)
{
    struct engine_port *p = &e->port[port];

    if (e->ranks_given)
        for (first = 0; first < e->size && e->route[first] != port;)
            first++;
    else
        __builtin_memset(&e->route[first], (int)port, p->nodes);
    p->role = ROLE_RUNNING;
    p->first_rank = (uint16_t)first;

    struct msg_start start = {MSG_START, p->first_rank, p->nodes};
    engine_send(e, port_bit(port), &start, sizeof start);
}

static void start(struct engine *e, unsigned first)
{
    e->running = true;
    e->jobs++;
    e->in_job = (uint8_t)ports_in_role(e, ROLE_JOINED, ROLE_JOINED);
    FOR_EACH_PORT (port, e->in_job) {
        start_port(e, port, first);
        first += e->port[port].nodes;
    }
    engine_reset_cells(e);
    engine_reset_signals(e);
    engine_start_job_group(e);
}

bool engine_on_start(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_start *order = message;

    (void)port, (void)length;
    /* The counts differ if a node too many was joining as the job started. */
    if (order->count == 0 || order->count != e->nodes || order->first + order->count > e->size)
        engine_restart(e, REASON_TOO_MANY);
    else
        start(e, order->first);
    return true;
}

static struct msg_refuse objection(const struct engine *e, const struct msg_join *join)
{
    bool given = join->rank != NO_RANK;

    if (join->size != e->size)
        return (struct msg_refuse){MSG_REFUSE, REASON_SIZES, e->size, join->size};
    if (given != e->ranks_given)
        return (struct msg_refuse){MSG_REFUSE, REASON_MIXED_RANKS, 0, 0};
    if (given && e->route[join->rank] != ENGINE_NO_PORT)
        return (struct msg_refuse){MSG_REFUSE, REASON_DUPLICATE, join->rank, 0};
    return (struct msg_refuse){0};
}

/* Answers a JOIN that cannot count, and gives true if it did. */
static bool turn_away(struct engine *e, unsigned port, const struct msg_join *join)
{
    struct msg_refuse refuse = {MSG_REFUSE, REASON_TOO_MANY, join->size, ENGINE_RANKS};

    if (e->parent_version != 0 && e->parent_version != PROTOCOL_VERSION)
        refuse =
            (struct msg_refuse){MSG_REFUSE, REASON_VERSION, PROTOCOL_VERSION, e->parent_version};
    if (refuse.reason == REASON_VERSION || join->size > ENGINE_RANKS)
        engine_send(e, port_bit(port), &refuse, sizeof refuse);
    else if (e->running || !e->connected)
        engine_send_byte(e, port_bit(port), MSG_WAIT, e->running ? REASON_OCCUPIED : REASON_UPLINK);
    else
        return false;
    if (e->port[port].role == ROLE_GREETED)
        e->port[port].role = ROLE_WAITING;
    return true;
}

bool engine_on_join(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct msg_join join = *(const struct msg_join *)message;
    struct engine_port *p = &e->port[port];

    if (join.size == 0 || (join.rank != NO_RANK && join.rank >= join.size) ||
        (p->role != ROLE_GREETED && !is_box(e, port)))
        return false;
    if (p->role == ROLE_RUNNING || p->role == ROLE_WAITING || turn_away(e, port, &join))
        return true;
    if (e->nodes == 0) {
        e->size = join.size;
        e->ranks_given = join.rank != NO_RANK;
    }

    /* Only the root refuses, since only it can tell everybody. */
    struct msg_refuse refuse = objection(e, &join);
    p->role = ROLE_JOINED;
    p->nodes++;
    e->nodes++;
    if (join.rank != NO_RANK)
        e->route[join.rank] = (uint8_t)port;
    if (engine_pass_up(e, &join, length))
        return true;
    if (refuse.reason) {
        engine_to_joined(e, port, &refuse, sizeof refuse);
        engine_restart(e, REASON_RESTART);
    } else if (e->nodes == e->size) {
        start(e, 0);
    }
    return true;
}

bool engine_on_membership(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct msg_membership answer = {MSG_MEMBERSHIP, e->nodes};
    uint8_t *present = (uint8_t *)e->work;
    unsigned bytes = (e->size + 7U) / 8;

    if (engine_pass_up(e, message, length))
        return true;
    __builtin_memset(present, 0, bytes);
    for (unsigned rank = 0; rank < e->size; rank++)
        if (e->route[rank] != ENGINE_NO_PORT || !e->ranks_given)
            present[rank / 8] |= (uint8_t)(1U << rank % 8);
    for (unsigned each = 0; each < ENGINE_PORTS; each++) {
        present[bytes++] = (uint8_t)e->port[each].nodes;
        present[bytes++] = (uint8_t)(e->port[each].nodes >> 8);
    }
    engine_send_parts(
        e, port_bit(port),
        (struct outgoing){(const uint8_t *)&answer, present, sizeof answer, bytes, 0});
    return true;
}
