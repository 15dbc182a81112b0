/* The wire survey on a model of a cable and a box: every pair of faults, and awkward hosts. */
#include "libpapers/inspect/wire_survey.h"
#include "rp2040/wire_test.h"
#include "tests/tap.h"

#include <errno.h>
#include <string.h>

enum { MOSI = 1, SCLK = 2, CS = 4, TICK_NS = WIRE_TEST_TICK_MS * 1000000, FAULTS = 16 };

/* What each of three wires becomes, for each state of them. */
struct damage {
    enum wire_fault fault;
    unsigned wire, other;
    uint8_t gives[8];
};

struct model {
    struct link_port port;
    struct damage up, down;
    unsigned slowness; /* of the host's clock */
    unsigned rest;
    int64_t stall_at, fail_at; /* if not 0 */
    int64_t now, next_tick;
    unsigned ticks, states, shown;
};

static struct damage damage(enum wire_fault fault, unsigned wire, unsigned other, bool high)
{
    struct damage made = {fault, wire, other, {0}};

    for (unsigned state = 0; state < 8; state++) {
        bool level[3] = {state & 1, state & 2, state & 4}, a = level[wire], b = level[other];
        if (fault == WIRE_SWAPPED)
            level[wire] = b, level[other] = a;
        else if (fault == WIRE_SHORTED)
            level[wire] = level[other] = high ? a || b : a && b;
        else if (fault != WIRE_SOUND)
            level[wire] = fault == WIRE_STUCK_HIGH;
        made.gives[state] = (uint8_t)(level[0] | level[1] << 1 | level[2] << 2);
    }
    return made;
}

static struct damage nth_damage(unsigned n)
{
    unsigned kind = n / 3, wire = n % 3;

    if (n == FAULTS - 1)
        return damage(WIRE_SOUND, 0, 0, false);
    if (kind < 2)
        return damage(kind ? WIRE_STUCK_HIGH : WIRE_STUCK_LOW, wire, wire, false);
    return damage(kind == 2 ? WIRE_SWAPPED : WIRE_SHORTED, wire / 2, wire ? 2 : 1, kind == 4);
}

/* This box takes a single sample a tick, which is the least that a real one sees. */
static void hold(struct model *m, unsigned levels, int64_t ns)
{
    for (m->now += ns; m->next_tick <= m->now; m->next_tick += TICK_NS) {
        unsigned slot = (++m->ticks - WIRE_TEST_ONSET) % WIRE_TEST_SLOTS;
        m->states |= 1U << m->up.gives[levels];
        if (m->ticks < WIRE_TEST_ONSET)
            m->shown = 4; /* as an earlier job left RELEASE */
        else if (slot >= WIRE_TEST_STATES_AT)
            m->shown = 7 * (m->states >> (slot - WIRE_TEST_STATES_AT) & 1);
        else
            m->shown = slot < WIRE_TEST_GAP ? 0 : (unsigned)"\7\1\2\4"[slot - WIRE_TEST_GAP];
    }
}

static int write_bytes(struct link_port *port, const void *bytes, unsigned count, unsigned period)
{
    struct model *m = (struct model *)port;

    for (unsigned bit = 0; bit < 8 * count; bit++) {
        unsigned mosi = ((const uint8_t *)bytes)[bit / 8] >> (7 - bit % 8) & 1;
        hold(m, mosi, period / 2 * m->slowness);
        hold(m, mosi | SCLK, period / 2 * m->slowness);
    }
    return m->fail_at && m->now > m->fail_at ? -EIO : 0;
}

static int read_bytes(struct link_port *port, void *bytes, unsigned count, unsigned period)
{
    struct model *m = (struct model *)port;

    write_bytes(port, memset(bytes, 0, count), count, period);
    memset(bytes, m->down.gives[m->shown] & 1 ? 0xff : 0, count);
    return (int)count;
}

static int wait_for_pins(struct link_port *port, unsigned seen, int64_t limit_ns)
{
    struct model *m = (struct model *)port;

    if (m->down.gives[m->shown] >> 1 == seen)
        hold(m, m->rest, limit_ns);
    if (m->stall_at && m->now > m->stall_at) {
        hold(m, m->rest, TICK_NS * 3 / 2);
        m->stall_at = 0;
    }
    return m->down.gives[m->shown] >> 1;
}

static int64_t now(struct link_port *port)
{
    return ((struct model *)port)->now;
}

static struct model model_of(unsigned up, unsigned down)
{
    return (struct model){
        .port = {.write = write_bytes, .read = read_bytes, .wait = wait_for_pins, .now = now},
        .up = nth_damage(up),
        .down = nth_damage(down),
        .slowness = 1,
        .rest = CS | SCLK,
        .next_tick = 1000 + (up * FAULTS + down) * 54321};
}

static bool is_named(const struct wire_finding *found, const struct damage *real)
{
    return found->fault == real->fault && found->wire == real->wire && found->other == real->other;
}

static bool names_both(struct model model)
{
    struct wire_report report;

    return survey_wires(&model.port, &report) == 0 && report.outcome == WIRES_ANSWER &&
           is_named(&report.up, &model.up) && is_named(&report.down, &model.down);
}

int main(void)
{
    unsigned pairs = 0, slow = 0, stalled = 0;
    struct wire_report report;

    for (unsigned i = 0; i < FAULTS * FAULTS; i++) {
        struct model model = model_of(i / FAULTS, i % FAULTS);
        pairs += names_both(model);
        model.stall_at = 600000000 + i * 4000000LL;
        stalled += names_both(model);
        model.stall_at = 0;
        model.slowness = 4;
        slow += names_both(model);
    }
    check(pairs == FAULTS * FAULTS, "it names %u pairs of faults, one each way", pairs);
    check(stalled == FAULTS * FAULTS, "and %u on a host that stalls for 30 ms", stalled);
    check(slow == FAULTS * FAULTS, "and %u at a quarter of the speed", slow);

    struct model model = model_of(FAULTS - 1, FAULTS - 1);
    model.rest |= MOSI;
    check(names_both(model), "MOSI may rest high");
    memset(model.down.gives, 2, sizeof model.down.gives);
    check(survey_wires(&model.port, &report) == 0 && report.outcome == WIRES_STILL,
          "wires that never change are no box");
    model.fail_at = model.now + TICK_NS;
    check(survey_wires(&model.port, &report) == -EIO, "a port that fails ends it");
    return done_testing();
}
