/*
 * Parallel signals. The root puts them in order, and every box counts them as they pass down.
 * Acknowledgements climb as each subtree's least count, modulo 65536.
 */
#include "engine_parts.h"

void engine_reset_signals(struct engine *e)
{
    e->signals = 0;
    e->watched = false;
    e->acked = (struct msg_acked){MSG_ACKED, 0, NO_RANK, 0};
    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        e->port[port].acked = e->acked;
}

static unsigned lag(const struct engine *e, unsigned acknowledged)
{
    return (uint16_t)(e->signals - acknowledged);
}

/* A node that flushes waits for the others only, so the runner-up matters too. */
static struct msg_acked slowest(const struct engine *e)
{
    unsigned worst = 0;
    unsigned second = 0;
    unsigned holder = NO_RANK;

    FOR_EACH_PORT (port, e->in_job) {
        const struct engine_port *p = &e->port[port];
        unsigned behind = p->nodes > 0 ? lag(e, p->acked.least) : 0;
        unsigned next = p->nodes > 1 ? lag(e, p->acked.second) : 0;
        if (behind > worst) {
            second = worst > next ? worst : next;
            worst = behind;
            holder = is_box(e, port) ? p->acked.holder : p->first_rank;
        } else if (behind > second) {
            second = behind;
        }
    }
    return (struct msg_acked){MSG_ACKED, (uint16_t)(e->signals - worst),
                              (uint16_t)(worst > second ? holder : NO_RANK),
                              (uint16_t)(e->signals - second)};
}

/* The root looks only when somebody wants to know, or the window seems full. */
static inline bool is_report_wanted(const struct engine *e)
{
    return e->watched || !is_root(e);
}

void engine_report_acknowledged(struct engine *e)
{
    if (!is_report_wanted(e))
        return;

    struct msg_acked now = slowest(e);
    if (now.least == e->acked.least && now.second == e->acked.second &&
        now.holder == e->acked.holder)
        return;
    e->acked = now;
    if (engine_pass_up(e, &now, sizeof now))
        return;
    engine_send(e, e->in_job, &now, sizeof now);
    e->watched = lag(e, now.least) > lag(e, e->watched_until);
}

static bool is_window_full(struct engine *e)
{
    if (lag(e, e->acked.least) < PROTOCOL_SIGNAL_WINDOW)
        return false;
    e->acked = slowest(e);
    return lag(e, e->acked.least) >= PROTOCOL_SIGNAL_WINDOW;
}

/* `sender` is the port of the node that raised it, if that is on this box. */
static inline void spread(struct engine *e, unsigned sender, const void *signal, unsigned length)
{
    e->signals++;
    FOR_EACH_PORT (port, e->in_job) {
        if (port == sender)
            *engine_reserve(e, port, 1) = MSG_SENT;
        else
            __builtin_memcpy(engine_reserve(e, port, length), signal, length);
    }
}

static void take_from_below(struct engine *e, unsigned port, const struct msg_signal *signal,
                            unsigned length)
{
    if (!is_root(e)) {
        engine_send_up(e, signal, length);
    } else if (is_window_full(e)) {
        struct msg_number busy = {MSG_BUSY, signal->rank};
        engine_send(e, port_bit(port), &busy, sizeof busy);
    } else {
        spread(e, is_box(e, port) ? ENGINE_NO_PORT : port, signal, length);
    }
}

bool engine_on_signal(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_signal *signal = message;
    unsigned home = engine_route(e, signal->rank);

    if (length > sizeof *signal || (port != e->uplink && home != port))
        return false;
    if (port != e->uplink) {
        take_from_below(e, port, signal, length);
        return true;
    }
    spread(e, home < ENGINE_PORTS && !is_box(e, home) ? home : ENGINE_NO_PORT, signal, length);
    /* A subtree of one node names it now, so that the root can leave it out of its own flush. */
    if (e->nodes == 1)
        engine_report_acknowledged(e);
    return true;
}

bool engine_on_raise(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct msg_signal signal;

    if (length > sizeof(struct msg_raise))
        return false;
    signal.type = MSG_SIGNAL;
    signal.rank = e->port[port].first_rank;
    __builtin_memcpy((uint8_t *)&signal + offsetof(struct msg_signal, code),
                     (const uint8_t *)message + 1, length - 1);
    take_from_below(e, port, &signal, length + SIGNAL_HEAD - RAISE_HEAD);
    return true;
}

static inline bool take_count(struct engine *e, unsigned port, uint16_t least, uint16_t holder,
                              uint16_t second)
{
    struct msg_acked *acked = &e->port[port].acked;

    if (lag(e, least) > PROTOCOL_SIGNAL_WINDOW || lag(e, second) > lag(e, least))
        return false;
    acked->least = least;
    acked->holder = holder;
    acked->second = second;
    if (is_report_wanted(e))
        engine_report_acknowledged(e);
    return true;
}

bool engine_on_ack(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_acked *acked = &e->port[port].acked;
    uint16_t count =
        length == 1 ? (uint16_t)(acked->least + 1) : ((const struct msg_number *)message)->value;

    return take_count(e, port, count, NO_RANK, count);
}

bool engine_on_acked(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_acked *acked = message;

    (void)length;
    /* A box whose nodes have all gone holds nobody back, and may be far behind. */
    return e->port[port].nodes == 0 ||
           take_count(e, port, acked->least, acked->holder, acked->second);
}

bool engine_on_watch(struct engine *e, unsigned port, const void *message, unsigned length)
{
    if (engine_pass_up(e, message, length))
        return true;
    e->acked = slowest(e);
    e->watched_until = (uint16_t)e->signals;
    e->watched = lag(e, e->acked.least) > 0;
    engine_send(e, port_bit(port), &e->acked, sizeof e->acked);
    return true;
}
