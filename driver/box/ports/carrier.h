/* How a kind of cable is reached. Each call gives 0, or the result of one of fault.h's calls. */
#ifndef DRIVER_BOX_PORTS_CARRIER_H
#define DRIVER_BOX_PORTS_CARRIER_H

#include "engine/link/port.h"

#include <poll.h>
#include <stddef.h>

/* What a rank needs to drive a port that the broker has claimed. */
struct port_ticket {
    int fd_count, fds[2];
    uint8_t data[64];
};

struct carrier {
    const char *name;

    /* In any rank. Gives the one name of the cable that `arguments` means, and claims nothing. */
    int (*identify)(const char *arguments, char *name, size_t size);

    /*
     * In the broker, which passes a zeroed ticket. Its descriptors stay the port's own. `ready` is
     * what to poll on a packet port, and any other leaves it alone.
     */
    int (*open)(const char *arguments, struct link_port **port, struct port_ticket *ticket,
                struct pollfd *ready);

    /*
     * In each rank; NULL if it needs nothing, since the broker carries the messages. It owns the
     * ticket's descriptors, even if it fails, and changes no wire.
     */
    int (*attach)(const char *arguments, const struct port_ticket *ticket, struct link_port **port);

    bool packets; /* as in the port that `open` gives, which a rank must know beforehand */
};

extern const struct carrier spi_carrier, gpio_carrier, usb_carrier, hid_carrier;
extern const struct carrier emu_link_carrier, emu_usb_carrier;

#endif
