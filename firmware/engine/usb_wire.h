/*
 * How frames travel over USB, for both ends. docs/firmware.md has the interfaces.
 *
 * A transfer is one packet, which holds whole frames of link/frame.h, ended by a 0 or by its end.
 * A bulk packet is always short, so none needs a zero-length packet after it; an HID report is its
 * ID and the same packet, padded with zeros. The version is the high byte of bcdDevice.
 */
#ifndef PAPERS_USB_WIRE_H
#define PAPERS_USB_WIRE_H

#include <stdint.h>

/* 1209:0001 is reserved for private testing, so hosts match on the product string too. */
#ifndef PAPERS_USB_VID
#define PAPERS_USB_VID 0x1209
#endif
#ifndef PAPERS_USB_PID
#define PAPERS_USB_PID 0x0001
#endif
#define PAPERS_USB_PRODUCT "PAPERS box"

enum {
    PAPERS_USB_VERSION = 2,
    PAPERS_USB_TRANSFER_MAX = 64,
    PAPERS_USB_PACKET_MAX = 63,

    PAPERS_USB_BULK_INTERFACE = 0,
    PAPERS_USB_BULK_OUT = 0x01,
    PAPERS_USB_BULK_IN = 0x81,
    PAPERS_USB_HID_INTERFACE = 1,
    PAPERS_USB_HID_OUT = 0x02,
    PAPERS_USB_HID_IN = 0x82,
    PAPERS_USB_HID_REPORT = 1,
};

/* Vendor requests, and the IDs of the HID feature reports that do the same. */
enum {
    PAPERS_USB_STATUS = 2, /* in: request, length, the engine's status record, zeros */
    PAPERS_USB_STATUS_SIZE = 255,
    PAPERS_USB_BOOTLOADER = 3, /* out: request, key; the box reboots within 40 ms */
    PAPERS_USB_BOOTLOADER_SIZE = 2,
    PAPERS_USB_BOOTLOADER_KEY = 0xb0,
};

/*
 * A host of version 1 starts with 0, 1, 0, its version and a nonce. It names both versions to its
 * user if that comes back with the box's.
 */
enum { PAPERS_USB_GREETING_SIZE = 12, PAPERS_USB_GREETING_VERSION = 3 };

/* The size of the frame at `at` in a packet of `end` bytes, or 0 if no whole one is there. */
static inline unsigned usb_frame_size(const uint8_t *packet, unsigned at, unsigned end)
{
    return at < end && packet[at] != 0 && packet[at] < end - at ? 1U + packet[at] : 0;
}

#endif
