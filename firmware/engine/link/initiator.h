/*
 * The end of a link that makes the clock: a host, or a child box's uplink. It finds the rates and
 * keeps all the timeouts. No call waits for the box, beyond the time that it is given to spin.
 * The state holds no pointer, so processes can share it.
 */
#ifndef ENGINE_LINK_INITIATOR_H
#define ENGINE_LINK_INITIATOR_H

#include "window.h"

enum link_stage {
    LINK_OPENING,
    LINK_OPEN,
    /* From here on it has failed. */
    LINK_SILENT,
    LINK_GARBLED,
    LINK_RESET, /* the box has no session any more */
    LINK_OTHER_VERSION,
    LINK_PORT_FAILED,
};

enum { LINK_UP, LINK_DOWN };

struct link_rate {
    uint16_t period, best;  /* in nanoseconds; `best` is what the opening found */
    uint16_t errors, since; /* lately; and the count of messages at the last one */
};

struct link_initiator {
    struct link_window window;
    uint8_t stage, bare;
    uint8_t seen;     /* the pins, when there is nothing to read */
    uint8_t expected; /* the likely size of the next frame, so that one transfer reads it */
    bool arriving;    /* the newest message is the job's barrier, and is yet to go as a token */
    bool asked;       /* a RETRY has had no answer */
    bool resting;     /* after many errors, until the deadline */
    uint8_t failures; /* in a row */
    uint8_t echoes, box_version;
    uint16_t told;    /* the last acknowledgement that was sent */
    uint16_t arrived; /* the count of messages up to the latest barrier */
    struct link_rate rate[2];
    int error; /* the port's */
    uint32_t nonce, retries;
    uint32_t interval; /* from one RETRY to the next, in nanoseconds; 0 after any news */
    int64_t deadline;
};

static inline bool link_has_failed(const struct link_initiator *l)
{
    return l->stage > LINK_OPEN;
}

/* Starts a session, which link_receive() carries on. The periods will be at least `least_ns`. */
void link_open(struct link_initiator *l, struct link_port *port, uint32_t nonce, unsigned least_ns,
               bool bare);

void link_close(struct link_initiator *l, struct link_port *port);

static inline bool link_has_room(const struct link_initiator *l)
{
    return l->stage == LINK_OPEN && link_window_has_room(&l->window);
}

/* Given room, takes a message for the next link_transmit(). The answer's length may be 0. */
void link_queue(struct link_initiator *l, const void *message, unsigned length,
                unsigned answer_length);

void link_transmit(struct link_initiator *l, struct link_port *port);

/* Sends every unacknowledged message again, in frames. */
void link_repeat(struct link_initiator *l, struct link_port *port);

/*
 * Reads at most one frame, or asks again if it is time to. True if `frame` now holds the next
 * message, which nothing acknowledges before the next call. Without `takes` the box keeps its
 * messages, and only acknowledgements count.
 */
bool link_receive(struct link_initiator *l, struct link_port *port, int64_t spin_ns, bool takes,
                  struct frame *frame);

/* Queues and transmits the job's barrier, given room. True if its release comes within the spin. */
bool link_barrier(struct link_initiator *l, struct link_port *port);

/* ---- These change no state, so a broker may call them while another process has that. ---- */

int link_notify(const struct link_initiator *l, struct link_port *port, const void *notice,
                unsigned length);

/* Gives 1 if it is sound, 0 if not, or the port's error. */
int link_read_frame(const struct link_initiator *l, struct link_port *port, struct frame *frame);

/* Clocks out whatever transfer either of the box's state machines thinks that it is in. */
void link_flush(const struct link_initiator *l, struct link_port *port);

/* How long an answer may take, in nanoseconds. */
static inline uint32_t link_patience(const struct link_initiator *l, const struct link_port *port)
{
    return port->patience_ns + 1024U * (l->rate[LINK_UP].period + l->rate[LINK_DOWN].period);
}

/* For one that passes on another's messages: a result is mostly as long as a part. */
static inline unsigned likely_answer_length(const uint8_t *message, unsigned length)
{
    return message[0] == MSG_CALL && length > ROUND_HEAD + 4 ? length - 4 : ROUND_HEAD;
}

#endif
