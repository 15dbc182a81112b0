/*
 * A host's cable to a box, for up to 16 ranks of one job. See docs/drivers.md.
 *
 * The first rank to ask for a cable starts papers-broker, a process that claims the hardware,
 * watches the ranks and sends heartbeats. It lets go as the last rank closes.
 */
#ifndef DRIVER_BOX_BROKER_CABLE_H
#define DRIVER_BOX_BROKER_CABLE_H

#include "driver/box/client/client_api.h"
#include "driver/box/ports/pins.h"
#include "engine/protocol.h"

#include <poll.h>

enum { CABLE_RANKS_MAX = 16 };

/* What another process needs to drive lines that the broker has claimed. */
struct pins_ticket {
    int fd_count, fds[2];
    uint8_t data[64];
};

/*
 * How a kind of cable is reached: it has either open(), or the two calls for pins. Each returns 0
 * or the result of one of fault.h's calls. broker_main.c lists them all.
 */
struct carrier {
    const char *name;

    /* In any rank. Gives the one name of the cable that `arguments` means, and claims nothing. */
    int (*identify)(const char *arguments, char *name, size_t size);

    /* In the broker, which then carries every message. `ready` is as in endpoint.h. */
    int (*open)(const char *arguments, struct transport **transport, struct pollfd *ready);

    /*
     * In the broker, and then in each rank, which drives the link itself. attach_pins() owns the
     * ticket's descriptors, even if it fails. One process uses them at a time, except that one
     * may be inside wait() while another has the cable, so that call must leave the outputs alone.
     */
    int (*open_pins)(const char *arguments, struct papers_pins **pins, struct pins_ticket *ticket);
    int (*attach_pins)(const char *arguments, const struct pins_ticket *ticket,
                       struct papers_pins **pins);
};

/* A driver's open(). The rest of the driver is CLIENT_DRIVER_CALLS. */
int cable_open(const struct carrier *carrier, const char *arguments, const struct job_spec *spec,
               struct box_group **job);

/* Asks the box for its status record without joining, even during a job. Gives 0 or a fault. */
int cable_read_status(const struct carrier *carrier, const char *arguments,
                      uint8_t record[ENGINE_STATUS_MAX]);

#endif
