/* The line code at the end of a link that clocks it: a node, or a child box's uplink. */
#ifndef LINK_SIGNALLING_H
#define LINK_SIGNALLING_H

#include "frame.h"

enum {
    LINK_GAP_NS = 45, /* between two edges, at the fastest pace */
    LINK_GAP_MAX_NS = 20000,
    LINK_SYMBOLS_PER_BYTE = 4,
};

/* The pins. Whoever provides them puts this first in its own state, and keeps any error there. */
struct link_wires {
    /* Sets the upward wires to each of `count` (at least 1) levels, with `gap_ns` after each. */
    void (*write)(struct link_wires *wires, const uint8_t *out, unsigned count, uint32_t gap_ns);

    /* The same, and after each gap in[i] = the downward wires. */
    void (*exchange)(struct link_wires *wires, const uint8_t *out, uint8_t *in, unsigned count,
                     uint32_t gap_ns);

    /* Lets `gap_ns` pass since the last write. */
    void (*pause)(struct link_wires *wires, uint32_t gap_ns);
};

struct link_line {
    uint8_t levels;        /* as last written; at rest DATA is high and STROBE equals ARRIVE */
    uint8_t release_highs; /* in how many symbols of a one-byte frame RELEASE was high */
    uint32_t gap_ns;
};

void link_write_frame(struct link_line *line, struct link_wires *wires, const uint8_t *frame,
                      unsigned size);

/* Clocks in the frame on offer, of at most LINK_FRAME_MAX bytes, and gives its size. */
unsigned link_read_frame(struct link_line *line, struct link_wires *wires, uint8_t *frame);

/* Whatever the box's port was doing, it ends up having seen a bad frame and nothing after it. */
void link_write_break(struct link_line *line, struct link_wires *wires);

/* Lowers DATA, which holds back any release, and gives the downward wires. */
unsigned link_seize(struct link_line *line, struct link_wires *wires);

/* Sets the wires as an unplugged cable leaves them, so that the box gives this end up. */
void link_abandon(struct link_line *line, struct link_wires *wires);

/* Moves ARRIVE and STROBE to one level, in one write. */
void link_write_phase(struct link_line *line, struct link_wires *wires, bool phase);

#endif
