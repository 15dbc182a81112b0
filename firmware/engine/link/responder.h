/*
 * The box's end of a link: it checks the frames that come up, and composes those that go down. It
 * never starts anything, and knows nothing of pins or time.
 */
#ifndef LINK_RESPONDER_H
#define LINK_RESPONDER_H

#include "frame.h"

/* Every upward frame must be followed by a downward one, which gives the node its turn again. */
enum link_debt {
    LINK_OWES_NOTHING,
    LINK_OWES_ACK,
    LINK_OWES_STATUS,
    LINK_OWES_SYNC,
    LINK_OWES_LOST
};

enum link_shape { LINK_AS_FALSE, LINK_AS_TRUE, LINK_AS_LONG, LINK_AS_WORD, LINK_AS_PAIR };

/* A message is kept where its frame needs it, so that sending it copies nothing. */
struct link_slot {
    uint8_t shape;
    uint8_t size;
    _Alignas(4) uint8_t lead; /* the board's, to send ahead of the frame */
    uint8_t frame[LINK_FRAME_MAX + 3];
};

/*
 * All zeros is a port with no session. Counts are of messages, and only their low bytes go on the
 * wires. The fields are words because the Cortex-M0+ reaches those in fewer instructions.
 */
struct link_responder {
    uint32_t in_step; /* false from a bad frame to the next SYNC */
    uint32_t debt;
    uint32_t received;
    uint32_t acknowledged, sent, queued;
    uint32_t session;
    bool open;
    struct link_sync answer;
    struct link_slot window[LINK_SLOTS], spare;
};

enum link_event {
    LINK_GOT_MESSAGE,
    LINK_GOT_PARKED,
    LINK_GOT_POLL,
    /* After each of the rest, withdraw the frame on offer. */
    LINK_GOT_NONSENSE,
    LINK_GOT_OPEN,
    LINK_GOT_RESUME,
    LINK_GOT_CLOSE,
    LINK_GOT_TEST,
    LINK_GOT_STRANGER,
};

struct link_received {
    const uint8_t *bytes;
    unsigned length;
};

/* Takes a frame of link_up_size() bytes. A message is left inside it, for which it is altered. */
enum link_event link_responder_take(struct link_responder *r, uint8_t *frame, unsigned size,
                                    struct link_received *message);

/* Ends the session. The node is told when it next looks. */
void link_responder_drop(struct link_responder *r);

static inline bool link_responder_has_room(const struct link_responder *r)
{
    return r->in_step && r->queued - r->acknowledged < LINK_WINDOW;
}

/* Queues the message that is `first` and then `count` more bytes. */
void link_responder_queue(struct link_responder *r, unsigned first, const uint8_t *rest,
                          unsigned count);

static inline bool link_responder_has_frame(const struct link_responder *r)
{
    return r->debt != LINK_OWES_NOTHING || (r->sent != r->queued && r->in_step);
}

/* Gives the next frame, which tells the level of RELEASE as `phase`. */
struct link_slot *link_responder_compose(struct link_responder *r, bool phase);

/* The whole frame that answers a vote, once `received` messages have been accepted. */
static inline unsigned link_verdict_frame(bool verdict, unsigned received)
{
    if (received & 1)
        return verdict ? LINK_DOWN_TRUE_ODD : LINK_DOWN_FALSE_ODD;
    return verdict ? LINK_DOWN_TRUE_EVEN : LINK_DOWN_FALSE_EVEN;
}

/* The second byte of a long frame. */
static inline uint8_t link_long_info(unsigned length, unsigned received, bool phase)
{
    return (uint8_t)(length | (received & 1) * LINK_LONG_ODD | phase * LINK_LONG_PHASE);
}

static inline unsigned link_result_header(unsigned words, unsigned received)
{
    if (received & 1)
        return words == 1 ? LINK_DOWN_WORD_ODD : LINK_DOWN_PAIR_ODD;
    return words == 1 ? LINK_DOWN_WORD_EVEN : LINK_DOWN_PAIR_EVEN;
}

#endif
