/* What a cable's broker and ranks share, and each one's handle on it. */
#ifndef DRIVER_BOX_BROKER_CABLE_STATE_H
#define DRIVER_BOX_BROKER_CABLE_STATE_H

#include "cable.h"
#include "driver/box/link/link.h"
#include "driver/os/clock.h"
#include "local_switch.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Change it with anything in this file or in the engine's state. */
#define CABLE_FORMAT 4

/* How long a wait polls before it sleeps: about one round trip over USB. */
#define CABLE_POLL_TIME (250 * MICROSECOND)

#define BROKER_KILLED "the cable's broker was killed"

enum {
    BROKER = SLOTS, /* the lock's holders are numbered by slot, and it comes last */
    HOLDERS,
    SET_ASIDE_MAX = 128,
    REVOKED = INT16_MIN, /* a passing failure: the broker has taken the lock away */
};

_Static_assert((int)CABLE_RANKS_MAX == SLOTS, "each rank has a slot");

/* What is about to go on the cable. If the lock is revoked, the broker does it again. */
enum pending_write { PENDING_NONE, PENDING_SEND, PENDING_PARK, PENDING_ARRIVE };

/* The cable's whole state, but for the switch that it names. The holder works on a copy. */
struct cable_state {
    uint64_t serial;
    int failure;       /* a PAPERS_E code, once the cable is of no more use */
    uint8_t failed_by; /* whose workspace has the cause */
    bool switch_lost;

    bool switched;     /* otherwise the one rank's messages go straight to the link */
    bool started;      /* that rank has heard that its job is running */
    uint16_t to_reset; /* slots that must say hello again, to the switch */
    uint16_t revoked;  /* slots that lost the lock, and may still make one stray write */

    bool armed;     /* as the cable has it */
    bool forwarded; /* the ranks' arrival has gone on to the cable */
    bool mid_message, mid_status;
    uint8_t set_aside_count, set_aside_taken;
    uint8_t delivered; /* the link's `taken`, less a message that is still in hand */

    uint8_t sw, spare; /* the spare is one step behind, and takes the next */
    struct switch_flags flags;
    struct switch_step last_step;

    uint8_t pending;
    struct switch_message outgoing;
    struct link_state link;
};

/* Its owner writes only here and in the spare switch, so a rank that has lost its lock harms
 * nobody.
 */
struct workspace {
    _Alignas(64) struct cable_state state[2];
    char error[160];
    _Alignas(64) atomic_uint progress;
    atomic_bool barred; /* from the wires; the broker sets it */
};

struct cable_segment {
    pid_t broker;
    atomic_uint lock; /* a futex: who has the lock, and which state is current */

    _Alignas(64) atomic_uint wakeups; /* a futex, counted up whenever a slot has input */
    atomic_uint sleepers;             /* a bit for each slot that sleeps on it */
    atomic_uint waiting;              /* a bit for each slot that is in a wait */
    atomic_uint watcher;              /* a number for the wait that is watching the wires, or 0 */
    atomic_bool broker_wanted;        /* the switch has a message for it to carry */
    atomic_bool broker_polls;         /* and so needs no nudge */

    struct workspace workspace[HOLDERS];
    struct switch_message
        set_aside[SET_ASIDE_MAX];      /* what the broker read for a rank that is alone */
    struct local_switch sw[2 + SLOTS]; /* a revoked rank keeps the spare that it had */
};

/* One process's handle on a cable. */
struct cable {
    struct papers_pins guarded; /* the link's pins: those below, with the lock given up in a wait */
    struct papers_pins *pins;
    struct transport *uplink; /* NULL in a rank whose broker carries the messages */
    struct cable_segment *segment;
    struct workspace *workspace;
    unsigned number;
    int broker; /* a rank's socket to it */
    bool spin;

    struct cable_state state;
    bool has_lock, may_let_go;
    bool took_effect;        /* what the rank asked for stands, even if it is revoked now */
    bool wakes;              /* sleepers are to be woken when the lock is released */
    uint8_t committed_taken; /* the link's `taken` in the current state */

    struct assembly *status; /* where the broker wants the box's status; NULL once it has come */
};

/* A rank's first words to the broker, and the answer, which brings descriptors with it. */
struct broker_request {
    uint32_t format, segment_bytes;
    bool only_status, spin;
    char job[JOB_NAME_MAX + 1];
};

struct broker_reply {
    int32_t status, slot;
    char error[sizeof(((struct fault *)0)->message)];
    struct pins_ticket ticket;
    uint8_t record[ENGINE_STATUS_MAX];
};

enum { REPLY_FDS = 3 }; /* the segment, then the ticket's */

/* ---- cable_lock.c: the lock, which its holder may lose at any time ---- */

void futex_wait(atomic_uint *word, unsigned seen, int64_t limit);

int cable_map(struct cable *cable, int segment_fd, unsigned number);

/* In the broker, on a new segment: takes the lock first. */
void lock_first(struct cable *cable);

/* In the broker: no rank takes the lock again until the broker has had it. */
void lock_reserve(struct cable *cable);

/* False if the lock has not come within `limit` nanoseconds. */
bool lock_take(struct cable *cable, int64_t limit);

/* The same with no limit, in a rank. If the broker has gone or is stopped, the cable fails. */
void lock_take_at_last(struct cable *cable);

/* Who has the lock, or -1. */
int lock_holder(const struct cable_segment *s);

/* Takes the lock from `holder`, as of its last commit. False if it no longer has it. */
bool lock_seize(struct cable *cable, int holder);

/* Makes the private state current. Gives 0 or REVOKED, which is then the state's failure. */
int lock_commit(struct cable *cable);

/* Commits, and gives the lock up. False if it had been lost. */
bool lock_release(struct cable *cable);

/* Moves the switch by one step, and commits. Gives 0 or the failure. */
int cable_step(struct cable *cable, const struct switch_step *step, struct switch_message *given);

/* The cable is of no more use. Only the first failure is kept, and that is the result. */
int cable_fail(struct cable *cable, int code, const char *error);

static inline const char *cable_error(const struct cable *cable)
{
    return cable->segment->workspace[cable->state.failed_by].error;
}

/* Tells the broker that the lock is not stuck. */
static inline void lock_progress(struct cable *cable)
{
    atomic_uint *progress = &cable->workspace->progress;
    atomic_store_explicit(progress, atomic_load_explicit(progress, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* Says that this process is about to block on something other than the cable. */
static inline void cable_idle(struct cable *cable)
{
    if (cable->pins)
        cable->pins->ops->idle(cable->pins);
}

/* ---- shared_pins.c: the link, on pins that are shared ---- */

/* Puts the link on `pins`, which the cable then owns; or with NULL, afresh on those that it has. */
int shared_pins_attach(struct cable *cable, struct papers_pins *pins);
void shared_pins_close(struct cable *cable);

/* ---- relay.c: work under the lock. A call that gives a result gives the failure, if any. ---- */

int cable_checked(struct cable *cable, int result); /* of a call on the uplink */
int cable_send(struct cable *cable, const uint8_t *message, size_t length);
int cable_beat(struct cable *cable, bool asleep);
int cable_arm(struct cable *cable, bool armed);
int cable_arrive(struct cable *cable);

/* Gives the length. The message is in hand, and would be read again, until cable_deliver(). */
int cable_receive(struct cable *cable, struct switch_message *msg);

static inline void cable_deliver(struct cable *cable)
{
    cable->state.delivered = cable->state.link.node.taken;
}

/* Passes one message from the box to the switch, or sets it aside. 1 if there was one. */
int cable_listen(struct cable *cable);

/* Waits on the cable. If that is a link, others may have it meanwhile. */
int cable_wait(struct cable *cable, int64_t limit);

/* Carries the switch's messages to the box; and with `listen`, the box's to it. 1 if any moved. */
int cable_pump(struct cable *cable, bool listen);

/* In the broker, after lock_seize(): finishes what the holder left undone. */
void cable_recover(struct cable *cable);

/* The revoked rank on this slot will make no more stray writes. Puts the wires right. */
void cable_readmit(struct cable *cable, unsigned slot);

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
