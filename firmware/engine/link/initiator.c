#include "initiator.h"

#include <stddef.h>

enum {
    /* Both must pass, so that neither a slow node nor a fast one gives up on a working box. */
    PATIENCE_US = 5000,
    PATIENCE_LOOKS = 25,
    BACKOFF_US = 25, /* doubled for each attempt */
    ATTEMPTS_MAX = 14,
    ATTEMPTS_IF_ABSENT = 10,
    SLOWDOWN_MAX = 16,
    FRAMES_TO_SPEED_UP = 1024,
};

static void enter(struct link_initiator *n, enum link_stage stage)
{
    n->stage = stage;
    n->looks = 0;
}

static void fail(struct link_initiator *n, enum link_failure failure)
{
    n->failure = failure;
    enter(n, LINK_FAILED);
}

void link_initiator_recover(struct link_initiator *n)
{
    if (n->stage == LINK_FAILED)
        return;
    n->retries++;
    n->good_frames = 0;
    enter(n, LINK_BROKEN);
    if (++n->attempts >= ATTEMPTS_IF_ABSENT && n->seen == 0)
        fail(n, LINK_FAILED_ABSENT);
    else if (n->attempts >= ATTEMPTS_MAX)
        fail(n, LINK_FAILED_NOISE);
    else if (n->attempts > 2 && n->line.gap_ns < SLOWDOWN_MAX * n->pace_ns)
        n->line.gap_ns *= 2;
}

static void write_break(struct link_initiator *n, struct link_wires *wires)
{
    link_write_break(&n->line, wires);
    n->seen = LINK_BUSY;
    enter(n, LINK_CLEARING);
}

void link_initiator_start(struct link_initiator *n, struct link_wires *wires, uint32_t session,
                          uint32_t pace_ns)
{
    *n = (struct link_initiator){.line.gap_ns = pace_ns, .pace_ns = pace_ns, .session = session};

    /* A barrier that our predecessor left armed must not take us for an arrival. */
    n->box_phase = link_seize(&n->line, wires) & LINK_RELEASE;
    link_write_phase(&n->line, wires, n->box_phase);
    write_break(n, wires);
}

void link_initiator_announce(struct link_initiator *n, struct link_wires *wires,
                             enum link_intent intent)
{
    uint8_t frame[3 + sizeof(struct link_sync)] = {link_up_header(LINK_UP_SYNC, 0)};

    *(struct link_sync *)(frame + 1) =
        (struct link_sync){LINK_VERSION, intent, n->received, n->session};
    link_write_frame(&n->line, wires, frame,
                     link_seal(LINK_SYNC_SEQUENCE, frame, sizeof frame - 2));
}

static void note_delivery(struct link_initiator *n)
{
    n->sent++;
    n->loaded = n->written = false;
}

/* Takes the phase from a long frame that has passed its check. False if it cannot be right. */
static bool take_phase(struct link_initiator *n, const uint8_t *frame)
{
    n->box_phase = frame[1] & LINK_LONG_PHASE;
    n->phase_told = true;
    if (n->pledge == (link_initiator_released(n) ? LINK_OTHER_PHASE : LINK_OUR_PHASE))
        fail(n, LINK_FAILED_BARRIER);
    else if (n->pledge == LINK_OTHER_PHASE)
        n->pledge = LINK_ANY_PHASE;
    return n->stage != LINK_FAILED;
}

static void take_sync(struct link_initiator *n, const uint8_t *frame, unsigned size)
{
    const struct link_sync *sync = (const struct link_sync *)(frame + 2);

    if (size != 4 + sizeof *sync || !link_intact(LINK_SYNC_SEQUENCE, frame, size) ||
        sync->session != n->session) {
        link_initiator_recover(n);
        return;
    }
    n->box_version = sync->version;
    if (n->loaded && sync->received == (uint8_t)(n->sent + 1))
        note_delivery(n);
    if (sync->version != LINK_VERSION) {
        fail(n, LINK_FAILED_VERSION);
    } else if (sync->what != LINK_WELCOME || sync->received != n->sent) {
        fail(n, LINK_FAILED_FORGOTTEN);
    } else if (take_phase(n, frame)) {
        n->open = true;
        n->written = false;
        /* Its answer shows that ordinary frames pass too, and so ends the run of attempts. */
        n->poll_due = true;
        enter(n, LINK_READY);
    }
}

/* Unpacks a frame into `message`, which may be left empty. Gives its parity, or -1 if it is bad. */
static int unpack(struct link_initiator *n, const uint8_t *frame, unsigned size, uint8_t *message)
{
    unsigned header = frame[0];

    message[0] = 0;
    if (header == LINK_DOWN_ACK)
        return n->written ? (n->sent + 1) & 1 : -1;
    if (size == 1) {
        bool odd = header == LINK_DOWN_FALSE_ODD || header == LINK_DOWN_TRUE_ODD;
        bool verdict = header == LINK_DOWN_TRUE_EVEN || header == LINK_DOWN_TRUE_ODD;
        /* With no CRC, a steady RELEASE is some evidence that the wires carried no garbage. */
        if (n->line.release_highs != (n->seen & LINK_RELEASE ? LINK_SYMBOLS_PER_BYTE : 0))
            return -1;
        message[0] = 1;
        message[1] = verdict ? MSG_TRUE : MSG_FALSE;
        return odd || verdict || header == LINK_DOWN_FALSE_EVEN ? odd : -1;
    }
    if (size < 4 || !link_intact(n->received, frame, size))
        return -1;
    if (header != LINK_DOWN_LONG) {
        message[0] = (uint8_t)(size - 2);
        message[1] = MSG_RESULT;
        link_copy(message + 2, frame + 1, size - 3);
        return header == LINK_DOWN_WORD_ODD || header == LINK_DOWN_PAIR_ODD;
    }
    message[0] = (uint8_t)(size - 4);
    link_copy(message + 1, frame + 2, size - 4);
    return take_phase(n, frame) ? !!(frame[1] & LINK_LONG_ODD) : -1;
}

static void take_frame(struct link_initiator *n, const uint8_t *frame, unsigned size)
{
    uint8_t *message = n->inbox[n->received % LINK_SLOTS];
    int parity = unpack(n, frame, size, message);
    bool delivered = parity != (n->sent & 1);

    if (parity < 0 || (delivered && !n->written) ||
        (message[0] && (uint8_t)(n->received - n->taken) == LINK_WINDOW)) {
        link_initiator_recover(n);
        return;
    }
    if (delivered)
        note_delivery(n);
    n->received += message[0] != 0;
    n->attempts = 0;
    if (n->line.gap_ns > n->pace_ns && ++n->good_frames % FRAMES_TO_SPEED_UP == 0)
        n->line.gap_ns /= 2;
    enter(n, LINK_READY);
}

static void read_offer(struct link_initiator *n, struct link_wires *wires)
{
    uint8_t frame[LINK_FRAME_MAX];
    unsigned size = link_read_frame(&n->line, wires, frame);

    n->seen = (n->seen & LINK_RELEASE) | LINK_BUSY;
    if (n->pledge == LINK_JUST_ARRIVED && frame[0] == LINK_DOWN_LOST)
        n->pledge = LINK_OTHER_PHASE;
    if (n->stage == LINK_CLEARING) {
        link_initiator_announce(n, wires, n->open ? LINK_RESUME : LINK_OPEN);
        enter(n, LINK_SYNCING);
    } else if (n->stage == LINK_SYNCING) {
        take_sync(n, frame, size);
    } else {
        take_frame(n, frame, size);
    }
}

void link_initiator_speak(struct link_initiator *n, struct link_wires *wires)
{
    uint8_t frame[LINK_FRAME_MAX];
    unsigned size;

    if (n->stage != LINK_READY || n->written)
        return;
    if (n->loaded) {
        size = link_up_encode(frame, n->outbox, n->sent, n->taken);
        n->written = true;
    } else if (n->poll_due) {
        frame[0] = link_up_header(LINK_UP_POLL, n->taken);
        size = link_seal(n->sent, frame, 1);
    } else {
        return;
    }
    n->poll_due = false;
    n->reported = n->taken;
    enter(n, LINK_AWAITING);
    link_write_frame(&n->line, wires, frame, size);
}

void link_initiator_observe(struct link_initiator *n, struct link_wires *wires, unsigned lines)
{
    n->seen = (uint8_t)lines;
    if (n->stage == LINK_BROKEN || n->stage == LINK_FAILED)
        return;
    if ((lines & LINK_OFFER) == LINK_OFFER) {
        read_offer(n, wires);
    } else if ((lines == LINK_RELEASE || lines == LINK_REPLY) && n->stage <= LINK_AWAITING) {
        /* The two phases differ in two wires, so noise on one cannot turn either into the other. */
        n->box_phase = lines == LINK_RELEASE;
        if (n->stage == LINK_READY && !n->loaded)
            n->looks = 0;
    }
    if (n->pledge == LINK_JUST_ARRIVED)
        n->pledge = LINK_ANY_PHASE;
    link_initiator_speak(n, wires);
}

void link_initiator_watch(struct link_initiator *n, struct link_wires *wires, uint32_t now_us)
{
    if (n->stage == LINK_FAILED || link_initiator_settled(n))
        return;
    if (n->looks == 0)
        n->since_us = now_us;
    if (n->looks < PATIENCE_LOOKS)
        n->looks++;

    uint32_t waited_us = now_us - n->since_us;
    if (n->stage == LINK_BROKEN) {
        if (n->attempts <= 1 || waited_us >= (uint32_t)BACKOFF_US << n->attempts)
            write_break(n, wires);
    } else if (n->looks == PATIENCE_LOOKS && waited_us >= PATIENCE_US) {
        link_initiator_recover(n);
    }
}

void link_initiator_load(struct link_initiator *n, const uint8_t *bytes, unsigned length)
{
    n->outbox[0] = (uint8_t)length;
    link_copy(n->outbox + 1, bytes, length);
    n->loaded = true;
}

const uint8_t *link_initiator_take(struct link_initiator *n)
{
    if (n->taken == n->received)
        return NULL;

    const uint8_t *message = n->inbox[n->taken++ % LINK_SLOTS];
    if ((uint8_t)(n->taken - n->reported) >= LINK_WINDOW)
        n->poll_due = true;
    return message;
}
