/* The box's messages over USB, on either interface, and the requests that need no opening. */
#ifndef DRIVER_BOX_PORTS_USB_USB_TRANSPORT_H
#define DRIVER_BOX_PORTS_USB_USB_TRANSPORT_H

#include "driver/box/client/transport.h"
#include "driver/box/ports/endpoint.h"

/*
 * Takes over `endpoint`, and closes it on failure too. An earlier opening of the same box, by any
 * program, is ended. Returns 0, or a negative PAPERS_E code with the cause in `error`.
 */
int usb_transport_open(struct transport **transport, struct papers_endpoint *endpoint, char *error,
                       size_t error_size);

/* Writes the status record, at most ENGINE_STATUS_MAX bytes. Returns its size, or -errno. */
int usb_read_status(struct papers_endpoint *endpoint, uint8_t *record);

/* The box then leaves the bus, and returns as the RPI-RP2 drive. Returns 0, or -errno. */
int usb_enter_bootloader(struct papers_endpoint *endpoint);

#endif
