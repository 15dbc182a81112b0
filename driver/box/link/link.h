/* The six-wire link as a transport, on any kind of pin access. See docs/link.md. */
#ifndef DRIVER_BOX_LINK_LINK_H
#define DRIVER_BOX_LINK_LINK_H

#include "driver/box/client/transport.h"
#include "driver/box/ports/pins.h"
#include "engine/link/initiator.h"

/* All that is known about one cable. It holds no pointer, so it can live in shared memory. */
struct link_state {
    struct link_initiator node;
    uint64_t polled_ns; /* when the box was last asked whether a frame had gone astray */
    bool arrived;       /* in the wire barrier, and not yet told of the release */
};

/*
 * Begins a session with the box, at the pace that $PAPERS_PACE gives. The transport owns `pins`
 * from then on, and they are closed on failure too. Returns 0, or a PAPERS_E code and its cause.
 */
int link_transport_open(struct transport **out, struct papers_pins *pins, char *error, size_t size);

/*
 * The same for a cable that processes share, each with its own `pins`, and one at a time. The one
 * that passes `begin` begins the session, and ends it when it closes; the others only attach.
 */
int link_transport_share(struct transport **out, struct papers_pins *pins, struct link_state *state,
                         bool begin, char *error, size_t size);

/* Reads $PAPERS_PACE, or gives the default. Returns 0, or a PAPERS_E code and its cause. */
int link_chosen_pace(uint32_t *pace_ns, char *error, size_t size);

/* Call it on taking a cable from a process that died inside a call: the link then recovers. */
void link_state_interrupted(struct link_state *state);

/*
 * Begins a session with `gap_ns` between edges, makes `rounds` round trips, and ends it. Returns
 * how many needed a retry, or a PAPERS_E code and its cause. The pins stay open.
 */
int link_count_errors(struct papers_pins *pins, uint32_t gap_ns, int rounds, char *error,
                      size_t size);

#endif
