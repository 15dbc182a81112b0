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

/* The parts of engine_receive(), and what it does with nonsense or a queue that is full. */
bool engine_on_flag(struct engine *e, unsigned port, const uint8_t *message);
bool engine_on_call(struct engine *e, unsigned port, const uint8_t *message, unsigned length);
bool engine_on_cell(struct engine *e, unsigned port, const uint8_t *message, unsigned length);
bool engine_apply_rule(struct engine *e, unsigned port, const uint8_t *message, unsigned length);
void engine_evict(struct engine *e, unsigned port, bool for_nonsense);

static inline bool engine_dispatch(struct engine *e, unsigned port, const uint8_t *message,
                                   unsigned length)
{
    if (message[0] >= MSG_HELLO)
        return message[0] == MSG_CELL ? engine_on_cell(e, port, message, length)
                                      : engine_apply_rule(e, port, message, length);
    return length == ROUND_HEAD ? engine_on_flag(e, port, message)
                                : engine_on_call(e, port, message, length);
}

static inline void engine_take(struct engine *e, unsigned port, const uint8_t *message,
                               unsigned length)
{
    bool sound = engine_dispatch(e, port, message, length);
    if (!sound || e->overflowed)
        engine_evict(e, port, !sound);
}

/*
 * One message has arrived, of 1 to ENGINE_MESSAGE_MAX bytes. Any are safe: nonsense evicts that
 * port from the job. On the box it must lie as in a frame: two bytes past a multiple of four.
 */
static inline void engine_receive(struct engine *e, unsigned port, const uint8_t *message,
                                  unsigned length)
{
    e->port[port].counters.received++;
    engine_take(e, port, message, length);
}

/*
 * A board defines ENGINE_SENDS_AT_ONCE and this, to take an answer for ports whose queues are empty
 * before the engine returns. It may change the two bytes of its head. Gives the ports that it has
 * left.
 */
unsigned engine_send_at_once(unsigned ports, struct queued *message);

/* A heartbeat. From its first, a port that falls silent in a job has died. */
void engine_beat(struct engine *e, unsigned port, bool asleep);

/* Time has passed; call it at least every 100 ms. It notices hosts whose heartbeat stopped. */
void engine_tick(struct engine *e, unsigned elapsed_ms);

/* Bit p is set while port p has a message to send. Look after each of the calls above. */
static inline uint32_t engine_pending(const struct engine *e)
{
    return e->pending;
}

/* The oldest message of a pending port. Pop it before any other call, which may rewrite it. */
static inline const struct queued *engine_peek(const struct engine *e, unsigned port)
{
    return PINNED((const struct queued *)&e->queue[port][e->port[port].head]);
}

static inline void engine_pop(struct engine *e, unsigned port)
{
    struct engine_port *p = PINNED(&e->port[port]);
    const uint8_t *queue = PINNED(e->queue[port]);
    unsigned head = p->head + queued_size(queue[p->head]);

    if (head == p->tail) {
        head = 0;
        p->tail = 0;
        e->pending &= (uint8_t) ~(1U << port);
    } else if (queue[head] == 0) {
        head = 0;
    }
    p->head = head;
}

/*
 * The job's ports, if its next barrier would change nothing here, so that the board may release it
 * alone once they have all arrived. Otherwise 0.
 */
static inline uint32_t engine_barrier_ports(const struct engine *e)
{
    const struct engine_group *job = &e->group[JOB_HANDLE];

    return job->entry | job->leaving | job->fresh | e->pending ? 0 : job->awaited;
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
