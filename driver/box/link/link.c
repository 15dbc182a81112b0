#include "link.h"

#include "driver/os/value.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "papers.h"
#include "wires.h"

enum { WATCH_NS = LINK_WATCH_US * 1000, POLL_NS = 100 * 1000 * 1000 };

struct link {
    struct transport transport;
    struct pin_wires io;
    struct link_state *state;
    struct link_initiator *node;
    bool owns_session;
    bool looked; /* wait() has just read the wires, so the next call need not */
    struct link_state unshared;
};

static uint64_t now_ns(struct link *l)
{
    return l->io.pins->ops->now_ns(l->io.pins);
}

static int explain(struct link *l)
{
    static const char *const causes[] = {
        [LINK_FAILED_ABSENT] = "no box is on the cable: it is unplugged or has no power",
        [LINK_FAILED_NOISE] = "the box cannot be reached over the cable; `papers doctor` tests it",
        [LINK_FAILED_FORGOTTEN] = "the box was reset, or has lost touch with this node",
        [LINK_FAILED_BARRIER] = TRANSPORT_FAKED_RELEASE,
    };
    char *text = l->transport.error;
    size_t size = sizeof l->transport.error;

    if (l->io.error)
        snprintf(text, size, "the link's lines failed: %s", strerror(-l->io.error));
    else if (l->node->failure == LINK_FAILED_VERSION)
        snprintf(text, size, "the box speaks link version %u, and this library version %u",
                 l->node->box_version, LINK_VERSION);
    else
        snprintf(text, size, "%s", causes[l->node->failure]);
    return PAPERS_EBOX;
}

static bool has_failed(const struct link *l)
{
    return l->io.error || l->node->stage == LINK_FAILED;
}

/* Ends a call, with nothing left unwritten. */
static int finish(struct link *l, int result)
{
    if (l->node->stage == LINK_FAILED && l->node->line.levels & LINK_DATA)
        link_abandon(&l->node->line, &l->io.wires);
    pin_wires_flush(&l->io);
    l->transport.recoveries = l->node->retries;
    return has_failed(l) ? explain(l) : result;
}

static void observe(struct link *l, unsigned lines)
{
    link_initiator_observe(l->node, &l->io.wires, lines);
    /* A good frame that has just been read is no reason to look at the clock. */
    bool was_served = (lines & LINK_OFFER) == LINK_OFFER && l->node->stage != LINK_BROKEN;
    if (!was_served && !link_initiator_settled(l->node))
        link_initiator_watch(l->node, &l->io.wires, (uint32_t)(now_ns(l) / 1000));
}

static void look(struct link *l)
{
    if (!l->looked)
        observe(l, pin_wires_read(&l->io));
    l->looked = false;
}

static void await_change(struct link *l, uint64_t limit_ns)
{
    if (!link_initiator_settled(l->node) && limit_ns > WATCH_NS)
        limit_ns = WATCH_NS;
    observe(l, pin_wires_wait(&l->io, l->node->seen, limit_ns));
}

/* Waits until the box has all that we have for it. Recovery gives up in the end, so this ends. */
static void drain(struct link *l)
{
    const struct link_initiator *n = l->node;

    link_initiator_speak(l->node, &l->io.wires);
    while (!has_failed(l) && (n->loaded || n->stage != LINK_READY))
        await_change(l, WATCH_NS);
}

static int link_send(struct transport *t, const uint8_t *message, size_t length)
{
    struct link *l = (struct link *)t;

    if (l->node->loaded)
        drain(l);
    if (has_failed(l))
        return explain(l);
    /* The box may arm afresh at the end of this one, and so go back to phase 0. */
    if (length == 1 && *message == MSG_BARRIER)
        l->node->pledge = LINK_ANY_PHASE;
    link_initiator_load(l->node, message, (unsigned)length);
    l->looked = false;
    drain(l);
    return finish(l, 0);
}

static int link_receive(struct transport *t, uint8_t *message)
{
    struct link *l = (struct link *)t;

    if (l->node->taken == l->node->received)
        look(l);
    const uint8_t *next = link_initiator_take(l->node);
    if (!next)
        return finish(l, 0);
    int length = next[0];
    memcpy(message, next + 1, (size_t)length);
    link_initiator_speak(l->node, &l->io.wires);
    pin_wires_flush(&l->io);
    return length;
}

static int link_wait(struct transport *t, uint64_t limit_ns)
{
    struct link *l = (struct link *)t;
    struct link_initiator *n = l->node;

    if (n->taken != n->received || has_failed(l) ||
        (l->state->arrived && link_initiator_released(n)))
        return finish(l, 0);
    unsigned before = n->seen;
    await_change(l, limit_ns < POLL_NS ? limit_ns : POLL_NS);
    l->looked = true;

    /* Noise can clock a frame away unseen. The answer to a poll shows that up. */
    if (n->seen == before && n->taken == n->received) {
        uint64_t now = now_ns(l);
        if (now - l->state->polled_ns >= POLL_NS) {
            l->state->polled_ns = now;
            n->poll_due = true;
        }
    }
    return finish(l, 0);
}

static uint64_t link_now(struct transport *t)
{
    return now_ns((struct link *)t);
}

static int link_barrier_reset(struct transport *t, int armed)
{
    struct link *l = (struct link *)t;

    /* A disarmed box ignores the wires, so they stay put until it is armed again. */
    l->state->arrived = false;
    l->node->pledge = armed ? LINK_OUR_PHASE : LINK_ANY_PHASE;
    if (!armed)
        return 0;
    link_write_phase(&l->node->line, &l->io.wires, false);
    l->node->box_phase = false;
    return link_send(t, NULL, 0);
}

static int link_barrier_arrive(struct transport *t)
{
    struct link *l = (struct link *)t;
    struct link_line *line = &l->node->line;

    /* After a frame the box counts every edge as a bit, until it gives the turn back. */
    if (l->node->stage != LINK_READY)
        drain(l);
    l->node->box_phase = line->levels & LINK_ARRIVE;
    link_write_phase(line, &l->io.wires, !l->node->box_phase);
    l->node->pledge = LINK_JUST_ARRIVED;
    l->state->arrived = true;
    l->looked = false;
    return finish(l, 0);
}

static int link_barrier_test(struct transport *t)
{
    struct link *l = (struct link *)t;

    if (!link_initiator_released(l->node))
        look(l);
    if (!link_initiator_released(l->node) || l->node->failure == LINK_FAILED_BARRIER)
        return finish(l, 0);
    l->node->pledge = LINK_OUR_PHASE;
    l->state->arrived = l->looked = false;
    pin_wires_flush(&l->io);
    return 1;
}

static void end_session(struct link *l)
{
    if (!has_failed(l))
        drain(l);
    if (!has_failed(l))
        link_initiator_announce(l->node, &l->io.wires, LINK_CLOSE);
    pin_wires_flush(&l->io);
}

static void link_close(struct transport *t)
{
    struct link *l = (struct link *)t;

    if (l->owns_session) {
        end_session(l);
        /* With DATA low, whatever the lines do once they are let go cannot release a barrier. */
        link_seize(&l->node->line, &l->io.wires);
    }
    l->io.pins->ops->close(l->io.pins);
    free(l);
}

static const struct transport_ops link_ops = {
    .send = link_send,
    .receive = link_receive,
    .wait = link_wait,
    .now = link_now,
    .close = link_close,
    .barrier_reset = link_barrier_reset,
    .barrier_arrive = link_barrier_arrive,
    .barrier_test = link_barrier_test,
};

static void attach(struct link *l, struct papers_pins *pins, struct link_state *state)
{
    l->transport.ops = &link_ops;
    l->state = state ? state : &l->unshared;
    l->node = &l->state->node;
    pin_wires_init(&l->io, pins);
}

static uint32_t session_number(void)
{
    struct timespec time;

    clock_gettime(CLOCK_REALTIME, &time);
    return (uint32_t)time.tv_nsec ^ (uint32_t)time.tv_sec << 20 ^ (uint32_t)getpid() * 0x9e3779b1U;
}

static int begin_session(struct link *l, uint32_t pace_ns)
{
    link_initiator_start(l->node, &l->io.wires, session_number(), pace_ns);
    l->state->arrived = false;
    drain(l);
    l->state->polled_ns = now_ns(l);
    return finish(l, 0);
}

int link_chosen_pace(uint32_t *pace_ns, char *error, size_t size)
{
    char problem[VALUE_PROBLEM_MAX];
    double seconds = LINK_GAP_NS * 1e-9;
    const char *text = value_variable("PAPERS_PACE");
    double chosen =
        value_seconds("PAPERS_PACE", text, "ns", &seconds, problem) ? seconds * 1e9 + 0.5 : 0;

    if (chosen >= LINK_GAP_NS && chosen < LINK_GAP_MAX_NS + 1) {
        *pace_ns = (uint32_t)chosen;
        return 0;
    }
    snprintf(error, size,
             "PAPERS_PACE is \"%s\"; give the nanoseconds between edges, from %d to %d",
             VALUE_SHOW(text), LINK_GAP_NS, LINK_GAP_MAX_NS);
    return PAPERS_ECONFIG;
}

static int begin_at_chosen_pace(struct link *l)
{
    uint32_t pace_ns;
    int result = link_chosen_pace(&pace_ns, l->transport.error, sizeof l->transport.error);

    return result < 0 ? result : begin_session(l, pace_ns);
}

int link_transport_share(struct transport **out, struct papers_pins *pins, struct link_state *state,
                         bool begin, char *error, size_t size)
{
    struct link *l = calloc(1, sizeof *l);

    if (!l) {
        snprintf(error, size, "out of memory");
        pins->ops->close(pins);
        return PAPERS_ENOMEM;
    }
    attach(l, pins, state);
    int result = begin ? begin_at_chosen_pace(l) : 0;
    if (result < 0) {
        snprintf(error, size, "%s", l->transport.error);
        link_close(&l->transport);
        return result;
    }
    l->owns_session = begin;
    *out = &l->transport;
    return 0;
}

int link_transport_open(struct transport **out, struct papers_pins *pins, char *error, size_t size)
{
    return link_transport_share(out, pins, NULL, true, error, size);
}

void link_state_interrupted(struct link_state *state)
{
    state->node.pledge = LINK_ANY_PHASE; /* it may have arrived, and not yet said so */
    link_initiator_recover(&state->node);
}

int link_count_errors(struct papers_pins *pins, uint32_t gap_ns, int rounds, char *error,
                      size_t size)
{
    struct link l = {0};
    int errors = 0;

    attach(&l, pins, NULL);
    int result = begin_session(&l, gap_ns);
    for (int round = 0; round < rounds && result == 0; round++) {
        uint32_t retries = l.node->retries;
        l.node->line.gap_ns = gap_ns;
        l.node->poll_due = true;
        drain(&l);
        errors += l.node->retries != retries;
        result = finish(&l, 0);
    }
    end_session(&l);
    if (result < 0)
        snprintf(error, size, "%s", l.transport.error);
    return result < 0 ? result : errors;
}
