/*
 * The box's state machine, as its ports see it.
 *
 * A port is a reliable, in-order carrier of messages of 1 to ENGINE_MESSAGE_MAX bytes. The engine
 * accepts every message at once and queues what it has to say, so no call here ever waits. Calls
 * must not overlap: make them all from the main loop.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "state.h"

/* `uplink` is the port that leads to the parent box, or ENGINE_NO_PORT on the root. */
void engine_init(struct engine *e, unsigned uplink);

/* The far end has appeared, or has started afresh. On a port that is up, it goes down first. */
void engine_port_up(struct engine *e, unsigned port);

/* The far end is unplugged, reset or beyond repair. Its queue is dropped. */
void engine_port_down(struct engine *e, unsigned port);

/* One message has arrived. Any bytes are safe: nonsense evicts that port from the job. */
void engine_receive(struct engine *e, unsigned port, const uint8_t *message, unsigned length);

/* Time has passed; call it at least every 100 ms. It notices hosts whose heartbeat stopped. */
void engine_tick(struct engine *e, unsigned elapsed_ms);

/* Bit p is set while port p has a message to send. Look after each of the calls above. */
static inline uint32_t engine_pending(const struct engine *e)
{
    return e->pending;
}

/*
 * The oldest message of a pending port: byte 0 is its length and the message follows. Copy it and
 * pop it before any other call, since the engine may still rewrite what is queued.
 */
static inline const uint8_t *engine_peek(const struct engine *e, unsigned port)
{
    return &e->queue[port][e->port[port].head];
}

static inline void engine_pop(struct engine *e, unsigned port)
{
    struct engine_port *p = &e->port[port];
    unsigned head = p->head + 1U + e->queue[port][p->head];

    if (head == p->tail) {
        head = 0;
        p->tail = 0;
        e->pending &= (uint8_t) ~(1U << port);
    } else if (e->queue[port][head] == 0) {
        head = 0;
    }
    p->head = (uint16_t)head;
}

/*
 * The wire barrier: a barrier of the whole job that the board completes without the engine.
 *
 * A board that has one sets the ports that can take part, before any comes up. The engine arms it
 * when every node of the job is reached through such ports, and disarms it to sort out a mismatch
 * or a departure. The board's duties:
 *
 *  - When engine_wire_ports differs from what the hardware has, apply it before sending any queued
 *    message. Arming finds every node, and every child box, idle and reset. Disarming must leave a
 *    release that has already been given readable, and must pass on one that the parent has given.
 *    The uplink is never in the mask: a box that has one forwards the barrier whenever it is armed.
 *  - Call engine_wire_waiting, with a fresh sample, whenever the set of ports that have arrived and
 *    are not yet released differs from the last one given. It may lag by milliseconds, and may skip
 *    short waits, but not before a WHO. A port that went down after it arrived keeps its bit.
 *  - After disarming, call engine_wire_stopped with the last such sample.
 *  - On the root, report each release with engine_wire_released: at the latest when disarming, and
 *    before passing in a RELEASES.
 */
void engine_wire_capable(struct engine *e, uint32_t ports);
void engine_wire_waiting(struct engine *e, uint32_t ports);
void engine_wire_stopped(struct engine *e, uint32_t waiting);

static inline void engine_wire_released(struct engine *e, uint32_t count)
{
    e->wire_releases += count;
}

static inline uint32_t engine_wire_ports(const struct engine *e)
{
    return e->wire_ports;
}

/*
 * The job's ports, if the board may answer a whole round of any or all by itself: they all lead to
 * plain nodes of a healthy job, and no round has begun. Such a round leaves no trace. Otherwise 0.
 */
static inline uint32_t engine_express_ports(const struct engine *e)
{
    const struct engine_group *job = &e->group[JOB_HANDLE];
    bool flat = e->uplink == ENGINE_NO_PORT && !(e->boxes & e->in_job);

    return flat && !job->entry && !job->leaving ? job->awaited : 0;
}

/* Call it when the board has answered a round of an earlier call, at this place in `recent`. */
static inline void engine_express_recalled(struct engine *e, unsigned place)
{
    struct engine_group *job = &e->group[JOB_HANDLE];

    recent_promote(&e->recent, place, e->recent.at[place]);
    job->call = e->recent.at[0].call;
    job->plan = e->recent.at[0].plan;
    job->settled = 0;
}

/* What a port's LED shows. */
enum engine_light {
    ENGINE_LIGHT_ABSENT,  /* dark: nothing there */
    ENGINE_LIGHT_IDLE,    /* dark: connected, with no program */
    ENGINE_LIGHT_JOINING, /* red: waits for the job to start */
    ENGINE_LIGHT_RUNNING, /* green */
    ENGINE_LIGHT_WAITING, /* red: in a barrier or an aggregate function */
    ENGINE_LIGHT_ASLEEP,  /* orange: its host reports it stopped or asleep */
    ENGINE_LIGHT_FAULT,   /* it died or was evicted; shown until it next says hello */
};

enum engine_light engine_light(const struct engine *e, unsigned port);

/* The carrier counts `retries` and `faults` here; the engine counts the rest. */
static inline struct engine_counters *engine_counters(struct engine *e, unsigned port)
{
    return &e->port[port].counters;
}

/* Writes the status record of protocol.h, at most ENGINE_STATUS_MAX bytes; gives its size. */
unsigned engine_status(const struct engine *e, uint8_t *out);

#endif
