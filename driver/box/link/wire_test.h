/* Finds the wire at fault in a cable, even one that can carry no frame. See docs/link.md. */
#ifndef DRIVER_BOX_LINK_WIRE_TEST_H
#define DRIVER_BOX_LINK_WIRE_TEST_H

#include <stdbool.h>

#include "driver/box/ports/pins.h"

enum wire_fault {
    WIRE_SOUND,
    WIRE_STUCK_LOW,  /* or open, if the far end pulls it down: all wires but STROBE */
    WIRE_STUCK_HIGH, /* or open, for STROBE */
    WIRE_SWAPPED,
    WIRE_SHORTED,
};

/* Wires are numbered by their bits, as in pinmap.h. `other` is for a swap or a short. */
struct wire_finding {
    enum wire_fault fault;
    unsigned wire, other;
};

enum wire_outcome {
    WIRES_EXPLAINED, /* by `up` and `down`, which may both be sound */
    WIRES_SILENT,    /* all three always read low: no box, no power, or no ground */
    WIRES_UNEXPLAINED,
};

struct wire_report {
    enum wire_outcome outcome;
    struct wire_finding up, down;
    uint8_t seen[8]; /* the downward wires, for each state of the upward ones */
};

/*
 * Names up to one fault in each direction. It takes about 0.3 s, and ends any session on the port.
 * Returns 0, or a negative errno from the pins, which stay open.
 */
int link_test_wires(struct papers_pins *pins, struct wire_report *report);

/* Fills in the rest of a report from `seen`. */
void link_explain_wires(struct wire_report *report);

/* What `lines` become on their way through a fault. A short reads as either AND or OR. */
unsigned wire_distort(const struct wire_finding *finding, bool high_wins, unsigned lines);

#endif
