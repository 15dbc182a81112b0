#include "responder.h"

/* Gives the message to fill in. It takes the place of one that has not gone yet. */
static uint8_t *notify(struct link_responder *r, unsigned type, unsigned length)
{
    r->has_notice = true;
    frame_set_length(&r->notice, length);
    r->notice.message[0] = (uint8_t)type;
    return r->notice.message;
}

void link_responder_close(struct link_responder *r, struct engine *e)
{
    r->open = r->has_notice = false;
    link_window_start(&r->window, 0, 0);
    engine_port_down(e, r->port);
}

void link_responder_reject(struct link_responder *r)
{
    if (r->open)
        r->window.owed |= FRAME_RETRY;
    else
        notify(r, NOTICE_CLOSE, 1);
}

static void open_session(struct link_responder *r, struct engine *e, const struct frame *frame)
{
    const struct notice_open *request = (const struct notice_open *)frame->message;
    unsigned length = frame_length(frame);
    uint8_t *answer = notify(r, NOTICE_OPEN, length);

    __builtin_memcpy(answer, request, length);
    ((struct notice_open *)answer)->version = LINK_VERSION;
    if (length < sizeof *request || request->version != LINK_VERSION)
        return;
    r->open = true;
    r->bare = request->bare;
    r->nonce = request->nonce;
    link_window_start(&r->window, request->nonce & 0xffff, request->nonce >> 16);
    engine_port_up(e, r->port);
}

/* The first piece takes the record, so that all are of one moment. */
static void send_status(struct link_responder *r, const struct engine *e, unsigned piece)
{
    unsigned at = piece * STATUS_PIECE;

    if (at >= sizeof r->status)
        return;
    if (piece == 0) {
        engine_status(e, r->status);
        ((struct status *)r->status)->asker = r->port;
    }

    unsigned length = status_piece_length(piece);
    uint8_t *answer = notify(r, NOTICE_STATUS, 2 + length);
    answer[1] = (uint8_t)piece;
    __builtin_memcpy(answer + 2, r->status + at, length);
}

void link_responder_take_notice(struct link_responder *r, struct engine *e,
                                const struct frame *frame)
{
    const uint8_t *message = frame->message;

    if (!frame_is_notice(frame))
        link_responder_reject(r);
    else if (message[0] == NOTICE_OPEN)
        open_session(r, e, frame);
    else if (message[0] == NOTICE_CLOSE && ((const struct notice_open *)message)->nonce == r->nonce)
        link_responder_close(r, e);
    else if (message[0] == NOTICE_BEAT)
        engine_beat(e, r->port, message[1]);
    else if (message[0] == NOTICE_STATUS)
        send_status(r, e, message[1]);
    else if (message[0] == NOTICE_TIME)
        notify(r, NOTICE_TIME, sizeof(struct notice_time))[1] = message[1];
}
