#include <stdbool.h>
#include <string.h>

#include "usb.h"

_Static_assert(PAPERS_USB_HEADER_SIZE + 1 + ENGINE_MESSAGE_MAX <= PAPERS_USB_PACKET_MAX,
               "the longest message must fit one packet");
_Static_assert(2 + ENGINE_STATUS_MAX <= PAPERS_USB_STATUS_SIZE, "the status must fit its request");

/* An untagged packet that waits to be sent. */
struct notice {
    uint8_t length;
    uint8_t bytes[PAPERS_USB_OPEN_SIZE];
};

static struct engine *box;
static struct notice notices[USB_PIPES];
static uint8_t last_tag;

/* The one opening that the engine's USB port stands for. */
static struct {
    uint8_t tag;
    enum usb_pipe pipe;
    uint8_t received;
    uint8_t sent;
} opening;

void usb_port_init(struct engine *engine)
{
    box = engine;
}

static void tell_closed(enum usb_pipe pipe, uint8_t tag)
{
    /* A waiting answer to an opening matters more, and tells an earlier opener as much. */
    if (notices[pipe].length == 0)
        notices[pipe] =
            (struct notice){PAPERS_USB_CLOSE_SIZE, {PAPERS_USB_NO_TAG, PAPERS_USB_CLOSE, tag}};
}

static void close_opening(void)
{
    if (opening.tag != PAPERS_USB_NO_TAG)
        engine_port_down(box, ENGINE_USB_PORT);
    opening.tag = PAPERS_USB_NO_TAG;
}

void usb_port_drop(void)
{
    if (opening.tag != PAPERS_USB_NO_TAG)
        tell_closed(opening.pipe, opening.tag);
    close_opening();
}

static void accept_opening(enum usb_pipe pipe, const uint8_t *request)
{
    struct notice answer = {.length = PAPERS_USB_OPEN_SIZE};

    memcpy(answer.bytes, request, PAPERS_USB_OPEN_SIZE);
    answer.bytes[PAPERS_USB_AT_TAG] = PAPERS_USB_NO_TAG;
    answer.bytes[PAPERS_USB_AT_VERSION] = PAPERS_USB_VERSION;
    if (request[PAPERS_USB_AT_VERSION] == PAPERS_USB_VERSION) {
        usb_port_drop();
        last_tag = last_tag == UINT8_MAX ? 1 : last_tag + 1;
        opening.tag = last_tag;
        opening.pipe = pipe;
        opening.received = 0;
        opening.sent = 0;
        answer.bytes[PAPERS_USB_AT_TAG] = opening.tag;
        engine_port_up(box, ENGINE_USB_PORT);
    }
    notices[pipe] = answer;
}

static bool is_open(enum usb_pipe pipe, uint8_t tag)
{
    return tag != PAPERS_USB_NO_TAG && tag == opening.tag && pipe == opening.pipe;
}

bool usb_port_in_use(enum usb_pipe pipe)
{
    return is_open(pipe, opening.tag) || notices[pipe].length != 0;
}

static void count_fault(void)
{
    engine_counters(box, ENGINE_USB_PORT)->faults++;
}

static void receive_untagged(enum usb_pipe pipe, const uint8_t *packet, unsigned length)
{
    if (packet[1] == PAPERS_USB_OPEN && length >= PAPERS_USB_OPEN_SIZE)
        accept_opening(pipe, packet);
    else if (packet[1] != PAPERS_USB_CLOSE || length < PAPERS_USB_CLOSE_SIZE)
        count_fault();
    else if (is_open(pipe, packet[PAPERS_USB_AT_TAG]))
        close_opening();
}

static bool deliver_messages(const uint8_t *at, const uint8_t *end)
{
    for (; at < end && *at != 0; at += 1 + *at) {
        if (*at > ENGINE_MESSAGE_MAX || *at >= end - at)
            return false;
        engine_receive(box, ENGINE_USB_PORT, at + 1, *at);
    }
    return true;
}

void usb_port_receive(enum usb_pipe pipe, const uint8_t *packet, unsigned length)
{
    if (length < PAPERS_USB_HEADER_SIZE)
        return;
    if (packet[0] == PAPERS_USB_NO_TAG) {
        receive_untagged(pipe, packet, length);
    } else if (!is_open(pipe, packet[0])) {
        tell_closed(pipe, packet[0]);
    } else if (packet[1] != opening.received++ ||
               !deliver_messages(packet + PAPERS_USB_HEADER_SIZE, packet + length)) {
        count_fault();
        usb_port_drop();
    }
}

static bool engine_has_message(void)
{
    return engine_pending(box) & (1U << ENGINE_USB_PORT);
}

unsigned usb_port_next_packet(enum usb_pipe pipe, uint8_t *packet)
{
    unsigned length = notices[pipe].length;

    if (length != 0) {
        memcpy(packet, notices[pipe].bytes, length);
        notices[pipe].length = 0;
        return length;
    }
    if (!engine_has_message() || !is_open(pipe, opening.tag))
        return 0;

    packet[length++] = opening.tag;
    packet[length++] = opening.sent++;
    do {
        const uint8_t *message = engine_peek(box, ENGINE_USB_PORT);
        unsigned size = 1U + message[0];

        if (length + size > PAPERS_USB_PACKET_MAX)
            break;
        memcpy(packet + length, message, size);
        length += size;
        engine_pop(box, ENGINE_USB_PORT);
    } while (engine_has_message());
    return length;
}

void usb_port_status(uint8_t *reply)
{
    memset(reply, 0, PAPERS_USB_STATUS_SIZE);
    reply[0] = PAPERS_USB_STATUS;
    reply[1] = (uint8_t)engine_status(box, reply + 2);
}
