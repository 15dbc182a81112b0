#include "initiator.h"

enum {
    ECHOES = 4,              /* of OPEN, to show that the rates hold */
    QUICK_FAILURES = 8,      /* after these, each attempt waits twice as long as the last */
    MOST_FAILURES = 24,      /* which takes about half a second */
    ERRORS_TO_SLOW = 3,      /* with fewer than CLOSE_MESSAGES between them */
    CLOSE_MESSAGES = 32,     /* so a burst of noise costs a step, and a bad rate many */
    SLOWED_MESSAGES = 1024,  /* until the best rates get another chance */
    CRAWLING_MESSAGES = 128, /* the same, after a search */
    LONGEST_INTERVAL = 100000000,
};

#define HOT static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline, cold))

HOT int checked(struct link_initiator *l, int result)
{
    if (__builtin_expect(result < 0, 0) && !link_has_failed(l)) {
        l->stage = LINK_PORT_FAILED;
        l->error = result;
    }
    return result;
}

HOT int put(struct link_initiator *l, struct link_port *port, const void *bytes, unsigned count)
{
    int result = port->write(port, bytes, count, l->rate[LINK_UP].period);
    return result < 0 ? checked(l, result) : 0;
}

HOT int get(const struct link_initiator *l, struct link_port *port, void *bytes, unsigned count)
{
    return port->read(port, bytes, count, l->rate[LINK_DOWN].period);
}

void link_flush(const struct link_initiator *l, struct link_port *port)
{
    if (!port->packets)
        get(l, port, &(struct frame){0}, LINK_TRANSFER_MAX);
}

/* Noise may have left the box in a frame of twice the longest, and with complaints on offer. */
RARE void start_afresh(struct link_initiator *l, struct link_port *port)
{
    enum { STALE_FRAMES_MAX = 12 };
    int pins = LINK_ATTN;

    link_flush(l, port);
    for (int i = 0; i < STALE_FRAMES_MAX && pins >= 0 && pins & LINK_ATTN; i++) {
        link_flush(l, port);
        pins = checked(l, port->wait(port, 0, 0));
    }
    l->seen = pins & LINK_RELEASE;
}

/* ---- Rates ---- */

static unsigned messages(const struct link_initiator *l)
{
    return l->window.sent + l->window.received;
}

static void set_period(struct link_rate *rate, unsigned period)
{
    rate->period = (uint16_t)(period < LINK_PERIOD_MAX_NS ? period : LINK_PERIOD_MAX_NS);
}

/* Bursts of noise hit slow frames the more often, so scattered errors only go so far. */
static void slow_down(struct link_initiator *l, struct link_rate *rate)
{
    bool close = (uint16_t)(messages(l) - rate->since) < CLOSE_MESSAGES;

    rate->since = (uint16_t)messages(l);
    rate->errors = close ? rate->errors + 1 : 1;
    if (l->stage == LINK_OPEN && (rate->errors < ERRORS_TO_SLOW || rate->period >= 2U * rate->best))
        return;
    rate->errors = 0;
    if (!l->slowed)
        l->slowed_until = (uint16_t)(messages(l) + SLOWED_MESSAGES);
    l->slowed = true;
    set_period(rate, rate->period + rate->period / 4U);
}

/* Nothing gets through, and a slow clock may be the cure or the cause, so it tries each in turn. */
static void search_rates(struct link_initiator *l)
{
    unsigned doublings = l->failures & 1 ? 0 : l->failures - QUICK_FAILURES + 2U;

    for (struct link_rate *rate = l->rate; rate <= &l->rate[LINK_DOWN]; rate++)
        set_period(rate, (unsigned)rate->best << doublings);
    l->slowed_until = (uint16_t)(messages(l) + CRAWLING_MESSAGES);
    l->slowed = true;
}

void link_speed_up(struct link_initiator *l)
{
    if ((int16_t)(messages(l) - l->slowed_until) < 0)
        return;
    l->rate[LINK_UP].period = l->rate[LINK_UP].best;
    l->rate[LINK_DOWN].period = l->rate[LINK_DOWN].best;
    l->slowed = false;
}

/* ---- Sending ---- */

int link_notify(const struct link_initiator *l, struct link_port *port, const void *notice,
                unsigned length)
{
    struct frame frame = {0};

    frame_set_length(&frame, length);
    __builtin_memcpy(frame.message, notice, length);
    frame_seal(&frame, LINK_NOTICE_SEED);
    return port->write(port, &frame, frame_size(&frame), l->rate[LINK_UP].period);
}

/* OPEN fills a frame, with long runs and quick changes among its bits. */
RARE void send_open(struct link_initiator *l, struct link_port *port)
{
    uint8_t notice[ENGINE_MESSAGE_MAX];
    uint32_t noise = l->nonce + l->echoes;

    for (unsigned i = 0; i < sizeof notice; i++) {
        noise = noise * 69069 + 1;
        notice[i] = (uint8_t)(noise >> 24);
    }
    *(struct notice_open *)notice =
        (struct notice_open){NOTICE_OPEN, LINK_VERSION, l->nonce, l->bare};
    l->window.owed = 0;
    l->asked = true;
    checked(l, link_notify(l, port, notice, sizeof notice));
}

void link_transmit(struct link_initiator *l, struct link_port *port)
{
    struct link_window *w = &l->window;

    if (l->resting || link_has_failed(l))
        return;
    if (l->stage == LINK_OPENING && w->owed)
        send_open(l, port);
    if (l->arriving && (uint16_t)(w->next + 1) == w->sent && !w->owed && !port->packets)
        checked(l, link_send_arrival(l, port));
    l->arriving = false;
    while (link_window_has_frame(w)) {
        unsigned seed;
        struct frame *frame = PINNED(link_window_next(w, &seed));
        l->told = w->received;
        l->asked |= (frame->control & FRAME_RETRY) != 0;
        frame_seal(frame, seed);
        if (put(l, port, frame, frame_size(frame)) < 0)
            return;
    }
}

void link_repeat(struct link_initiator *l, struct link_port *port)
{
    l->arriving = false;
    link_window_go_back(&l->window);
    link_transmit(l, port);
}

void link_queue(struct link_initiator *l, const void *message, unsigned length,
                unsigned answer_length)
{
    const uint8_t *bytes = message;
    struct frame *frame = PINNED(link_window_add(&l->window));

    copy_message(frame->message, message, length);
    frame_set_length(frame, length);
    l->expected = (uint8_t)(FRAME_MIN + answer_length + (answer_length & 1));
    l->arriving = length == ROUND_HEAD && bytes[0] == MSG_BARRIER && bytes[1] == JOB_HANDLE;
    if (l->arriving)
        l->arrived = l->window.sent;
    if (!link_window_has_room(&l->window))
        l->window.owed |= FRAME_RETRY;
    if (!l->resting)
        l->interval = 0;
}

/* ---- Errors ---- */

static void wait_longer(struct link_initiator *l, struct link_port *port, unsigned factor)
{
    uint32_t least = link_patience(l, port);

    l->interval = l->interval * factor < LONGEST_INTERVAL ? l->interval * factor : LONGEST_INTERVAL;
    if (l->interval < least)
        l->interval = least;
    l->deadline = port->now(port) + l->interval;
}

static void note_failure(struct link_initiator *l, struct link_port *port, unsigned direction,
                         enum link_stage verdict)
{
    if (l->failures < QUICK_FAILURES)
        slow_down(l, &l->rate[direction]);
    else
        search_rates(l);
    l->retries++;
    l->arriving = false;
    l->resting = ++l->failures > QUICK_FAILURES && verdict != LINK_SILENT;
    wait_longer(l, port, l->failures > QUICK_FAILURES ? 2 : 1);
    if (l->failures == MOST_FAILURES && !link_has_failed(l))
        l->stage = (uint8_t)verdict;
}

void link_note_garbage(struct link_initiator *l, struct link_port *port)
{
    link_flush(l, port);
    l->window.owed |= FRAME_RETRY;
    note_failure(l, port, LINK_DOWN, LINK_GARBLED);
    link_transmit(l, port);
    wait_longer(l, port, 1);
}

/* Silence may mean that the others are late, or that noise has taken a frame. So it asks. */
static __attribute__((noinline)) void mind_silence(struct link_initiator *l, struct link_port *port)
{
    if (l->interval == 0) {
        wait_longer(l, port, 1);
        return;
    }
    if (port->now(port) < l->deadline)
        return;
    if (l->resting) {
        start_afresh(l, port);
        wait_longer(l, port, 1);
    } else if (l->asked) {
        note_failure(l, port, LINK_UP, LINK_SILENT);
        start_afresh(l, port);
    } else {
        wait_longer(l, port, 8);
    }
    l->resting = false;
    l->seen &= LINK_RELEASE;
    l->window.owed |= FRAME_RETRY;
    link_repeat(l, port);
    wait_longer(l, port, 1); /* from now, however long the sending took */
}

/* ---- Receiving ---- */

int link_read_frame(const struct link_initiator *l, struct link_port *port, struct frame *frame)
{
    int have = get(l, port, frame, l->expected);

    if (have <= 0 || !frame_count_is_valid(frame->count))
        return have < 0 ? have : 0;

    int size = (int)frame_size(frame);
    if (have < size) {
        struct frame rest;
        int more = port->packets ? 0 : get(l, port, &rest, (unsigned)(size - have));
        if (more <= 0)
            return more;
        __builtin_memcpy((uint8_t *)frame + have, &rest, (unsigned)(size - have));
    }
    return link_crc(link_window_seed(&l->window, frame), frame, (unsigned)size) == 0;
}

static void take_echo(struct link_initiator *l, const struct notice_open *echo)
{
    if (echo->version != LINK_VERSION) {
        l->box_version = echo->version;
        l->stage = LINK_OTHER_VERSION;
    } else if (echo->nonce == l->nonce) {
        l->window.owed = ++l->echoes < ECHOES ? FRAME_RETRY : 0;
        l->interval = 0;
    }
    if (l->echoes < ECHOES)
        return;
    l->stage = LINK_OPEN;
    l->retries = 0;
    l->rate[LINK_UP].best = l->rate[LINK_UP].period;
    l->rate[LINK_DOWN].best = l->rate[LINK_DOWN].period;
    l->slowed = false;
    link_note_progress(l);
}

/* The box says that it could not read something. Once it is open, it says so by RETRY. */
RARE void take_while_opening(struct link_initiator *l, struct link_port *port,
                             const struct frame *frame)
{
    if (frame_is_notice(frame) && frame->message[0] == NOTICE_OPEN) {
        take_echo(l, (const struct notice_open *)frame->message);
    } else {
        l->window.owed = FRAME_RETRY;
        note_failure(l, port, LINK_UP, LINK_GARBLED);
    }
    link_transmit(l, port);
    wait_longer(l, port, 1);
}

HOT void count_received(struct link_initiator *l)
{
    if ((uint16_t)(++l->window.received - l->told) >= LINK_WINDOW - 1)
        l->window.owed |= OWES_ANSWER;
    link_note_progress(l);
}

static bool take_frame(struct link_initiator *l, struct link_port *port, bool takes,
                       struct frame *frame)
{
    struct link_window *w = &l->window;

    if (checked(l, link_read_frame(l, port, frame)) <= 0) {
        link_note_garbage(l, port);
        return false;
    }
    if (l->stage == LINK_OPENING) {
        take_while_opening(l, port, frame);
        return false;
    }
    if (frame_is_notice(frame)) {
        if (frame->message[0] == NOTICE_CLOSE)
            l->stage = LINK_RESET;
        return false;
    }

    /* A token is also refused if it has crossed a frame, which is no fault of the cable. */
    bool after_token = l->arrived == w->sent && !l->asked && l->failures == 0;
    bool fresh = link_window_take(w, frame);
    if (fresh && takes) {
        count_received(l);
        return true;
    }
    if (fresh)
        w->owed |= FRAME_RETRY;
    l->asked = false;
    if (!(frame->control & FRAME_RETRY))
        l->failures = 0;
    else if (after_token)
        l->failures = 1;
    else
        note_failure(l, port, LINK_UP, LINK_GARBLED);
    return false;
}

bool link_receive(struct link_initiator *l, struct link_port *port, int64_t spin_ns, bool takes,
                  struct frame *frame)
{
    if (link_window_has_frame(&l->window))
        link_transmit(l, port);
    if (link_has_failed(l))
        return false;

    int pins = port->wait(port, l->seen, spin_ns);
    if (checked(l, pins) < 0)
        return false;
    if (l->resting) {
        l->seen = (uint8_t)pins;
    } else if ((pins ^ l->seen) & LINK_RELEASE) {
        frame_set_barrier(frame, MSG_RELEASE);
        l->seen ^= LINK_RELEASE;
        takes &= !(l->bare &&
                   l->asked); /* with no token, it could pass for a message that was dropped */
        if (takes && !link_read_release(l, port))
            return false;
        if (takes) {
            link_window_acknowledge(&l->window, (uint16_t)(l->arrived - l->window.acknowledged));
            count_received(l);
            return true;
        }
        link_flush(l, port);
        l->window.owed |= FRAME_RETRY;
        return false;
    } else if (pins & LINK_ATTN) {
        return take_frame(l, port, takes, frame);
    }
    mind_silence(l, port);
    return false;
}

/* ---- Sessions ---- */

void link_open(struct link_initiator *l, struct link_port *port, uint32_t nonce, unsigned least_ns,
               bool bare)
{
    uint16_t up = (uint16_t)(least_ns > LINK_UP_PERIOD_NS ? least_ns : LINK_UP_PERIOD_NS);
    uint16_t down = (uint16_t)(least_ns > LINK_DOWN_PERIOD_NS ? least_ns : LINK_DOWN_PERIOD_NS);

    *l = (struct link_initiator){
        .bare = bare,
        .arrival_bytes = bare ? BARE_ARRIVAL_BYTES : ARRIVAL_BYTES,
        .expected = FRAME_MIN,
        .told = (uint16_t)nonce,
        .arrived = (uint16_t)(nonce >> 16),
        .rate = {{.period = up, .best = up}, {.period = down, .best = down}},
        .nonce = nonce};
    link_window_start(&l->window, nonce >> 16, nonce & 0xffff);
    start_afresh(l, port);
    l->window.owed = FRAME_RETRY;
    link_transmit(l, port);
}

void link_close(struct link_initiator *l, struct link_port *port)
{
    struct notice_open notice = {NOTICE_CLOSE, LINK_VERSION, l->nonce, 0};

    if (l->stage != LINK_PORT_FAILED)
        link_notify(l, port, &notice, sizeof notice);
}
