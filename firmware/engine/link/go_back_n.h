/* Go-back-N, the same at both ends of a link: numbers, acknowledgements, and what to send next. */
#ifndef ENGINE_LINK_GO_BACK_N_H
#define ENGINE_LINK_GO_BACK_N_H

#include "frame.h"

enum { OWES_ANSWER = 1 };

struct link_window {
    union {
        uint32_t counts;
        struct {
            uint16_t sent, received; /* the numbers of the next new message each way */
        };
    };
    uint16_t acknowledged, next; /* the oldest that may be missing, and the one to transmit */
    uint16_t owed;               /* OWES_ANSWER and FRAME_RETRY: either calls for a frame */
    struct frame empty;
    struct frame slot[LINK_WINDOW];
};

static inline void link_window_start(struct link_window *w, unsigned sent, unsigned received)
{
    w->sent = w->acknowledged = w->next = (uint16_t)sent;
    w->received = (uint16_t)received;
    w->owed = 0;
}

static inline unsigned link_window_unacknowledged(const struct link_window *w)
{
    return (uint16_t)(w->sent - w->acknowledged);
}

static inline bool link_window_has_room(const struct link_window *w)
{
    return link_window_unacknowledged(w) < LINK_WINDOW;
}

/* The frame of a new message, to be filled in. */
static inline struct frame *link_window_add(struct link_window *w)
{
    return &w->slot[w->sent++ % LINK_WINDOW];
}

static inline bool link_window_has_frame(const struct link_window *w)
{
    return w->next != w->sent || w->owed;
}

/* The control byte's two numbers, in a frame of this one. */
static inline unsigned link_window_numbers(unsigned number, unsigned acknowledged)
{
    return (acknowledged & FRAME_NUMBER) << FRAME_ACK_SHIFT | (number & FRAME_NUMBER);
}

/* Gives the next frame to transmit, complete but for its CRC, and where that starts from. */
static inline struct frame *link_window_next(struct link_window *w, unsigned *seed)
{
    struct frame *frame = &w->empty;
    unsigned number = w->acknowledged;

    if (w->next != w->sent) {
        number = w->next++;
        frame = &w->slot[number % LINK_WINDOW];
    } else {
        frame_set_length(frame, 0);
    }
    frame->control = (uint8_t)((frame->control & FRAME_ODD) | (w->owed & FRAME_RETRY) |
                               link_window_numbers(number, w->received));
    w->owed = 0;
    *seed = frame_seed(number, w->received);
    return frame;
}

/* Where the CRC of a frame that has come starts from. */
static inline unsigned link_window_seed(const struct link_window *w, const struct frame *frame)
{
    unsigned oldest = w->received - LINK_WINDOW;

    if (frame_is_notice(frame))
        return LINK_NOTICE_SEED;
    return frame_seed(oldest + ((frame->control - oldest) & FRAME_NUMBER),
                      w->sent - ((w->sent - (frame->control >> FRAME_ACK_SHIFT)) & FRAME_NUMBER));
}

static inline void link_window_go_back(struct link_window *w)
{
    w->next = w->acknowledged;
}

static inline void link_window_acknowledge(struct link_window *w, unsigned count)
{
    if (count > link_window_unacknowledged(w))
        return;
    w->acknowledged = (uint16_t)(w->acknowledged + count);
    if ((int16_t)(w->next - w->acknowledged) < 0)
        link_window_go_back(w);
}

/* Takes a sound frame that is no notice. True if it holds the next message, yet to be counted. */
static inline bool link_window_take(struct link_window *w, const struct frame *frame)
{
    unsigned control = frame->control;
    unsigned ahead = (control - w->received) & FRAME_NUMBER;

    link_window_acknowledge(w, ((control >> FRAME_ACK_SHIFT) - w->acknowledged) & FRAME_NUMBER);
    if (control & FRAME_RETRY) {
        link_window_go_back(w);
        w->owed |= OWES_ANSWER;
    }
    if (frame_is_empty(frame))
        return false;
    if (ahead != 0 && ahead < LINK_WINDOW)
        w->owed |= FRAME_RETRY;
    return ahead == 0;
}

#endif
