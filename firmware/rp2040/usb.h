/*
 * The box's USB port, in four parts: usb_descriptors.c says what the device is, usb_class.c moves
 * packets, usb_frame.c says when one may go, and usb_port.c joins them to the link's responder.
 */
#ifndef PAPERS_USB_H
#define PAPERS_USB_H

#include <stdint.h>

#include "engine/engine.h"
#include "engine/usb_wire.h"

enum usb_pipe { USB_PIPE_BULK, USB_PIPE_HID, USB_PIPES };

/* The vendor request by which Windows asks which driver to bind. */
enum { USB_MICROSOFT_REQUEST = 0x4d, USB_MICROSOFT_DESCRIPTOR_INDEX = 7 };

struct usb_descriptor {
    const uint8_t *bytes;
    uint16_t length;
};

extern const struct usb_descriptor usb_hid_descriptor;
extern const struct usb_descriptor usb_report_descriptor;
extern const struct usb_descriptor usb_microsoft_descriptor;

void usb_class_init(void);
void usb_class_serve(void);
void usb_class_transmit(void);
void usb_class_tick(void);

/* If it says no, board_attention is set when the next frame begins. */
bool usb_frame_admits_bulk(void);
void usb_frame_began(void);
void usb_frame_ignore(void);

void usb_port_receive(enum usb_pipe pipe, const uint8_t *packet, unsigned length);

/* Writes the pipe's next packet, and returns its length: 0 if there is nothing to say. */
unsigned usb_port_next_packet(enum usb_pipe pipe, uint8_t *packet);

/* Whether it has the session, or something left to say. */
bool usb_port_in_use(enum usb_pipe pipe);

/* The host has reset the bus, or is gone. */
void usb_port_drop(void);

/* Fills the PAPERS_USB_STATUS_SIZE bytes that answer a status request. */
void usb_port_status(uint8_t *reply);

#endif
