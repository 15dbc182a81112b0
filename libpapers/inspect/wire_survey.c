#include "wire_survey.h"

#include "driver/os/clock.h"
#include "engine/link/frame.h"
#include "rp2040/pinmap.h"
#include "rp2040/wire_test.h"

#include <string.h>

#define TICK (WIRE_TEST_TICK_MS * MILLISECOND)

enum { ALL = 7, STATES = 8, MOST_SHOWINGS = 8 };

/* ---- What a fault would do ---- */

static const struct wire_finding suspects[] = {
#define EACH_WIRE(fault)                                                                           \
    {fault, 0, 0, 0}, {fault, 1, 1, 0},                                                            \
    {                                                                                              \
        fault, 2, 2, 0                                                                             \
    }
#define EACH_PAIR(fault)                                                                           \
    {fault, 0, 1, 0}, {fault, 0, 2, 0},                                                            \
    {                                                                                              \
        fault, 1, 2, 0                                                                             \
    }
    {WIRE_SOUND, 0, 0, 0},   EACH_WIRE(WIRE_STUCK_LOW), EACH_WIRE(WIRE_STUCK_HIGH),
    EACH_PAIR(WIRE_SWAPPED), EACH_PAIR(WIRE_SHORTED),
};

/* Each suspect is tried twice, since a short reads as either AND or OR. */
enum { TRIALS = 2 * sizeof suspects / sizeof *suspects };

static unsigned distort(unsigned trial, unsigned levels)
{
    const struct wire_finding *suspect = &suspects[trial / 2];
    unsigned wires = 1U << suspect->wire | 1U << suspect->other;
    bool differ = (levels & wires) != 0 && (levels & wires) != wires;

    switch (suspect->fault) {
    case WIRE_STUCK_LOW:
        return levels & ~wires;
    case WIRE_STUCK_HIGH:
        return levels | wires;
    case WIRE_SWAPPED:
        return differ ? levels ^ wires : levels;
    case WIRE_SHORTED:
        return !differ ? levels : trial % 2 ? levels | wires : levels & ~wires;
    default:
        return levels;
    }
}

static unsigned distort_states(unsigned trial, unsigned states)
{
    unsigned seen = 0;
    for (unsigned state = 0; state < STATES; state++)
        seen |= (states >> state & 1) << distort(trial, state);
    return seen;
}

/*
 * While CS is low, MOSI and SCLK take all four states; at rest only SCLK and CS are high. That
 * tells the three apart, unless the controller lets MOSI rest high, so that is tried last.
 */
static struct wire_finding explain_up(unsigned seen)
{
    enum { SELECTED = 0x0f, REST = 1 << PINMAP_BIT_CS | 1 << PINMAP_BIT_SCLK };
    static const unsigned rests[] = {1 << REST, 1 << REST | 1 << ALL, 1 << ALL};
    struct wire_finding finding = {.fault = WIRE_MUDDLED};
    unsigned high = 0, low = 0;

    for (unsigned i = 0; i < 3 * TRIALS && finding.fault == WIRE_MUDDLED; i++)
        if (distort_states(i % TRIALS, SELECTED | rests[i / TRIALS]) == seen)
            finding = suspects[i % TRIALS / 2];
    for (unsigned state = 0; state < STATES; state++) {
        high |= seen >> state & 1 ? state : 0;
        low |= seen >> state & 1 ? ~state : 0;
    }
    finding.live = high & low;
    return finding;
}

static struct wire_finding explain_down(const uint8_t *slots)
{
    static const uint8_t shown[] = {0, ALL, 1, 2, 4};
    const uint8_t *seen = slots + WIRE_TEST_GAP - 1;
    struct wire_finding finding = {.fault = WIRE_MUDDLED};

    for (unsigned trial = 0; trial < TRIALS && finding.fault == WIRE_MUDDLED; trial++) {
        unsigned same = 0;
        while (same < sizeof shown && distort(trial, shown[same]) == seen[same])
            same++;
        if (same == sizeof shown)
            finding = suspects[trial / 2];
    }
    finding.live = seen[0] ^ seen[1];
    return finding;
}

/* ---- Watching the box blink ---- */

struct watch {
    struct link_port *port;
    int levels; /* of the downward wires, or a negative errno */
    int64_t now, changed;
    uint32_t jitter;
    bool has_moved;
};

/* The box looks once a tick, so this is slow, and uneven: it then comes upon every state. */
static void stir_and_look(struct watch *watch)
{
    static const struct frame unsound = {FRAME_MIN - 1, 0xff, {0xaa, 0xfe}};
    struct link_port *port = watch->port;
    struct frame in = {0};
    int pins = port->write(port, &unsound, FRAME_MIN, LINK_PERIOD_MAX_NS);

    watch->jitter = watch->jitter * 69069 + 1;
    if (pins >= 0)
        pins = port->read(port, &in, 1, LINK_PERIOD_MAX_NS);
    if (pins >= 0)
        pins = port->wait(port, 0, 0);
    if (pins >= 0)
        pins = port->wait(port, (unsigned)pins, 400 * MICROSECOND + (watch->jitter >> 12));

    int levels = pins < 0
                     ? pins
                     : (in.count & 1) << PINMAP_BIT_MISO | !!(pins & LINK_ATTN) << PINMAP_BIT_ATTN |
                           !!(pins & LINK_RELEASE) << PINMAP_BIT_RELEASE;
    watch->now = port->now(port);
    if (levels != watch->levels) {
        watch->changed = watch->now;
        watch->has_moved = true;
    }
    watch->levels = levels;
}

/* Fills in the slots from the gap's last on. False if no gap ends within `ticks`. */
static bool read_showing(struct watch *watch, unsigned ticks, uint8_t *slots)
{
    int64_t deadline = watch->now + ticks * TICK, still;

    do {
        if (watch->levels < 0 || watch->now > deadline)
            return false;
        slots[WIRE_TEST_GAP - 1] = (uint8_t)watch->levels;
        still = watch->changed;
        stir_and_look(watch);
    } while (watch->changed - still < (WIRE_TEST_GAP - 1) * TICK);

    int64_t due = watch->changed + TICK / 3;
    for (unsigned slot = WIRE_TEST_GAP; slot < WIRE_TEST_SLOTS; slot++, due += TICK) {
        while (watch->now < due && watch->levels >= 0)
            stir_and_look(watch);
        slots[slot] = (uint8_t)watch->levels;
    }
    return watch->levels >= 0;
}

static void explain(const uint8_t *slots, struct wire_report *report)
{
    unsigned states = 0;

    report->down = explain_down(slots);
    for (unsigned state = 0; state < STATES; state++)
        states |= (unsigned)(slots[WIRE_TEST_STATES_AT + state] != slots[WIRE_TEST_GAP - 1])
                  << state;
    report->up = explain_up(states);
    if (states != 0)
        report->outcome = WIRES_ANSWER;
}

/*
 * Two showings running must agree, since this process may have been held up in one. A muddle gets
 * longer, since the box may only have missed a state.
 */
int survey_wires(struct link_port *port, struct wire_report *report)
{
    struct watch watch = {.port = port};
    uint8_t slots[WIRE_TEST_SLOTS] = {0}, earlier[WIRE_TEST_SLOTS] = {1};

    stir_and_look(&watch);
    watch.changed = watch.now;
    watch.has_moved = false;
    *report = (struct wire_report){.outcome = WIRES_BABBLE};
    for (int showing = 1; showing <= MOST_SHOWINGS; showing++) {
        if (!read_showing(&watch, WIRE_TEST_ONSET + 2 * WIRE_TEST_SLOTS, slots))
            break;
        if (memcmp(slots, earlier, sizeof slots) == 0)
            explain(slots, report);
        if (report->outcome == WIRES_ANSWER &&
            (report->up.fault != WIRE_MUDDLED || showing >= MOST_SHOWINGS / 2))
            break;
        memcpy(earlier, slots, sizeof slots);
    }
    if (!watch.has_moved)
        report->outcome = WIRES_STILL;

    /* The box gives the wires back once they have been quiet. */
    int pins = watch.levels;
    while (pins >= 0 && port->now(port) < watch.now + (WIRE_TEST_QUIET + 2) * TICK)
        pins = port->wait(port, (unsigned)pins & (LINK_ATTN | LINK_RELEASE), TICK);
    return pins < 0 ? pins : 0;
}
