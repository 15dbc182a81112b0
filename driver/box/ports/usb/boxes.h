/*
 * The boxes on this host's USB ports. See docs/drivers.md. A call that fails returns the result of
 * one of fault.h's calls.
 */
#ifndef DRIVER_BOX_PORTS_USB_BOXES_H
#define DRIVER_BOX_PORTS_USB_BOXES_H

#include "driver/box/broker/cable.h"
#include "driver/box/ports/endpoint.h"

enum { USB_BOXES_MAX = 32, USB_TEXT_MAX = 40 };

struct usb_box {
    char serial[USB_TEXT_MAX];
    char port[USB_TEXT_MAX];     /* its name in /sys/bus/usb/devices, such as "1-4.2" */
    char path[USB_TEXT_MAX];     /* "/dev/bus/usb/001/005" */
    char hid_path[USB_TEXT_MAX]; /* "/dev/hidraw2", or "" if the kernel has made none */
    int bus, address;
    bool in_bootloader; /* any RP2040 that is waiting for an image */
};

/* Fills in up to USB_BOXES_MAX, and returns how many. It needs no library, and no permission. */
int usb_list_boxes(struct usb_box *boxes);

/* The running box whose serial number starts with `serial`, which may be "" if there is only one.
 */
int usb_find_box(const char *serial, struct usb_box *box);

/* With `claim` false only control transfers work, and a job on that box is not disturbed. */
int usb_open_bulk(const struct usb_box *box, bool claim, struct papers_endpoint **endpoint);

int usb_open_hid(const struct usb_box *box, struct papers_endpoint **endpoint);

/* The versions of libusb and hidapi in use, or NULL if this build has none. */
const char *usb_bulk_library_version(void);
const char *usb_hid_library_version(void);

/* For the back ends: records why `path` could not be opened, from errno, with the cure. */
int usb_explain_open(const char *path);

/* Records that this build lacks that library, and names its package. */
int usb_left_out(enum papers_endpoint_kind kind);

/* The calls of an endpoint that are the same on all hardware. */
void usb_endpoint_idle(struct papers_endpoint *endpoint);
uint64_t usb_endpoint_now(struct papers_endpoint *endpoint);

extern const struct carrier usb_carrier, hid_carrier;

#endif
