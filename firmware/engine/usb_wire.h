/*
 * How messages travel over USB, for both ends. docs/firmware.md has the interfaces.
 *
 * A transfer is one packet. A bulk packet is always short, so none needs a zero-length packet
 * after it; an HID report is its ID and the same packet, padded with zeros.
 *
 * The host sends OPEN with a fresh nonce, and discards all that it receives until the box echoes
 * that nonce. After 250 ms of silence it asks again, with a new one. The echo holds the box's
 * version and the opening's tag, which is 0 if the versions differ. The host sends CLOSE when it is
 * done; the box sends it when it ends an opening, or gets data with any other tag.
 */
#ifndef PAPERS_USB_WIRE_H
#define PAPERS_USB_WIRE_H

/* 1209:0001 is reserved for private testing, so hosts match on the product string too. */
#ifndef PAPERS_USB_VID
#define PAPERS_USB_VID 0x1209
#endif
#ifndef PAPERS_USB_PID
#define PAPERS_USB_PID 0x0001
#endif
#define PAPERS_USB_PRODUCT "PAPERS box"

enum {
    PAPERS_USB_VERSION = 1,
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
 * A data packet is: the opening's tag, a sequence number, then messages, each after its length;
 * a length of 0 ends them. Each side numbers its packets from 0, modulo 256. USB itself retries,
 * so a gap means that something was lost for good, and ends the opening.
 *
 * A packet with no tag is about the opening itself: 0, its kind, then the fields below.
 */
enum {
    PAPERS_USB_NO_TAG = 0,
    PAPERS_USB_HEADER_SIZE = 2,
};

enum {
    PAPERS_USB_OPEN = 1,  /* either way: tag (none from the host, or on refusal), version, nonce */
    PAPERS_USB_CLOSE = 2, /* either way: tag */
};

enum {
    PAPERS_USB_AT_TAG = 2,
    PAPERS_USB_CLOSE_SIZE = 3,
    PAPERS_USB_AT_VERSION = 3,
    PAPERS_USB_AT_NONCE = 4,
    PAPERS_USB_NONCE_SIZE = 8,
    PAPERS_USB_OPEN_SIZE = PAPERS_USB_AT_NONCE + PAPERS_USB_NONCE_SIZE,
};

#endif
