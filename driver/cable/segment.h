/* What a cable's keeper and ranks share, and each one's hold on it. */
#ifndef DRIVER_CABLE_SEGMENT_H
#define DRIVER_CABLE_SEGMENT_H

#include "cable.h"
#include "driver/clock.h"
#include "driver/link/link.h"
#include "hub.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Change it with anything in this file or in the engine's state. */
#define CABLE_FORMAT 2

/* How long a wait polls before it sleeps: about one round trip over USB. */
#define CABLE_POLL_TIME (250 * MICROSECOND)

#define KEEPER_KILLED "the process that keeps the cable was killed"

enum {
    KEEPER = HUB_SEATS, /* those who take turns are numbered by seat, and it comes last */
    HOLDERS,
    SET_ASIDE_MAX = 128,
    OUSTED = INT16_MIN, /* a failure of one turn only: the keeper has taken it away */
};

_Static_assert((int)CABLE_RANKS_MAX == HUB_SEATS, "each rank has a seat");

/* What is about to go on the cable. If the turn is cut short, the keeper does it again. */
enum errand { ERRAND_NONE, ERRAND_SEND, ERRAND_PARK, ERRAND_ARRIVE };

/* The cable's whole state, but for the hub that it names. A turn works on a private copy. */
struct record {
    uint64_t serial;
    int failure;       /* a PAPERS_E code, once the cable is of no more use */
    uint8_t failed_by; /* whose desk has the cause */
    bool hub_lost;

    bool through_hub;  /* otherwise the one rank's messages go straight to the link */
    bool started;      /* that rank has heard that its job is running */
    uint16_t to_greet; /* seats that must say hello again, to the hub */
    uint16_t ousted;   /* seats that lost a turn, and may still make one stray write */

    bool armed;     /* as the cable has it */
    bool forwarded; /* the ranks' arrival has gone on to the cable */
    bool mid_message, mid_status;
    uint8_t set_aside_count, set_aside_taken;
    uint8_t delivered; /* the link's `taken`, less a message that is still in hand */

    uint8_t hub, spare; /* the spare is one step behind, and takes the next */
    struct hub_news news;
    struct hub_step last_step;

    uint8_t errand;
    struct letter outgoing;
    struct link_state link;
};

/* Its owner writes only here and in the spare hub, so a rank that has lost its turn harms nobody.
 */
struct desk {
    _Alignas(64) struct record record[2];
    char error[160];
    _Alignas(64) atomic_uint progress;
    atomic_bool barred; /* from the wires; the keeper sets it */
};

struct segment {
    atomic_uint turn; /* a futex: who has the turn, and which record is current */

    _Alignas(64) atomic_uint bell; /* a futex, rung whenever a seat has news */
    atomic_uint sleepers;          /* a bit for each seat on the bell */
    atomic_uint waiting;           /* a bit for each seat that is in a wait */
    atomic_uint watcher;           /* a number for the wait that is watching the wires, or 0 */
    atomic_bool keeper_wanted;     /* the hub has a message for it to carry */
    atomic_bool keeper_polls;      /* and so needs no nudge */

    struct desk desk[HOLDERS];
    struct letter set_aside[SET_ASIDE_MAX]; /* what the keeper read for a rank that is alone */
    struct hub hub[2 + HUB_SEATS];          /* an ousted rank keeps the spare that it had */
};

/* One process's hold on a cable. */
struct hold {
    struct papers_pins shim; /* the link's pins: those below, with the turn given up in a wait */
    struct papers_pins *pins;
    struct transport *uplink; /* NULL in a rank whose keeper carries the messages */
    struct segment *segment;
    struct desk *desk;
    unsigned number;
    int keeper; /* a rank's socket to it */
    bool spin;

    struct record record;
    bool has_turn, may_let_go;
    bool took_effect;        /* what the rank asked for stands, even if it is ousted now */
    bool rings;              /* the bell is due at the end of the turn */
    uint8_t committed_taken; /* the link's `taken` in the current record */

    struct assembly *status; /* where the keeper wants the box's status; NULL once it has come */
};

/* A rank's first words to the keeper, and the answer, which brings descriptors with it. */
struct petition {
    uint32_t format, segment_bytes;
    bool only_status, spin;
    char job[JOB_NAME_MAX + 1];
};

struct grant {
    int32_t status, seat;
    char error[sizeof(((struct fault *)0)->message)];
    struct pins_ticket ticket;
    uint8_t record[ENGINE_STATUS_MAX];
};

enum { GRANT_FDS = 3 }; /* the segment, then the ticket's */

/* ---- turn.c: taking turns, any of which may be cut short ---- */

void futex_wait(atomic_uint *word, unsigned seen, int64_t limit);

int turn_map(struct hold *hold, int segment_fd, unsigned number);

/* In the keeper, on a new segment: takes the first turn. */
void turn_first(struct hold *hold);

/* False if the turn has not come within `limit` nanoseconds. */
bool turn_take(struct hold *hold, int64_t limit);

/* The same with no limit, in a rank. If the keeper has gone, the cable fails. */
void turn_take_at_last(struct hold *hold);

/* Who has the turn, or -1. */
int turn_holder(const struct segment *s);

/* Takes the turn from `holder`, as of its last commit. False if it no longer has it. */
bool turn_seize(struct hold *hold, int holder);

/* Makes the private record current. Gives 0 or OUSTED, which is then the record's failure. */
int turn_commit(struct hold *hold);

/* Commits, and gives the turn up. False if it had been lost. */
bool turn_end(struct hold *hold);

/* Moves the hub by one step, and commits. Gives 0 or the failure. */
int turn_step(struct hold *hold, const struct hub_step *step, struct letter *given);

/* The cable is of no more use. Only the first failure is kept, and that is the result. */
int turn_fail(struct hold *hold, int code, const char *error);

static inline const char *turn_error(const struct hold *hold)
{
    return hold->segment->desk[hold->record.failed_by].error;
}

/* Tells the keeper that the turn is not stuck. */
static inline void turn_progress(struct hold *hold)
{
    atomic_uint *progress = &hold->desk->progress;
    atomic_store_explicit(progress, atomic_load_explicit(progress, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* Says that this process is about to block on something other than the cable. */
static inline void turn_idle(struct hold *hold)
{
    if (hold->pins)
        hold->pins->ops->idle(hold->pins);
}

/* ---- lines.c: the link, on pins that are shared ---- */

/* Puts the link on `pins`, which the hold then owns; or with NULL, afresh on those that it has. */
int lines_attach(struct hold *hold, struct papers_pins *pins);
void lines_close(struct hold *hold);

/* ---- hold.c: the work of a turn. A call that gives a result gives the failure, if any. ---- */

int hold_checked(struct hold *hold, int result); /* of a call on the uplink */
int hold_send(struct hold *hold, const uint8_t *message, size_t length);
int hold_beat(struct hold *hold, bool asleep);
int hold_arm(struct hold *hold, bool armed);
int hold_arrive(struct hold *hold);

/* Gives the length. The message is in hand, and would be read again, until hold_deliver(). */
int hold_receive(struct hold *hold, struct letter *letter);

static inline void hold_deliver(struct hold *hold)
{
    hold->record.delivered = hold->record.link.node.taken;
}

/* Passes one message from the box to the hub, or sets it aside. 1 if there was one. */
int hold_listen(struct hold *hold);

/* Waits on the cable. If that is a link, others may have it meanwhile. */
int hold_wait(struct hold *hold, int64_t limit);

/* Carries the hub's messages to the box; and with `listen`, the box's to it. 1 if any moved. */
int hold_pump(struct hold *hold, bool listen);

/* In the keeper, after turn_seize(): finishes what that turn left undone. */
void hold_finish_turn(struct hold *hold);

/* The ousted rank on this seat will make no more stray writes. Puts the wires right. */
void hold_pardon(struct hold *hold, unsigned seat);

/* ---- door.c: the keeper's socket ---- */

/* Connects to the cable's keeper, starting one if need be. Gives the socket, or a fault. */
int door_ask(const struct carrier *carrier, const char *arguments, const struct petition *petition,
             struct grant *grant, int *segment_fd);

/* The keeper never writes after its answer, so a socket that can be read has lost it. */
bool door_keeper_has_gone(int socket);

/* Hangs up, and waits until the keeper has dealt with that. */
void door_leave(int socket);

/* In the keeper. Gives a connection from this same user, or -1. */
int door_admit(int listener, struct petition *petition, pid_t *pid);
bool door_answer(int socket, const struct grant *grant, int segment_fd);

/* ---- keeper.c ---- */

/* Starts a keeper that serves `listener`. Gives 0 or a fault. */
int keeper_start(const struct carrier *carrier, const char *arguments, int listener);

#endif
