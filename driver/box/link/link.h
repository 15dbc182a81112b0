/* What a host adds to the link's initiator: settings, calls that wait, and words for failures. */
#ifndef DRIVER_BOX_LINK_LINK_H
#define DRIVER_BOX_LINK_LINK_H

#include "driver/driver.h"
#include "engine/link/initiator.h"

struct link_settings {
    unsigned least_period_ns; /* from PAPERS_PACE; 0 leaves it to the link */
    bool bare;                /* from PAPERS_BARRIER */
};

/* Gives 0, or a fault that names the variable. */
int link_read_settings(struct link_settings *settings);

/* Opens a session, and waits until it is open. Gives 0 or a fault. */
int link_connect(struct link_initiator *l, struct link_port *port, struct link_settings settings);

/* Waits until the box has taken enough for link_queue(), or the link has failed. */
void link_await_room(struct link_initiator *l, struct link_port *port);

/* Closes the session once the box has every message, or a LEAVE lost to noise would be a death. */
void link_disconnect(struct link_initiator *l, struct link_port *port);

/* Sets the fault that tells why the link has failed. */
int link_fault(const struct link_initiator *l, const struct link_port *port);

/*
 * The next two need no lock on the link, and change nothing in it. They drop whatever else the box
 * has on offer, which then needs a RETRY.
 */

/* Gives 0 or a fault. */
int link_read_status(const struct link_initiator *l, struct link_port *port,
                     uint8_t record[ENGINE_STATUS_MAX]);

/* False if no answer came. */
bool link_read_clock(const struct link_initiator *l, struct link_port *port, uint8_t tag,
                     struct clock_reading *reading, bool *dropped);

struct link_report {
    unsigned up_period_ns, down_period_ns; /* at the end */
    unsigned rounds, retries;
    int64_t elapsed_ns; /* over the rounds, each a full frame up and a short one down */
};

/* Opens a checked session, makes round trips, and closes it. Gives 0 or a fault. */
int link_probe(struct link_port *port, unsigned rounds, struct link_report *report);

#endif
