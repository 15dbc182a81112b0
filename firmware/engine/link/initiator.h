/*
 * The end of a link that makes the clock: a host, or a child box's uplink. It finds the rates and
 * keeps all the timeouts. No call waits for the box, beyond the time that it is given to spin.
 * The state holds no pointer, so processes can share it.
 */
#ifndef ENGINE_LINK_INITIATOR_H
#define ENGINE_LINK_INITIATOR_H

#include "go_back_n.h"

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
    uint8_t stage, bare, arrival_bytes;
    uint8_t seen;     /* the pins, when there is nothing to read */
    uint8_t expected; /* the likely size of the next frame, so that one transfer reads it */
    bool arriving;    /* the newest message is the job's barrier, and is yet to go as a token */
    bool asked;       /* a RETRY has had no answer */
    bool resting;     /* after many errors, until the deadline */
    bool slowed;      /* a rate is below its best */
    uint8_t failures; /* in a row */
    uint8_t echoes, box_version;
    uint16_t told;         /* the last acknowledgement that was sent */
    uint16_t arrived;      /* the count of messages up to the latest barrier */
    uint16_t slowed_until; /* a count of messages */
    struct link_rate rate[2];
    struct link_window window; /* what comes before is within reach of the box's short loads */
    int error;                 /* the port's */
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

/* For one that passes on another's messages: a result is mostly like a part, or a number. */
static inline unsigned likely_answer_length(const uint8_t *message, unsigned length)
{
    return message[0] != MSG_CALL    ? ROUND_HEAD
           : length > ROUND_HEAD + 4 ? length - 4
                                     : ROUND_HEAD + 8;
}

/* ---- The job's barrier, which is inline because its every instruction shows ---- */

void link_speed_up(struct link_initiator *l) __attribute__((cold));
void link_note_garbage(struct link_initiator *l, struct link_port *port) __attribute__((cold));

static inline void link_note_progress(struct link_initiator *l)
{
    l->failures = 0;
    l->interval = 0;
    l->asked = false;
    if (l->slowed)
        link_speed_up(l);
}

/* The counts are as the box has them before this arrival. */
static inline int link_send_arrival(struct link_initiator *l, struct link_port *port)
{
    uint32_t counts = (uint32_t)l->window.next++ << 16 | l->window.received;
    uint32_t bits = __builtin_bswap32(1U << 31 | arrival_token(counts) << 15);

    l->told = l->window.received;
    return port->write(port, &bits, l->arrival_bytes, l->rate[LINK_UP].period);
}

static inline bool link_read_release(struct link_initiator *l, struct link_port *port)
{
    struct frame token;

    if (l->bare ||
        (port->read(port, &token, RELEASE_BYTES, l->rate[LINK_DOWN].period) >= 0 &&
         (unsigned)(token.count << 8 | token.control) == release_token(l->window.received)))
        return true;
    link_note_garbage(l, port);
    return false;
}

/* Nothing is unacknowledged or owed. */
static inline bool link_is_at_rest(const struct link_initiator *l)
{
    return l->stage == LINK_OPEN && l->window.acknowledged == l->window.sent && !l->window.owed &&
           !l->resting;
}

/*
 * Sends the job's barrier on a link at rest. True if its release comes within the spin. A port that
 * fails here fails again in link_receive().
 */
static inline bool link_barrier(struct link_initiator *l, struct link_port *port)
{
    struct link_window *w = &l->window;

    frame_set_barrier(link_window_add(w), MSG_BARRIER);
    l->arrived = w->sent;
    link_send_arrival(l, port);

    int pins = port->wait(port, l->seen, LINK_SPIN_NS);
    if (__builtin_expect(pins != (l->seen ^ LINK_RELEASE), 0)) {
        l->expected = FRAME_MIN;
        l->interval = 0;
        return false;
    }
    l->seen = (uint8_t)pins;
    if (!link_read_release(l, port))
        return false;
    w->acknowledged++;
    w->received++;
    link_note_progress(l);
    return true;
}

#endif
