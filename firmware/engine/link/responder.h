/*
 * The box's end of a link, between frames and one of the engine's ports. It has no clock: the node
 * asks again for whatever it misses. Whoever moves the bytes also works out the CRCs.
 */
#ifndef ENGINE_LINK_RESPONDER_H
#define ENGINE_LINK_RESPONDER_H

#include "engine/engine.h"
#include "go_back_n.h"

struct link_responder {
    bool open, bare;
    bool has_notice;
    uint8_t port;
    struct link_window window;
    uint32_t nonce;
    struct frame notice; /* to be sent */
    uint8_t status[ENGINE_STATUS_MAX];
};

/* Ends the session, if there is one. The first call may be on zeros, with `port` set. */
void link_responder_close(struct link_responder *r, struct engine *e);

/* A frame has failed its CRC, from link_window_seed(), or a token was wrong. */
void link_responder_reject(struct link_responder *r);

void link_responder_take_notice(struct link_responder *r, struct engine *e,
                                const struct frame *frame);

/* Takes a sound frame. */
static inline void link_responder_take(struct link_responder *r, struct engine *e,
                                       const struct frame *frame)
{
    if (!r->open || frame_is_notice(frame)) {
        link_responder_take_notice(r, e, frame);
    } else if (link_window_take(&r->window, frame)) {
        r->window.received++;
        engine_receive(e, r->port, frame->message, frame_length(frame));
    }
}

/* Whether an arrival's token is the right one. It also shows that the node has missed nothing. */
static inline bool link_responder_expects(const struct link_responder *r, unsigned token)
{
    return token == arrival_token(r->window.counts) || r->bare;
}

/* Counts a message that acknowledges everything. It is then the caller's to give to the engine. */
static inline void link_responder_count_message(struct link_responder *r)
{
    r->window.received++;
    r->window.acknowledged = r->window.next = r->window.sent;
}

/* Counts a release that has gone as release_token(window.counts). A retry sends it in a frame. */
static inline void link_responder_count_release(struct link_responder *r)
{
    frame_set_barrier(link_window_add(&r->window), MSG_RELEASE);
    r->window.next = r->window.sent;
}

/* The notice is a struct notice_time, for whoever has the clock to fill in. */
static inline bool link_responder_owes_time(const struct link_responder *r)
{
    return r->has_notice && r->notice.message[0] == NOTICE_TIME;
}

/* Whatever the engine has to say. */
static inline bool link_responder_owes_frame(const struct link_responder *r)
{
    return r->has_notice || link_window_has_frame(&r->window);
}

static inline bool link_responder_has_frame(const struct link_responder *r, const struct engine *e)
{
    return link_responder_owes_frame(r) ||
           (engine_pending(e) >> r->port & 1 && link_window_has_room(&r->window));
}

/* If it has one: gives it, complete but for its CRC, and where that starts from. */
static inline struct frame *link_responder_next(struct link_responder *r, struct engine *e,
                                                unsigned *seed)
{
    if (r->has_notice) {
        r->has_notice = false;
        *seed = LINK_NOTICE_SEED;
        return &r->notice;
    }
    if (engine_pending(e) >> r->port & 1 && link_window_has_room(&r->window)) {
        const struct queued *queued = engine_peek(e, r->port);
        struct frame *frame = link_window_add(&r->window);
        copy_message(frame->message, queued->message, queued->length);
        frame_set_length(frame, queued->length);
        engine_pop(e, r->port);
    }
    return link_window_next(&r->window, seed);
}

#endif
