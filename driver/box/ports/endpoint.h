/* One USB interface of a box, as the node sees it.
 *
 * The USB transport is written on this interface alone, so the same code drives libusb, hidapi
 * and the emulator. A call that fails returns a negative errno: -ENODEV once the box is
 * unplugged, -EPIPE if it refused the request. One thread sends and receives at a time. */
#ifndef DRIVER_BOX_PORTS_ENDPOINT_H
#define DRIVER_BOX_PORTS_ENDPOINT_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

enum papers_endpoint_kind {
    /* A transfer is any number of packets, and ends with a short one. */
    PAPERS_ENDPOINT_BULK,
    /* A transfer is one report. Every buffer starts with the report's ID, as in hidapi. */
    PAPERS_ENDPOINT_HID,
};

struct papers_endpoint;

struct papers_endpoint_ops {
    /* Sends one OUT transfer. Returns 0, or -ETIMEDOUT if the box did not take all of it. */
    int (*send)(struct papers_endpoint *endpoint, const void *data, size_t length,
                uint64_t timeout_ns);

    /* Returns the length of the next IN transfer, or -ETIMEDOUT. The back end keeps a transfer of
     * PAPERS_USB_TRANSFER_MAX bytes posted ahead, so a timeout loses no data. */
    int (*receive)(struct papers_endpoint *endpoint, void *data, size_t capacity,
                   uint64_t timeout_ns);

    /* Control transfers, which work without claiming the interface or joining a job. Over bulk
     * they are vendor request `request` to the device; over HID, feature report `request`. Either
     * way the data starts with the byte `request`. Both return the length transferred. */
    int (*control_in)(struct papers_endpoint *endpoint, uint8_t request, void *data, size_t length);
    int (*control_out)(struct papers_endpoint *endpoint, uint8_t request, const void *data,
                       size_t length);

    /* Says that the caller is about to block on something other than this box. Emulated time then
     * goes on without it; on hardware there is nothing to do. */
    void (*idle)(struct papers_endpoint *endpoint);

    /* The monotonic clock by which timeouts on this box are judged. */
    uint64_t (*now_ns)(struct papers_endpoint *endpoint);

    void (*close)(struct papers_endpoint *endpoint);
};

/* A back end puts this first in its own state. */
struct papers_endpoint {
    const struct papers_endpoint_ops *ops;
    enum papers_endpoint_kind kind;
    /* If it has events: what to poll for a transfer, once receive() has found none. */
    struct pollfd ready;
};

#endif
