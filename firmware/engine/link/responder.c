#include "responder.h"

static enum link_event reject(struct link_responder *r)
{
    r->in_step = false;
    r->debt = LINK_OWES_LOST;
    return LINK_GOT_NONSENSE;
}

void link_responder_drop(struct link_responder *r)
{
    r->open = false;
    reject(r);
}

static enum link_event answer_sync(struct link_responder *r, const struct link_sync *sync,
                                   enum link_verdict verdict, enum link_event event)
{
    r->in_step = verdict == LINK_WELCOME;
    r->debt = LINK_OWES_SYNC;
    r->answer = (struct link_sync){LINK_VERSION, verdict, (uint8_t)r->received, sync->session};
    return event;
}

static enum link_event take_sync(struct link_responder *r, const struct link_sync *sync)
{
    bool ours = r->open && sync->session == r->session;

    if (sync->version != LINK_VERSION)
        return answer_sync(r, sync, LINK_OTHER_VERSION, LINK_GOT_STRANGER);
    if (sync->what == LINK_OPEN) {
        r->open = true;
        r->session = sync->session;
        r->received = r->acknowledged = r->sent = r->queued = 0;
        return answer_sync(r, sync, LINK_WELCOME, LINK_GOT_OPEN);
    }
    if (sync->what == LINK_TEST || (sync->what == LINK_CLOSE && ours)) {
        link_responder_drop(r);
        return sync->what == LINK_TEST ? LINK_GOT_TEST : LINK_GOT_CLOSE;
    }

    unsigned arrived = (uint8_t)(sync->received - r->acknowledged);
    if (sync->what != LINK_RESUME || !ours || arrived > r->queued - r->acknowledged)
        return answer_sync(r, sync, LINK_STRANGER, LINK_GOT_STRANGER);
    r->sent = r->acknowledged + arrived;
    return answer_sync(r, sync, LINK_WELCOME, LINK_GOT_RESUME);
}

static enum link_event take_control(struct link_responder *r, const uint8_t *frame, unsigned size)
{
    bool is_sync = link_up_code(frame[0]) == LINK_UP_SYNC && !(frame[0] & 1);

    if (is_sync && link_intact(LINK_SYNC_SEQUENCE, frame, size))
        return take_sync(r, (const struct link_sync *)(frame + 1));
    return reject(r);
}

enum link_event link_responder_take(struct link_responder *r, uint8_t *frame, unsigned size,
                                    struct link_received *message)
{
    unsigned header = frame[0];
    unsigned code = link_up_code(header);
    unsigned freed = ((header >> 6) - r->acknowledged) % LINK_SLOTS;

    if (code == LINK_UP_SYNC || header & 1 || !r->in_step || freed > r->sent - r->acknowledged)
        return take_control(r, frame, size);
    if (size > LINK_VOTE_SIZE
            ? !link_intact((uint8_t)r->received, frame, size)
            : !size || code == LINK_UP_LONG || frame[1] != link_vote_check(r->received, header))
        return reject(r);
    r->acknowledged += freed;
    if (code >= LINK_UP_SHORT) {
        frame[0] = link_forms[code].first;
        *message = (struct link_received){frame, size == LINK_VOTE_SIZE ? 1 : size - 2};
    } else if (code == LINK_UP_LONG) {
        *message = (struct link_received){frame + 2, size - 4};
    } else if (code == LINK_UP_POLL) {
        r->debt = LINK_OWES_STATUS;
        return LINK_GOT_POLL;
    }
    r->received++;
    r->debt = LINK_OWES_ACK;
    return code == LINK_UP_PARKED ? LINK_GOT_PARKED : LINK_GOT_MESSAGE;
}

void link_responder_queue(struct link_responder *r, unsigned first, const uint8_t *rest,
                          unsigned count)
{
    struct link_slot *slot = &r->window[r->queued++ % LINK_SLOTS];
    uint8_t *to = slot->frame + 1;

    if (first == MSG_RESULT && (count == 4 || count == 8)) {
        slot->shape = count == 4 ? LINK_AS_WORD : LINK_AS_PAIR;
    } else if (count == 0 && (first == MSG_FALSE || first == MSG_TRUE)) {
        slot->shape = first == MSG_TRUE ? LINK_AS_TRUE : LINK_AS_FALSE;
    } else {
        slot->shape = LINK_AS_LONG;
        to[1] = (uint8_t)first;
        to += 2;
    }
    slot->size = (uint8_t)(to + count + 2 - slot->frame);
    link_copy(to, rest, count);
}

static inline void head_long(const struct link_responder *r, struct link_slot *slot, bool phase)
{
    slot->frame[0] = LINK_DOWN_LONG;
    slot->frame[1] = link_long_info(slot->size - 4U, r->received, phase);
}

static struct link_slot *spare_long(struct link_responder *r, bool phase, unsigned sequence,
                                    const void *body, unsigned length)
{
    r->spare.size = (uint8_t)(length + 4);
    head_long(r, &r->spare, phase);
    link_copy(r->spare.frame + 2, body, length);
    link_seal(sequence, r->spare.frame, length + 2);
    return &r->spare;
}

static struct link_slot *spare_byte(struct link_responder *r, unsigned frame)
{
    r->spare.size = 1;
    r->spare.frame[0] = (uint8_t)frame;
    return &r->spare;
}

static struct link_slot *compose_verdict(struct link_responder *r, bool phase, uint32_t sequence,
                                         bool verdict)
{
    const uint8_t message = verdict ? MSG_TRUE : MSG_FALSE;

    /* With no CRC there is no sequence number, so nothing before it may be in doubt. */
    if (sequence == r->acknowledged)
        return spare_byte(r, link_verdict_frame(verdict, r->received));
    return spare_long(r, phase, (uint8_t)sequence, &message, 1);
}

static struct link_slot *compose_control(struct link_responder *r, bool phase, enum link_debt debt)
{
    if (debt == LINK_OWES_SYNC)
        return spare_long(r, phase, LINK_SYNC_SEQUENCE, &r->answer, sizeof r->answer);
    if (debt == LINK_OWES_STATUS)
        return spare_long(r, phase, (uint8_t)r->sent, r, 0);
    return spare_byte(r, debt == LINK_OWES_ACK ? LINK_DOWN_ACK : LINK_DOWN_LOST);
}

struct link_slot *link_responder_compose(struct link_responder *r, bool phase)
{
    enum link_debt debt = r->debt;
    uint32_t sequence = r->sent;
    struct link_slot *slot = &r->window[sequence % LINK_SLOTS];

    /* A port that is out of step always owes SYNC or LOST, if anything. */
    r->debt = LINK_OWES_NOTHING;
    if (debt >= LINK_OWES_SYNC || sequence == r->queued)
        return compose_control(r, phase, debt);
    r->sent = sequence + 1;
    if (slot->shape == LINK_AS_LONG)
        head_long(r, slot, phase);
    else if (slot->shape >= LINK_AS_WORD)
        slot->frame[0] = (uint8_t)link_result_header(slot->shape - LINK_AS_LONG, r->received);
    else
        return compose_verdict(r, phase, sequence, slot->shape == LINK_AS_TRUE);
    link_seal((uint8_t)sequence, slot->frame, slot->size - 2U);
    return slot;
}
