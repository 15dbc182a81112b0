/*
 * One USB interface of a box, as a port that carries packets. libusb, hidapi and the emulator each
 * fill in the transfers. A call that fails gives a negative errno: -ENODEV once the box is
 * unplugged, -EPIPE if it refused the request. One thread uses it at a time.
 */
#ifndef DRIVER_BOX_PORTS_ENDPOINT_H
#define DRIVER_BOX_PORTS_ENDPOINT_H

#include "engine/link/port.h"
#include "engine/usb_wire.h"

#include <poll.h>
#include <stddef.h>

/* The box takes a packet at once, so this only has to outlast a busy host. */
#define ENDPOINT_SEND_LIMIT_NS 2000000000

/* A back end puts this first in its own state, and sets port.close and the three calls. */
struct papers_endpoint {
    struct link_port port;
    int (*send)(struct papers_endpoint *endpoint, const uint8_t *data, size_t length);

    /* Puts the next IN transfer in `in`, and gives its length. -ETIMEDOUT loses no data. */
    int (*receive)(struct papers_endpoint *endpoint, int64_t limit_ns);

    /* The vendor request or feature report data[0], with no claim. Gives the length read. */
    int (*control)(struct papers_endpoint *endpoint, bool in, uint8_t *data, size_t length);

    bool hid;            /* then every transfer starts with its report's ID, as in hidapi */
    struct pollfd ready; /* what to poll once wait() has found nothing, if it has events */
    unsigned unread, end;
    uint8_t in[PAPERS_USB_TRANSFER_MAX];
};

/* Fills in the rest of the port, with this host's clock unless it has one. */
void endpoint_init(struct papers_endpoint *endpoint, bool hid);

/* Writes the status record, at most ENGINE_STATUS_MAX bytes, and gives its size. */
int usb_read_status(struct link_port *port, uint8_t *record);

/* The box then leaves the bus, and returns as the RPI-RP2 drive. */
int usb_enter_bootloader(struct link_port *port);

#endif
