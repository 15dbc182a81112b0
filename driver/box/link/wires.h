/* The link's wires, on any kind of pin access. */
#ifndef DRIVER_BOX_LINK_WIRES_H
#define DRIVER_BOX_LINK_WIRES_H

#include "driver/box/ports/pins.h"
#include "engine/link/signalling.h"

struct pin_wires {
    struct link_wires wires;
    struct papers_pins *pins;
    int error; /* the first negative errno; after it the wires do nothing, and read as absent */
};

enum wire_activity { WIRES_WAITING, WIRES_SENDING, WIRES_RECEIVING, WIRE_ACTIVITIES };

/* Where the time on the wires goes. Start from zeroes. Waiting is not counted. */
struct wire_meter {
    enum wire_activity activity;
    uint64_t since_ns, spent_ns[WIRE_ACTIVITIES];
};

/* NULL, unless a single-threaded benchmark is taking a call apart. */
extern struct wire_meter *pin_wires_meter;

void pin_wires_init(struct pin_wires *w, struct papers_pins *pins);

/* The downward wires. */
unsigned pin_wires_read(struct pin_wires *w);

/* As pin_wires_read(), once they differ from `seen` or `limit_ns` has passed. */
unsigned pin_wires_wait(struct pin_wires *w, unsigned seen, uint64_t limit_ns);

void pin_wires_sleep(struct pin_wires *w, uint64_t time_ns);
void pin_wires_flush(struct pin_wires *w);

#endif
