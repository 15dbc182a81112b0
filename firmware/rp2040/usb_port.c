/* The link's responder on USB. One session stands for the engine's port, over either pipe. */
#include <string.h>

#include "hardware/timer.h"

#include "box_clock.h"
#include "sniffer.h"
#include "usb.h"

static struct link_responder responder = {.port = ENGINE_USB_PORT};
static enum usb_pipe owner;

/* A packet that tells a host that it has no session. */
static struct frame refusal[USB_PIPES];
static uint8_t refusal_length[USB_PIPES];

static void refuse(enum usb_pipe pipe)
{
    frame_set_length(&refusal[pipe], 1);
    refusal[pipe].message[0] = NOTICE_CLOSE;
    frame_seal(&refusal[pipe], LINK_NOTICE_SEED);
    refusal_length[pipe] = (uint8_t)frame_size(&refusal[pipe]);
}

void usb_port_drop(void)
{
    if (responder.open)
        refuse(owner);
    link_responder_close(&responder, &box);
}

bool usb_port_in_use(enum usb_pipe pipe)
{
    return refusal_length[pipe] != 0 || (pipe == owner && (responder.open || responder.has_notice));
}

/* The sniffer makes the copy as it works out the CRC. */
static void take(enum usb_pipe pipe, const uint8_t *bytes)
{
    struct frame copy, *frame = memcpy(&copy, bytes, FRAME_HEAD + 1);

    sniffer_start(COPY_PLAIN, link_window_seed(&responder.window, frame), frame, bytes,
                  frame_size(frame));
    bool sound = sniffer_finish() == 0 && frame_count_is_valid(frame->count);

    if (sound && frame_is_notice(frame) && frame->message[0] == NOTICE_OPEN) {
        if (pipe != owner)
            usb_port_drop();
        owner = pipe;
        refusal_length[pipe] = 0;
    }
    if (pipe != owner)
        refuse(pipe);
    else if (sound)
        link_responder_take(&responder, &box, frame);
    else
        link_responder_reject(&responder);
}

void usb_port_receive(enum usb_pipe pipe, const uint8_t *packet, unsigned length)
{
    if (length >= PAPERS_USB_GREETING_SIZE && packet[0] == 0 && packet[1] == 1) {
        uint8_t *echo = memcpy(&refusal[pipe], packet, PAPERS_USB_GREETING_SIZE);
        echo[PAPERS_USB_GREETING_VERSION] = PAPERS_USB_VERSION;
        refusal_length[pipe] = PAPERS_USB_GREETING_SIZE;
    }
    for (unsigned at = 0, size; (size = usb_frame_size(packet, at, length)) != 0; at += size)
        take(pipe, packet + at);
    if (link_responder_owes_time(&responder))
        box_clock_refresh();
}

unsigned usb_port_next_packet(enum usb_pipe pipe, uint8_t *packet)
{
    unsigned length = refusal_length[pipe], seed;

    if (length != 0) {
        refusal_length[pipe] = 0;
        memcpy(packet, &refusal[pipe], length);
        return length;
    }
    if (link_responder_owes_time(&responder))
        box_clock_stamp(&responder.notice, time_us_64(), 1000);
    while (pipe == owner && link_responder_has_frame(&responder, &box)) {
        struct frame *frame = link_responder_next(&responder, &box, &seed);
        /* Only a numbered frame can follow another, so it is easy to take back. */
        if (length + frame_size(frame) > PAPERS_USB_PACKET_MAX) {
            responder.window.next--;
            break;
        }
        sniffer_start(COPY_PLAIN, seed, packet + length, frame, frame_size(frame) - 2);
        length += frame_size(frame);
        frame_put_crc(packet + length - 2, sniffer_finish());
        if (frame_is_notice(frame))
            break;
    }
    return length;
}

void usb_port_status(uint8_t *reply)
{
    _Static_assert(2 + ENGINE_STATUS_MAX <= PAPERS_USB_STATUS_SIZE, "the status must fit");
    memset(reply, 0, PAPERS_USB_STATUS_SIZE);
    reply[0] = PAPERS_USB_STATUS;
    reply[1] = (uint8_t)engine_status(&box, reply + 2);
}
