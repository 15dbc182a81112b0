/* The engine's entry points: who may say what, and what becomes of a port that misbehaves. */
#include "engine_parts.h"

static engine_handler on_fragment;

/* The roles in which a message is heard. In others it is left over from before a reset. */
enum when {
    RUNNING = 1 << ROLE_RUNNING,
    FORMING = 1 << ROLE_JOINED,
    GREETED = RUNNING | FORMING | 1 << ROLE_WAITING | 1 << ROLE_GREETED,
    ALWAYS = GREETED | 1 << ROLE_UNKNOWN,
};

enum { FROM_NODE = 1, FROM_BOX = 2, FROM_CHILD = FROM_NODE | FROM_BOX, OR_LONGER = 4 };

struct rule {
    engine_handler *handler;
    uint8_t length, when, flags;
};

#define SIZE(name) sizeof(struct msg_##name)

static const struct rule from_child[MSG_TYPES - MSG_HELLO] = {
#define RULE(type) [MSG_##type - MSG_HELLO]
    RULE(HELLO) = {engine_on_hello, SIZE(hello) - 1, ALWAYS, FROM_CHILD | OR_LONGER},
    RULE(PART) = {on_fragment, 2, RUNNING, FROM_CHILD | OR_LONGER},
    RULE(LAST) = {on_fragment, 2, RUNNING, FROM_CHILD | OR_LONGER},
    RULE(JOIN) = {engine_on_join, SIZE(join), GREETED, FROM_CHILD},
    RULE(MEMBERSHIP) = {engine_on_membership, 1, FORMING, FROM_CHILD},
    RULE(LEAVE) = {engine_on_leave, 1, GREETED, FROM_NODE},
    RULE(GONE) = {engine_on_gone, SIZE(gone), RUNNING, FROM_BOX},
    RULE(OPEN) = {engine_on_open, SIZE(open), RUNNING, FROM_CHILD},
    RULE(SCATTERED) = {engine_on_scattered, SIZE(byte), RUNNING, FROM_BOX},
    RULE(CHECK) = {engine_on_check, SIZE(broken), RUNNING, FROM_CHILD},
    RULE(CLOSE) = {engine_on_close, SIZE(byte), RUNNING, FROM_NODE},
    RULE(QUIT) = {engine_on_quit, SIZE(quit), RUNNING, FROM_BOX},
    RULE(WHO) = {engine_on_who, SIZE(who), RUNNING, FROM_CHILD},
    RULE(PRESENCE) = {engine_on_presence, SIZE(presence), RUNNING, FROM_BOX},
    RULE(SIGNAL) = {engine_on_signal, SIGNAL_HEAD, RUNNING, FROM_BOX | OR_LONGER},
    RULE(RAISE) = {engine_on_raise, RAISE_HEAD, RUNNING, FROM_NODE | OR_LONGER},
    RULE(ACK_NEXT) = {engine_on_ack, 1, RUNNING, FROM_NODE},
    RULE(ACK) = {engine_on_ack, SIZE(number), RUNNING, FROM_NODE},
    RULE(ACKED) = {engine_on_acked, SIZE(acked), RUNNING, FROM_BOX},
    RULE(WATCH) = {engine_on_watch, 1, RUNNING, FROM_CHILD},
};

static const struct rule from_parent[MSG_TYPES - MSG_HELLO] = {
    RULE(WELCOME) = {engine_on_welcome, SIZE(hello) - 1, ALWAYS, OR_LONGER},
    RULE(RESET) = {engine_on_reset, SIZE(byte), ALWAYS, 0},
    RULE(PART) = {on_fragment, 2, GREETED, OR_LONGER},
    RULE(LAST) = {on_fragment, 2, GREETED, OR_LONGER},
    RULE(WAIT) = {engine_to_joined, SIZE(byte), FORMING, 0},
    RULE(REFUSE) = {engine_to_joined, SIZE(refuse), FORMING, 0},
    RULE(MEMBERSHIP) = {engine_to_joined, SIZE(membership), FORMING, OR_LONGER},
    RULE(START) = {engine_on_start, SIZE(start), FORMING, 0},
    RULE(GONE) = {engine_to_all, SIZE(gone), RUNNING, 0},
    RULE(OPENED) = {engine_on_opened, SIZE(opened), RUNNING, 0},
    RULE(READY) = {engine_on_ready, SIZE(byte), RUNNING, 0},
    RULE(LINEAR) = {engine_on_linear, SIZE(byte), RUNNING, 0},
    RULE(BROKEN) = {engine_on_broken, SIZE(broken), RUNNING, 0},
    RULE(FREE) = {engine_on_free, SIZE(byte), RUNNING, 0},
    RULE(WHO) = {engine_on_who, SIZE(who), RUNNING, 0},
    RULE(PRESENCE) = {engine_to_rank, SIZE(presence), RUNNING, 0},
    RULE(VALUE) = {engine_on_value, VALUE_HEAD, RUNNING, OR_LONGER},
    RULE(SIGNAL) = {engine_on_signal, SIGNAL_HEAD, RUNNING, OR_LONGER},
    RULE(BUSY) = {engine_to_rank, SIZE(number), RUNNING, 0},
    RULE(ACKED) = {engine_to_all, SIZE(acked), RUNNING, 0},
};

bool engine_apply_rule(struct engine *e, unsigned port, const uint8_t *message, unsigned length)
{
    unsigned row = message[0] - MSG_HELLO;
    unsigned role = ELEMENT(e->port, port)->role, sender = FROM_NODE + (e->boxes >> port & 1);
    const struct rule *rule = from_child;

    if (row >= MSG_TYPES - MSG_HELLO)
        return false;
    if (port == e->uplink) {
        rule = from_parent;
        role = e->running ? ROLE_RUNNING : e->connected ? ROLE_JOINED : role;
        sender = 0;
    }
    rule = PINNED(rule + row);
    if (!rule->handler ||
        (length != rule->length && (length < rule->length || !(rule->flags & OR_LONGER))))
        return false;
    return !(rule->when >> role & 1) ||
           (!(sender & ~rule->flags) && rule->handler(e, port, message, length));
}

static bool on_fragment(struct engine *e, unsigned port, const void *message, unsigned length)
{
    int whole = fragment_collect(&e->assembly[port], message, length);
    return whole > 0 ? engine_dispatch(e, port, e->assembly[port].bytes, (unsigned)whole)
                     : whole == 0;
}

static void evict(struct engine *e, unsigned port, unsigned reason)
{
    struct engine_port *p = &e->port[port];

    p->counters.faults++;
    if (reason == REASON_OVERFLOW)
        engine_drop_queue(e, port);
    if (port == e->uplink) {
        /* Answering nonsense with HELLO for ever would flood two uplinks cabled to each other. */
        if (e->connected || reason == REASON_OVERFLOW)
            engine_restart(e, REASON_UPLINK);
    } else if (p->role >= ROLE_GREETED) {
        p->faulted = true;
        engine_dismiss(e, port, MEMBER_DEAD);
        engine_send_byte(e, port_bit(port), MSG_RESET, reason);
    }
}

/* A port that has missed a message must not go on as if it had not. */
static void evict_overflowed(struct engine *e)
{
    for (unsigned port = 0; e->overflowed; port = port + 1 < ENGINE_PORTS ? port + 1 : 0)
        if (e->overflowed & port_bit(port))
            evict(e, port, REASON_OVERFLOW);
}

void engine_init(struct engine *e, unsigned uplink)
{
    __builtin_memset(e, 0, sizeof *e);
    e->uplink = (uint8_t)uplink;
    engine_restart(e, REASON_RESTART);
}

void engine_port_down(struct engine *e, unsigned port)
{
    struct engine_port *p = &e->port[port];

    if (p->role == ROLE_DOWN)
        return;
    if (port == e->uplink) {
        p->role = ROLE_DOWN;
        e->parent_version = 0;
        engine_restart(e, REASON_UPLINK);
    } else {
        engine_dismiss(e, port, MEMBER_DEAD);
        p->role = ROLE_DOWN;
    }
    p->beats = false;
    engine_drop_queue(e, port);
    evict_overflowed(e);
}

void engine_port_up(struct engine *e, unsigned port)
{
    engine_port_down(e, port);
    e->port[port].role = ROLE_UNKNOWN;
    if (port == e->uplink)
        engine_restart(e, REASON_UPLINK);
    evict_overflowed(e);
}

void engine_evict(struct engine *e, unsigned port, bool for_nonsense)
{
    if (for_nonsense)
        evict(e, port, REASON_NONSENSE);
    evict_overflowed(e);
}

void engine_beat(struct engine *e, unsigned port, bool asleep)
{
    e->port[port].beats = true;
    e->port[port].asleep = asleep;
    e->port[port].silent_ms = 0;
}

static bool has_fallen_silent(struct engine_port *p, unsigned elapsed_ms)
{
    if (!p->beats || p->role < ROLE_JOINED || p->counters.received != p->received_at_tick) {
        p->received_at_tick = p->counters.received;
        p->silent_ms = 0;
        return false;
    }
    if (elapsed_ms >= (unsigned)PROTOCOL_SILENCE_MS - p->silent_ms)
        return true;
    p->silent_ms = (uint16_t)(p->silent_ms + elapsed_ms);
    return false;
}

void engine_tick(struct engine *e, unsigned elapsed_ms)
{
    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        if (has_fallen_silent(&e->port[port], elapsed_ms))
            evict(e, port, REASON_SILENCE);
    evict_overflowed(e);
}
