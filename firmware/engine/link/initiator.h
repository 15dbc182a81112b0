/*
 * The node's end of a link, which a child box's uplink uses too. It clocks every transfer and
 * drives all recovery. No call waits for the box: the caller reads the wires and passes them in.
 */
#ifndef LINK_INITIATOR_H
#define LINK_INITIATOR_H

#include "signalling.h"

enum link_stage {
    LINK_READY,    /* it is our turn */
    LINK_AWAITING, /* we wrote a frame, and may write no other until we have read one */
    LINK_BROKEN,   /* a break is due */
    LINK_CLEARING, /* we wrote a break, and wait for the box to say that it is lost */
    LINK_SYNCING,
    LINK_FAILED,
};

enum link_failure {
    LINK_FINE,
    LINK_FAILED_ABSENT,
    LINK_FAILED_NOISE,
    LINK_FAILED_FORGOTTEN, /* the box was reset, or gave this port up */
    LINK_FAILED_VERSION,
    LINK_FAILED_BARRIER, /* the box's phase is not what it must be: noise has faked a release */
};

/* What the box's phase must be, by what this end has done in the barrier. */
enum link_pledge {
    LINK_ANY_PHASE,
    LINK_OUR_PHASE,    /* the barrier is armed, and we have not arrived */
    LINK_JUST_ARRIVED, /* and have not looked since */
    LINK_OTHER_PHASE,  /* the box had lost us before we arrived, so it cannot have released us */
};

/* It holds no pointer, so processes may share it. Counts are of messages, modulo 256. */
struct link_initiator {
    struct link_line line;
    uint32_t pace_ns; /* the gap that was asked for; errors widen line.gap_ns for a while */
    uint32_t session;
    uint32_t retries;
    uint32_t since_us; /* when the present wait was first watched */
    uint16_t looks;    /* how often it has been */
    uint16_t good_frames;
    uint8_t stage, failure, box_version;
    uint8_t attempts; /* recoveries since the last good frame */
    uint8_t seen;     /* the downward wires, as far as we know */
    uint8_t sent, received, taken, reported;
    uint8_t pledge;
    bool open;
    bool loaded, written; /* the outbox is full; and has gone out since the last SYNC */
    bool poll_due;
    bool phase_told; /* set when a frame has given box_phase, under its CRC */
    bool box_phase;  /* RELEASE, when last it was beyond doubt */
    uint8_t outbox[LINK_SLOT_BYTES];
    uint8_t inbox[LINK_SLOTS][LINK_SLOT_BYTES];
};

/* Begins a session, whose number should differ from those of other nodes. */
void link_initiator_start(struct link_initiator *n, struct link_wires *wires, uint32_t session,
                          uint32_t pace_ns);

/* Acts on one reading of the downward wires: takes a frame on offer, and writes what is due. */
void link_initiator_observe(struct link_initiator *n, struct link_wires *wires, unsigned lines);

/* Writes what is due, if it is our turn. */
void link_initiator_speak(struct link_initiator *n, struct link_wires *wires);

/* True if the box owes us nothing. While it is not, watch the link every LINK_WATCH_US or sooner.
 */
static inline bool link_initiator_settled(const struct link_initiator *n)
{
    return n->stage == LINK_READY && !n->loaded && n->seen != 0 && !(n->seen & LINK_ATTN);
}

enum { LINK_WATCH_US = 200 };

/* Starts recovery when the box has been silent for too long. Call it just after a reading. */
void link_initiator_watch(struct link_initiator *n, struct link_wires *wires, uint32_t now_us);

/* Makes no assumption about what the wires or the box's port were left doing. */
void link_initiator_recover(struct link_initiator *n);

/* Fills the outbox, which must not be `loaded`. An empty message says that the wires are parked. */
void link_initiator_load(struct link_initiator *n, const uint8_t *bytes, unsigned length);

/* Gives the next message, or NULL. It is valid until the next call that takes `wires`. */
const uint8_t *link_initiator_take(struct link_initiator *n);

/* Writes a SYNC without waiting for our turn or for an answer. */
void link_initiator_announce(struct link_initiator *n, struct link_wires *wires,
                             enum link_intent intent);

/* True once the box's phase has caught up with ARRIVE. */
static inline bool link_initiator_released(const struct link_initiator *n)
{
    return n->box_phase == !!(n->line.levels & LINK_ARRIVE);
}

#endif
