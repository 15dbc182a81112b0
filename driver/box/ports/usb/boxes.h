/* The boxes on this host's USB ports. A call gives 0, or the result of one of fault.h's. */
#ifndef DRIVER_BOX_PORTS_USB_BOXES_H
#define DRIVER_BOX_PORTS_USB_BOXES_H

#include "driver/box/ports/endpoint.h"

enum { USB_BOXES_MAX = 32, USB_TEXT_MAX = 40 };

struct usb_box {
    char serial[USB_TEXT_MAX];
    char port[USB_TEXT_MAX];     /* its name in /sys/bus/usb/devices, such as "1-4.2" */
    char path[USB_TEXT_MAX];     /* "/dev/bus/usb/001/005" */
    char hid_path[USB_TEXT_MAX]; /* "/dev/hidraw2", or "" if the kernel has made none */
    int bus, address, version;
    bool in_bootloader; /* any RP2040 that is waiting for an image */
};

/* Fills in up to USB_BOXES_MAX, and returns how many. It needs no library, and no permission. */
int usb_list_boxes(struct usb_box *boxes);

/* The running box whose serial number starts with `serial`: "" will do for the only one. */
int usb_find_box(const char *serial, struct usb_box *box);

/* With `claim` false only control transfers work, and a job on that box is not disturbed. */
int usb_open_bulk(const struct usb_box *box, bool claim, struct link_port **port);
int usb_open_hid(const struct usb_box *box, struct link_port **port);

/* The versions of libusb and hidapi in use, or NULL if this build has none. */
const char *usb_bulk_library_version(void);
const char *usb_hid_library_version(void);

/* For the back ends: records why `path` could not be opened, from errno, with the cure. */
int usb_explain_open(const char *path);

/* Each fails with the cure: if this build lacks that library; if the box is of another version. */
int usb_check_built(bool hid);
int usb_check_version(const struct usb_box *box);

#endif
