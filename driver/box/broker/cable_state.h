/* What a cable's broker and ranks share, and each one's handle on it. */
#ifndef DRIVER_BOX_BROKER_CABLE_STATE_H
#define DRIVER_BOX_BROKER_CABLE_STATE_H

#include "cable.h"
#include "driver/box/link/link.h"
#include "driver/os/clock.h"
#include "driver/os/inline.h"
#include "local_switch.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Change it with anything in this file or in the engine's state. */
#define CABLE_FORMAT 6

/* How long a wait polls before it sleeps: about one round trip over USB. */
#define CABLE_POLL_TIME (250 * MICROSECOND)

#define BROKER_KILLED "the cable's broker was killed"

enum {
    BROKER = SLOTS, /* the lock's holders are numbered by slot, and it comes last */
    HOLDERS,
    REVOKED = INT16_MIN, /* a passing failure: the broker has taken the lock away */
};

_Static_assert((int)CABLE_RANKS_MAX == SLOTS, "each rank has a slot");

/* The cable's whole state, but for the switch that it names. */
struct cable_state {
    struct link_initiator link;
    uint64_t serial;
    int failure;       /* a PAPERS_E code, once the cable is of no more use */
    uint8_t failed_by; /* whose workspace has the cause */
    bool switch_lost;

    bool switched;     /* otherwise the one rank's messages go straight to the link */
    bool started;      /* that rank has heard that its job is running */
    uint16_t to_reset; /* slots that must say hello again, to the switch */
    uint16_t revoked; /* slots that lost the lock, and may still write to the spare that they had */

    uint8_t sw, spare; /* the spare is one step behind, and takes the next */
    struct switch_flags flags;
    struct switch_step last_step;

    uint8_t clock_tag; /* so that no rank takes an answer that came too late for another */
    uint32_t readings;
    struct clock_reading reading; /* the latest */
};

/* With a switch, its owner writes only here and in the spare, so losing the lock harms nobody. */
struct workspace {
    _Alignas(64) struct cable_state state[2];
    char error[TRANSPORT_ERROR_MAX];
    _Alignas(64) atomic_uint progress;
};

struct cable_segment {
    atomic_uint lock; /* a futex: who has the lock, and which state is current */
    atomic_uint user; /* who had the port last */
    pid_t broker;
    struct cable_state alone; /* current, and changed in place, until there is a switch */

    /* What a wait needs to know without the lock. */
    _Alignas(64) atomic_uint inbound; /* a bit for each slot that has something to take */
    atomic_uint slots;                /* a bit for each that is taken */
    atomic_uint seen;                 /* the link's */

    atomic_uint wakeups;       /* a futex, counted up whenever a slot has input */
    atomic_uint sleepers;      /* a bit for each slot that sleeps on it */
    atomic_uint waiting;       /* a bit for each slot that is in a wait */
    atomic_uint watcher;       /* a number for the wait that is watching the pins, or 0 */
    atomic_bool broker_wanted; /* there is a message for it to carry, or a clock to read */
    atomic_bool broker_polls;  /* and so needs no nudge */
    atomic_bool clock_wanted;

    struct workspace workspace[HOLDERS];
    struct local_switch sw[2 + SLOTS]; /* a revoked rank keeps the spare that it had */
};

/* One process's handle on a cable. */
struct cable {
    struct cable_segment *segment;
    struct link_port *port; /* a rank that does not drive it has none, or one that tells the time */
    unsigned number;
    bool drives;
    bool spin;
    int broker; /* a rank's socket to it */

    struct cable_state *state; /* under the lock: the segment's `alone`, or `draft` */
    bool has_lock;
    bool wakes; /* sleepers are to be woken when the lock is released */
    struct cable_state draft;
};

/* A rank's first words to the broker, and the answer, which brings descriptors with it. */
struct broker_request {
    uint32_t format, segment_bytes;
    bool only_status, spin, packets;
    char job[JOB_NAME_MAX + 1];
};

struct broker_reply {
    int32_t status, slot;
    char error[sizeof(((struct fault *)0)->message)];
    struct port_ticket ticket;
    uint8_t record[ENGINE_STATUS_MAX];
};

enum { REPLY_FDS = 3 }; /* the segment, then the ticket's */

/* ---- cable_lock.c: the lock, which its holder may lose at any time ---- */

void futex_wait(atomic_uint *word, unsigned seen, int64_t limit);

int cable_map(struct cable *cable, int segment_fd, unsigned number);

/* In the broker: no rank takes the lock again until the broker has had it. */
void lock_reserve(struct cable *cable);

/* Call it before using the port, which may remember how it left the controller. */
void cable_resume(struct cable *cable);

/* Takes the lock, only if it is free and there is no switch. */
INLINE bool lock_take_alone(struct cable *cable)
{
    struct cable_segment *s = cable->segment;

    if (!atomic_compare_exchange_strong_explicit(&s->lock, &(unsigned){0}, cable->number + 1,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;
    if (UNLIKELY(atomic_load_explicit(&s->user, memory_order_relaxed) != cable->number))
        cable_resume(cable);
    return true;
}

/* Gives it up again, unless somebody waits for it. */
INLINE bool lock_release_alone(struct cable *cable)
{
    return atomic_compare_exchange_strong_explicit(&cable->segment->lock,
                                                   &(unsigned){cable->number + 1}, 0,
                                                   memory_order_release, memory_order_relaxed);
}

/* False if the lock has not come within `limit` nanoseconds. */
bool lock_take(struct cable *cable, int64_t limit);

/* The same with no limit, in a rank. If the broker has gone or is stopped, the cable fails. */
void lock_take_at_last(struct cable *cable);

/* The current state, which without the lock may be changing. */
const struct cable_state *lock_peek(const struct cable *cable);

/* Who has the lock, or -1. */
int lock_holder(const struct cable_segment *s);

/* Takes the lock from `holder`, as of its last commit. False if it no longer has it. */
bool lock_seize(struct cable *cable, int holder);

/* Makes the draft current. Gives 0 or REVOKED, which is then the draft's failure. */
int lock_commit(struct cable *cable);

/* Commits, and gives the lock up. False if it had been lost. */
bool lock_release(struct cable *cable);

/* Tells the broker that the lock is not stuck. */
static inline void lock_progress(struct cable *cable)
{
    atomic_uint *progress = &cable->segment->workspace[cable->number].progress;
    atomic_store_explicit(progress, atomic_load_explicit(progress, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* Says that this process is about to block on something other than the cable. */
static inline void cable_idle(struct cable *cable)
{
    if (cable->port && cable->port->idle)
        cable->port->idle(cable->port);
}

/* ---- relay.c: work under the lock. A call that gives a result gives the failure, if any. ---- */

/* The cable is of no more use. Only the first failure is kept. */
int cable_fail(struct cable *cable, int code, const char *error);

static inline const char *cable_error(const struct cable *cable)
{
    return cable->segment->workspace[cable->state->failed_by].error;
}

/* Call it after the link has been used. */
int cable_check_link(struct cable *cable);

/* Moves the switch by one step, and commits. */
int cable_step(struct cable *cable, const struct switch_step *step, struct switch_message *given);

/* Carries the switch's messages to the box; and with `listen`, the box's to it. 1 if any moved. */
int cable_pump(struct cable *cable, bool listen);

/* Counts up the state's `readings`, if the box answers. */
int cable_read_clock(struct cable *cable);

/* ---- broker_socket.c: the broker's socket ---- */

/* Connects to the cable's broker, starting one if need be. Gives the socket, or a fault. */
int broker_connect(const struct carrier *carrier, const char *arguments,
                   const struct broker_request *request, struct broker_reply *reply,
                   int *segment_fd);

/* The broker never writes after its answer, so a socket that can be read has lost it. */
bool broker_has_gone(int socket);

/* Hangs up, and waits until the broker has dealt with that. */
void broker_disconnect(int socket);

/* In the broker. Gives a connection from this same user, or -1. */
int broker_accept(int listener, struct broker_request *request, pid_t *pid);
bool broker_reply(int socket, const struct broker_reply *reply, int segment_fd);

/* What a library and the broker that it starts must agree on. */
const char *broker_format(void);

/* ---- broker.c, which is only in papers-broker ---- */

_Noreturn void broker_serve(const struct carrier *carrier, const char *arguments);

#endif
