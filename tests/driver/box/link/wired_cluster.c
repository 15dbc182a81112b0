#include "wired_cluster.h"

#include "driver/box/link/link.h"
#include "driver/os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UPLINK = 0, MARKER_BYTES = 2, TOKEN_BYTES = TOKEN_BITS / 8 };

#define LOOK_PERIOD (25 * MILLISECOND)
#define LONGEST_STEP (10 * MILLISECOND)
#define HANG (10 * SECOND)

#define FOR_EACH_LINK(l, w)                                                                        \
    for (struct wired_link * (l) = (w)->links; (l) != (w)->links + (w)->count; (l)++)

/* ---- The witness ---- */

static bool is_among(const struct offer *history, unsigned length, const void *bytes,
                     unsigned count)
{
    for (unsigned i = 0; i < length; i++)
        if (history[i].count >= count && memcmp(history[i].bytes, bytes, count) == 0)
            return true;
    return false;
}

/* Gives true if the thing is to be taken. */
static bool witness(struct damage_tally *tally, bool genuine, bool passes)
{
    tally->corrupted += !genuine;
    tally->passed += !genuine && passes;
    return genuine && passes;
}

/* Whether the barrier's message has this number, and is still in the window. */
static bool holds_barrier(const struct link_window *w, unsigned number, unsigned type)
{
    const struct frame *frame = &w->slot[number % LINK_WINDOW];

    return (uint16_t)(w->sent - number - 1) < LINK_WINDOW && frame->message[0] == type &&
           frame->message[1] == JOB_HANDLE;
}

/* ---- A box's ports ---- */

static unsigned ring_bytes(const struct wired_link *l)
{
    return l->cable.pio.head - l->cable.pio.tail;
}

static unsigned arrival_size(const struct wired_link *l)
{
    return MARKER_BYTES + (l->responder.bare ? 0 : TOKEN_BYTES);
}

static bool arrival_is_right(const struct wired_link *l)
{
    const struct pio_model *pio = &l->cable.pio;

    return l->responder.open &&
           link_responder_expects(&l->responder, (unsigned)pio_model_peek(pio, MARKER_BYTES) << 8 |
                                                     pio_model_peek(pio, MARKER_BYTES + 1));
}

static bool arrival_passes(struct wired_link *l)
{
    const struct link_window *w = &l->responder.window;

    return witness(&l->wired->tokens, holds_barrier(&l->initiator.window, w->received, MSG_BARRIER),
                   arrival_is_right(l));
}

static void take_arrival(struct wired_link *l)
{
    if (!arrival_passes(l)) {
        link_responder_reject(&l->responder);
        return;
    }
    link_responder_count_message(&l->responder);
    cluster_inject(l->board, l->responder.port, (uint8_t[]){MSG_BARRIER, JOB_HANDLE}, ROUND_HEAD);
}

static void take_frame(struct wired_link *l, unsigned size)
{
    struct link_responder *r = &l->responder;
    struct frame frame = {0};
    bool sound = frame_count_is_valid(pio_model_peek(&l->cable.pio, 0));

    for (unsigned at = 0; sound && at < size; at++)
        ((uint8_t *)&frame)[at] = pio_model_peek(&l->cable.pio, at);
    if (sound && witness(&l->wired->frames, is_among(l->cable.written, CABLE_HISTORY, &frame, size),
                         link_crc(link_window_seed(&r->window, &frame), &frame, size) == 0))
        link_responder_take(r, &l->board->engine, &frame);
    else
        link_responder_reject(r);
    l->cable.pio.token_bits = r->bare ? 0 : TOKEN_BITS;
}

static void receive(struct wired_link *l)
{
    while (ring_bytes(l) != 0) {
        unsigned count = pio_model_peek(&l->cable.pio, 0);
        unsigned size = count ? (count + 1) & ~1U : arrival_size(l);
        if (ring_bytes(l) < size)
            return;
        if (count)
            take_frame(l, size);
        else
            take_arrival(l);
        l->cable.pio.tail += size;
    }
}

static void release(struct wired_link *l)
{
    uint32_t token = release_token(l->responder.window.counts);

    if (!l->responder.bare)
        pio_model_offer(&l->cable.pio, (uint8_t[]){(uint8_t)(token >> 8), (uint8_t)token},
                        RELEASE_BYTES, false);
    link_responder_count_release(&l->responder);
    l->cable.pio.outputs ^= WIRE_RELEASE;
}

static void offer(struct wired_link *l)
{
    struct link_responder *r = &l->responder;
    struct engine *e = &l->board->engine;
    const uint8_t *next = engine_peek(e, r->port)->message;

    if (engine_pending(e) >> r->port & 1 && next[0] == MSG_RELEASE && next[1] == JOB_HANDLE &&
        !link_responder_owes_frame(r) && link_window_has_room(&r->window) &&
        pio_model_is_read(&l->cable.pio)) {
        release(l);
        engine_pop(e, r->port);
    }
    while (!pio_model_is_sending(&l->cable.pio) && link_responder_has_frame(r, e)) {
        unsigned seed;
        struct frame frame = *link_responder_next(r, e, &seed);
        frame_seal(&frame, seed);
        pio_model_offer(&l->cable.pio, &frame, frame_size(&frame), true);
    }
}

/* A root releases the job's barrier without its engine. True while it is watching for one. */
static bool watch_barrier(struct wired_cluster *w, struct board *b)
{
    unsigned members = b->parent ? 0 : engine_barrier_ports(&b->engine), arrived = 0;

    FOR_EACH_LINK (l, w) {
        unsigned bit = 1U << l->responder.port;
        if (l->board != b)
            continue;
        if (link_responder_owes_frame(&l->responder))
            return false;
        if (ring_bytes(l) == 0)
            continue;
        if (!(members & bit) || ring_bytes(l) != arrival_size(l) ||
            pio_model_peek(&l->cable.pio, 0) != 0 || !pio_model_is_read(&l->cable.pio) ||
            !arrival_is_right(l))
            return false;
        arrived |= bit;
    }
    if (members == 0 || arrived != members)
        return members != 0;
    FOR_EACH_LINK (l, w) {
        if (l->board == b && ring_bytes(l) != 0 && arrival_passes(l)) {
            l->cable.pio.tail += arrival_size(l);
            link_responder_count_message(&l->responder);
            release(l);
        }
    }
    w->quick_releases++;
    return true;
}

static void serve_board(struct wired_cluster *w, struct board *b)
{
    if (watch_barrier(w, b) && cluster_random(w->cluster, 16) != 0)
        return;
    FOR_EACH_LINK (l, w)
        if (l->board == b)
            receive(l);
    FOR_EACH_LINK (l, w)
        if (l->board == b)
            offer(l);
}

static void serve(struct noisy_cable *cable, bool must)
{
    struct wired_link *l = (struct wired_link *)cable;

    if (must || noisy_cable_random(cable, 2))
        serve_board(l->wired, l->board);
}

/* ---- The lower end ---- */

void wired_link_open(struct wired_link *l)
{
    uint32_t nonce = (uint32_t)mix(l->cable.random++, 4);

    if (l->wired->wraps)
        nonce |= 0xffc0ffc0;
    link_open(&l->initiator, &l->cable.port, nonce, 0, l->wired->bare && !l->child);
}

static bool release_passes(struct wired_link *l, unsigned number, bool taken)
{
    return witness(&l->wired->tokens, holds_barrier(&l->responder.window, number, MSG_RELEASE),
                   taken);
}

static bool take_message(struct wired_link *l, struct frame *frame)
{
    const struct link_window before = l->initiator.window;

    *frame = (struct frame){0};
    l->cable.first_read = 0;
    bool taken = link_receive(&l->initiator, &l->cable.port, 0, true, frame);
    unsigned size = frame_size(frame);
    if (l->cable.first_read == RELEASE_BYTES)
        taken = release_passes(l, before.received, taken);
    else if (l->cable.first_read && frame_count_is_valid(frame->count))
        taken &=
            witness(&l->wired->frames, is_among(l->cable.pio.offers, MODEL_OFFERS, frame, size),
                    link_crc(link_window_seed(&before, frame), frame, size) == 0);
    l->messages += taken;
    l->wired->cluster->activity += taken;
    return taken;
}

static void serve_uplink(struct wired_link *l)
{
    struct engine *e = &l->child->engine;
    struct frame frame;

    if (engine_pending(e) & 1U << UPLINK && link_has_room(&l->initiator)) {
        const struct queued *next = engine_peek(e, UPLINK);
        link_queue(&l->initiator, next->message, next->length,
                   likely_answer_length(next->message, next->length));
        engine_pop(e, UPLINK);
        link_transmit(&l->initiator, &l->cable.port);
    } else if (take_message(l, &frame)) {
        cluster_inject(l->child, UPLINK, frame.message, frame_length(&frame));
    }
    if (l->initiator.stage == (l->up ? LINK_OPEN : LINK_OPENING))
        return;
    l->up = l->initiator.stage == LINK_OPEN;
    (l->up ? engine_port_up : engine_port_down)(e, UPLINK);
    if (!l->up)
        wired_link_open(l);
}

static struct wired_link *link_of(struct transport *t)
{
    return (struct wired_link *)((char *)t - offsetof(struct wired_link, transport));
}

static int outcome(struct wired_link *l, int result)
{
    if (!link_has_failed(&l->initiator))
        return result;
    result = link_fault(&l->initiator, &l->cable.port);
    snprintf(l->transport.error, TRANSPORT_ERROR_MAX, "%.*s", TRANSPORT_ERROR_MAX - 1,
             fault_latest()->message);
    return result;
}

static int node_send(struct transport *t, const uint8_t *message, size_t length,
                     size_t answer_length)
{
    struct wired_link *l = link_of(t);
    struct link_initiator *link = &l->initiator;

    link_await_room(link, &l->cable.port);
    if (link_has_failed(link))
        return outcome(l, 0);
    if (message[0] == MSG_BARRIER && message[1] == JOB_HANDLE && link_is_at_rest(link) &&
        noisy_cable_random(&l->cable, 2)) {
        unsigned number = link->window.received;
        l->released = link_barrier(link, &l->cable.port) && release_passes(l, number, true);
    } else {
        link_queue(link, message, (unsigned)length, (unsigned)answer_length);
        link_transmit(link, &l->cable.port);
    }
    return outcome(l, 0);
}

static int node_receive(struct transport *t, uint8_t *message, bool spin)
{
    struct wired_link *l = link_of(t);
    struct frame frame;

    (void)spin;
    if (l->released)
        frame_set_barrier(&frame, MSG_RELEASE);
    else if (!take_message(l, &frame))
        return outcome(l, 0);
    l->released = false;
    memcpy(message, frame.message, frame_length(&frame));
    return (int)frame_length(&frame);
}

static void node_close(struct transport *t)
{
    struct wired_link *l = link_of(t);

    link_disconnect(&l->initiator, &l->cable.port);
    serve(&l->cable, true);
    l->up = false;
}

static struct transport *connect_node(struct cluster *c, int node)
{
    static const struct transport_ops ops = {
        .send = node_send, .receive = node_receive, .close = node_close};
    struct wired_link *l = &((struct wired_cluster *)c->cabling)->links[node];

    l->transport.ops = &ops;
    l->up = true;
    wired_link_open(l);
    return &l->transport;
}

/* A broker repeats what stays unacknowledged, since its rank may be computing. */
static void look_as_broker(struct wired_link *l)
{
    const struct link_window *window = &l->initiator.window;

    if (l->cable.now - l->looked < LOOK_PERIOD)
        return;
    if (link_window_unacknowledged(window) && window->acknowledged == l->acknowledged)
        link_repeat(&l->initiator, &l->cable.port);
    l->acknowledged = window->acknowledged;
    l->looked = l->cable.now;
}

/* ---- The cluster ---- */

/* A cable's time goes faster while nothing moves on it. Gives how much has passed. */
static int64_t pause_link(struct wired_link *l)
{
    if (l->cable.transfers != l->transfers)
        l->used = l->cable.now;
    l->transfers = l->cable.transfers;

    int64_t ns = clock_min(MICROSECOND + (l->cable.now - l->used) / 2,
                           clock_min(MICROSECOND + l->wired->stalled, LONGEST_STEP));
    noisy_cable_pause(&l->cable, ns);
    return ns;
}

static void step(struct cluster *c, unsigned percent)
{
    struct wired_cluster *w = c->cabling;
    int64_t ns = LONGEST_STEP;

    FOR_EACH_LINK (l, w) {
        if (l->child && cluster_random(c, 100) < percent)
            serve_uplink(l);
        else if (!l->child && l->up)
            look_as_broker(l);
    }
    for (int i = 0; i < c->board_count; i++)
        serve_board(w, c->boards[i]);
    FOR_EACH_LINK (l, w)
        ns = clock_min(ns, pause_link(l));
    w->stalled = c->activity == w->activity ? w->stalled + ns : 0;
    w->activity = c->activity;
}

static void add_link(struct wired_cluster *w, struct board *b, unsigned port, struct board *child)
{
    struct wired_link *l = &w->links[w->count++];

    REQUIRE(w->count <= WIRED_CABLES_MAX);
    *l = (struct wired_link){
        .wired = w, .board = b, .child = child, .responder.port = (uint8_t)port};
    noisy_cable_init(&l->cable, w->cluster->random++);
    l->cable.serve = serve;
}

void wired_cluster_reset(struct wired_cluster *w, struct board *b)
{
    engine_init(&b->engine, b->parent ? UPLINK : ENGINE_NO_PORT);
    FOR_EACH_LINK (l, w) {
        if (l->board == b) {
            l->responder = (struct link_responder){.port = l->responder.port};
            l->cable.pio = (struct pio_model){.token_bits = TOKEN_BITS};
        }
    }
    FOR_EACH_LINK (l, w) {
        if (l->child == b) {
            l->up = false;
            wired_link_open(l);
        }
    }
}

struct wired_cluster *wired_cluster_new(int nodes, uint64_t seed)
{
    struct wired_cluster *w = allocate(sizeof *w);
    struct cluster *c = w->cluster = cluster_new(nodes, seed);

    c->cabling = w;
    c->connect = connect_node;
    c->step = step;
    for (int node = 0; node < nodes; node++)
        add_link(w, c->cables[node].board, c->cables[node].port, NULL);
    for (int i = 1; i < c->board_count; i++)
        add_link(w, c->boards[i]->parent, c->boards[i]->parent_port, c->boards[i]);
    for (int i = 0; i < c->board_count; i++)
        wired_cluster_reset(w, c->boards[i]);
    return w;
}

void wired_cluster_free(struct wired_cluster *w)
{
    cluster_free(w->cluster);
    free(w);
}

static void describe(struct wired_cluster *w)
{
    FOR_EACH_LINK (l, w) {
        const struct link_initiator *i = &l->initiator;
        const struct link_window *node = &i->window, *box = &l->responder.window;
        printf("# cable %d: stage %d, periods %d and %d; up: %d sent, %d received, %d "
               "acknowledged; down: %d, %d, %d\n",
               (int)(l - w->links), i->stage, i->rate[LINK_UP].period, i->rate[LINK_DOWN].period,
               node->sent, box->received, node->acknowledged, box->sent, node->received,
               box->acknowledged);
    }
}

bool wired_cluster_run(struct wired_cluster *w, struct script *s,
                       void (*between)(struct wired_cluster *, struct script *))
{
    w->stalled = 0;
    for (int rank = 0; rank < s->size; rank++) {
        while (s->actors[rank].current) {
            script_run_for(s, 1);
            if (w->stalled > HANG)
                describe(w);
            if (w->stalled > HANG || wired_cluster_was_fooled(w))
                return false;
            if (between)
                between(w, s);
        }
    }
    return true;
}
