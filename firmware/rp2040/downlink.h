/* One port that serves a node or a child box, as downlinks.c and express.c share it. */
#ifndef PAPERS_DOWNLINK_H
#define PAPERS_DOWNLINK_H

#include "box.h"
#include "engine/link/responder.h"
#include "health.h"
#include "port.h"

struct downlink {
    uint8_t code, size; /* of the frame that the express path has checked; `part` is its body */
    uint32_t part[2];
    struct port port;
    struct link_responder link;
    struct health health;
};

extern struct downlink downlinks[PINMAP_PORTS];

/* Sets of ports. */
extern struct downlinks {
    uint32_t served; /* all but the uplink and those under test */
    uint32_t testing;
    uint32_t in_step;
    uint32_t offering; /* a frame is on offer */
    uint32_t due;      /* may have a frame to offer */
    uint32_t patient;  /* owed an acknowledgement, which can wait for the result */
    uint32_t prepared; /* for a vote, since their counts of messages last changed */
    unsigned patience; /* turns of the main loop */
    /* The members of each set, then NULL: this processor cannot count zeros. */
    struct downlink *lists[1 << PINMAP_PORTS][2 * PINMAP_PORTS];
} ports;

#define FOR_EACH(d, set)                                                                           \
    for (struct downlink *const *at = ports.lists[set], *(d); ((d) = *at); at++)

static inline void downlink_be_patient(const struct downlink *d)
{
    enum { PATIENCE_TURNS = 48 }; /* about 20 us, if nothing else is going on */

    if (!ports.patient)
        ports.patience = PATIENCE_TURNS;
    ports.patient |= d->port.bit;
}

/* The ports that are in step, and have nothing to say. */
static inline uint32_t downlinks_at_rest(void)
{
    return ports.in_step & ~(ports.offering | ports.due | engine_pending(&box));
}

static inline void downlink_offer(struct downlink *d)
{
    /* From here the node sees no release, so the phase in the frame is the newest that it has. */
    port_show_state(&d->port);

    struct link_slot *slot = link_responder_compose(&d->link, port_phase(&d->port));
    port_offer(&d->port, &slot->lead, slot->size);
    ports.offering |= d->port.bit;
}

#endif
