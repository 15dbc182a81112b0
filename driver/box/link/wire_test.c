#include "wire_test.h"

#include <string.h>

#include "engine/link/initiator.h"
#include "wires.h"

enum {
    SLOW_GAP_NS = 250,
    SETTLE_NS = 1000 * 1000,
    KNOCK_NS = 25 * 1000 * 1000, /* the box looks every 20 ms */
    KNOCKS = 10,
    STATES = 8,
};

static const struct wire_finding suspects[] = {
    {WIRE_SOUND, 0, 0},      {WIRE_STUCK_LOW, 0, 0},  {WIRE_STUCK_LOW, 1, 1},
    {WIRE_STUCK_LOW, 2, 2},  {WIRE_STUCK_HIGH, 0, 0}, {WIRE_STUCK_HIGH, 1, 1},
    {WIRE_STUCK_HIGH, 2, 2}, {WIRE_SWAPPED, 0, 1},    {WIRE_SWAPPED, 0, 2},
    {WIRE_SWAPPED, 1, 2},    {WIRE_SHORTED, 0, 1},    {WIRE_SHORTED, 0, 2},
    {WIRE_SHORTED, 1, 2},
};

enum { SUSPECTS = sizeof suspects / sizeof *suspects };

unsigned wire_distort(const struct wire_finding *finding, bool high_wins, unsigned lines)
{
    unsigned wires = 1U << finding->wire | 1U << finding->other;
    bool differ = (lines & wires) != 0 && (lines & wires) != wires;

    switch (finding->fault) {
    case WIRE_STUCK_LOW:
        return lines & ~wires;
    case WIRE_STUCK_HIGH:
        return lines | wires;
    case WIRE_SWAPPED:
        return differ ? lines ^ wires : lines;
    case WIRE_SHORTED:
        return !differ ? lines : high_wins ? lines | wires : lines & ~wires;
    default:
        return lines;
    }
}

static bool accounts_for(const struct wire_report *report, bool up_high, bool down_high)
{
    for (unsigned lines = 0; lines < STATES; lines++) {
        unsigned shown = link_test_pattern[wire_distort(&report->up, up_high, lines)];
        if (wire_distort(&report->down, down_high, shown) != report->seen[lines])
            return false;
    }
    return true;
}

void link_explain_wires(struct wire_report *report)
{
    static const uint8_t silence[STATES];

    report->outcome = WIRES_EXPLAINED;
    for (unsigned pair = 0; pair < SUSPECTS * SUSPECTS; pair++) {
        report->up = suspects[pair / SUSPECTS];
        report->down = suspects[pair % SUSPECTS];
        for (unsigned winners = 0; winners < 4; winners++)
            if (accounts_for(report, winners & 1, winners & 2))
                return;
    }
    report->up = report->down = suspects[0];
    report->outcome = memcmp(report->seen, silence, STATES) ? WIRES_UNEXPLAINED : WIRES_SILENT;
}

static void hold(struct pin_wires *io, unsigned lines, uint64_t time_ns)
{
    io->wires.write(&io->wires, &(uint8_t){(uint8_t)lines}, 1, 0);
    pin_wires_sleep(io, time_ns);
}

/* A frame needs DATA and STROBE, and knocking needs ARRIVE: so one of them gets through. */
static void enter_test(struct pin_wires *io, struct link_initiator *node)
{
    link_initiator_start(node, &io->wires, 0, SLOW_GAP_NS);
    pin_wires_sleep(io, SETTLE_NS);
    link_initiator_announce(node, &io->wires, LINK_TEST);
    for (unsigned knock = 0; knock < KNOCKS; knock++)
        hold(io, knock % 2 ? PAPERS_PINS_ALL : 0, KNOCK_NS);
}

int link_test_wires(struct papers_pins *pins, struct wire_report *report)
{
    struct link_initiator node;
    struct pin_wires io;

    pin_wires_init(&io, pins);
    enter_test(&io, &node);
    for (unsigned lines = 0; lines < STATES; lines++) {
        hold(&io, lines, SETTLE_NS);
        report->seen[lines] = (uint8_t)pin_wires_read(&io);
    }
    node.line.levels = PAPERS_PINS_ALL;
    link_write_break(&node.line, &io.wires);
    hold(&io, 0, 0);
    link_explain_wires(report);
    return io.error;
}
