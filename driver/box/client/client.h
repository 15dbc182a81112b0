/* The protocol client's state, and what its files ask of each other. All of it needs the lock. */
#ifndef DRIVER_BOX_CLIENT_CLIENT_H
#define DRIVER_BOX_CLIENT_CLIENT_H

#include "client_api.h"
#include "driver/box/ports/emu/host_costs.h"
#include "driver/box_group.h"
#include "driver/os/inline.h"
#include "engine/fragments.h"
#include "engine/state.h"

#include <pthread.h>
#include <stdatomic.h>

/* A fold that stands in for one round of a call: see fallback.c. */
struct fallback {
    struct aggregate call; /* what the round was to do */
    struct aggregate_piece piece;
    int step;
    struct aggregate fold;
    uint64_t table[]; /* then room for a pointer to each part */
};

struct client_group {
    struct box_group base;
    uint16_t tag;
    uint8_t handle;
    bool ready, linear;
    uint8_t status; /* of the member that broke it */
    uint16_t failed_member;

    const struct operation *operation; /* in flight */
    int step;                          /* of an all-to-all that goes pair by pair */
    unsigned bytes_due;                /* what a table in flight may bring down */
    struct fallback *fallback;         /* NULL unless one is under way */
    struct round_error error; /* why the last operation failed; its reason is 0 if it did not */

    struct operation own; /* holds the call of a fast path that has to wait */
    struct descriptor call;
    struct plan plan;
    unsigned piece_max;
};

/* One-sided operations of one sort, which go to the box one at a time to keep their order. */
struct request_queue {
    struct operation *first; /* the rest follow through their scratch words */
    bool asked;              /* an answer is due */
    bool abandoned;          /* and its operation was cancelled */
};

/* The answers to a MEMBERSHIP or a WHO, as they come in. */
struct inquiry {
    const struct client_group *group; /* NULL if the answers are job ranks */
    uint8_t tag;
    int unanswered;
    int joined;
    uint16_t on_port[ENGINE_PORTS]; /* of the root */
    uint64_t missing[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)];
};

enum phase { PHASE_GREETING, PHASE_JOINING, PHASE_RUNNING, PHASE_FAILED };

struct departure {
    uint8_t status;
    uint64_t acknowledged;
};

struct client {
    struct box base;
    struct transport *transport;
    const struct box_group *meets_by_barrier; /* the job, if the transport has barrier() */
    atomic_uint next_ticket, serving; /* the lock, which is fair to a thread among pollers */
    atomic_bool shared;               /* several threads have used the client */
    pthread_mutex_t inquiring;        /* taken first, for as long as `inquiry` is in use */
    uint64_t events;                  /* counts whatever may end a wait */

    enum phase phase;
    uint32_t nonce;
    uint16_t wanted_rank;
    uint8_t held_up; /* the reason in the last WAIT */
    struct fault failure;

    struct client_group job; /* the others are on base.groups */
    struct client_group *by_handle[NO_HANDLE + 1];
    uint16_t last_tag;
    unsigned bytes_due; /* in all groups */

    struct request_queue cells, signals;
    struct msg_signal own_signal; /* the one that was asked last */
    uint64_t signal_count, acknowledged;
    uint64_t others_acknowledged;
    papers_signal_t signal[PROTOCOL_SIGNAL_WINDOW];

    int gone;
    struct departure *departure; /* by job rank */
    struct inquiry inquiry;
    struct assembly assembly;
};

static inline struct client *client_of(const struct client_group *group)
{
    return (struct client *)group->base.box;
}

static inline int client_job_rank(const struct client_group *group, int member)
{
    return group ? box_group_job_rank(&group->base, member) : member;
}

static inline void client_set_due(struct client_group *g, unsigned bytes)
{
    client_of(g)->bytes_due += bytes - g->bytes_due;
    g->bytes_due = bytes;
}

static inline int member_status_code(unsigned status)
{
    return status == MEMBER_ALIVE ? 0 : status == MEMBER_LEFT ? PAPERS_ELEFT : PAPERS_EDEAD;
}

/* Each of these takes a message from the box, and gives false if it makes no sense. */
typedef bool client_handler(struct client *c, const void *message, size_t length);

/* ---- client.c ---- */

void client_await_ticket(struct client *c, unsigned ticket);

INLINE void client_lock(struct client *c)
{
    unsigned ticket = atomic_fetch_add_explicit(&c->next_ticket, 1, memory_order_relaxed);

    if (UNLIKELY(atomic_load_explicit(&c->serving, memory_order_acquire) != ticket))
        client_await_ticket(c, ticket);
}

INLINE void client_unlock(struct client *c)
{
    atomic_store_explicit(&c->serving, atomic_load_explicit(&c->serving, memory_order_relaxed) + 1,
                          memory_order_release);
}

/* Ends the connection. Only the first failure is kept. */
void client_fail(struct client *c, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Gives a transport call's result, having ended the connection if that is a failure. */
int client_checked(struct client *c, int result);

/* `answer_length` is as in transport.h. */
void client_ask(struct client *c, const void *message, size_t length, size_t answer_length);

static inline void client_send(struct client *c, const void *message, size_t length)
{
    client_ask(c, message, length, 0);
}

static inline void client_charge(struct client *c, unsigned instructions)
{
    if (c->transport->ops->charge)
        c->transport->ops->charge(c->transport, instructions);
}

/* It spins with the lock held, but only for as long as no other thread has ever wanted that. */
INLINE bool client_may_spin(const struct client *c)
{
    return !atomic_load_explicit(&c->shared, memory_order_relaxed);
}

/* Whether a fast path may send the group's next round, and spin for its end. */
INLINE bool client_is_steady(const struct client *c, const struct client_group *g)
{
    return LIKELY(c->phase == PHASE_RUNNING) && LIKELY(g->status == MEMBER_ALIVE) &&
           LIKELY(client_may_spin(c));
}

/*
 * Carries on with a call that a fast path has entered, and gives the lock up. `length` is what the
 * transport last gave, with the message if there is one.
 */
int client_carry_on(struct client_group *g, const struct aggregate *call, const uint8_t *message,
                    int length);

/* Handles one message; false if there was none. With `spin`, it polls for some microseconds. */
bool client_take(struct client *c, bool spin);

/* Gives the lock up, and waits for the box a little. */
void client_pause(struct client *c, int64_t limit);

/* ---- session.c ---- */

client_handler client_on_welcome, client_on_reset, client_on_wait, client_on_refuse,
    client_on_start;
client_handler client_on_gone;

/* ---- subgroups.c ---- */

client_handler client_on_opened, client_on_ready, client_on_linear, client_on_broken;
void client_check_openings(struct client *c);
void client_make_ready(struct client_group *g);

/* The result of the group's latest collective operation, or PAPERS_PENDING. */
int client_outcome(const struct client_group *g);

/* ---- rounds.c ---- */

client_handler client_on_round;
void client_start_aggregate(struct client_group *g);
fast_path_fn client_one_round;

/* Notes the call as in flight, with its first piece sent. */
void client_adopt(struct client_group *g, const struct aggregate *call);

/* ---- fallback.c ---- */

/* NULL if there is no memory. */
struct fallback *fallback_new(const struct aggregate *call, const struct aggregate_piece *piece);

/* After the fold: stores the round's result, and frees the fallback. */
void fallback_finish(struct fallback *fallback);

/* ---- one_sided.c ---- */

client_handler client_on_value, client_on_signal, client_on_sent, client_on_busy, client_on_acked;
void client_start_one_sided(struct client *c, struct operation *operation);
int client_one_sided_outcome(struct client *c, struct operation *operation);

/* The full count that ends in these 16 bits and is no greater than the number of signals. */
static inline uint64_t client_widen(const struct client *c, uint16_t count)
{
    return c->signal_count - (uint16_t)(c->signal_count - count);
}

/* ---- missing.c ---- */

client_handler client_on_membership, client_on_presence;

#endif
