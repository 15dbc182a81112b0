#include "usb_transport.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/os/clock.h"
#include "engine/state.h"
#include "engine/usb_wire.h"
#include "papers.h"

/* The box takes and answers packets at once, so this only has to outlast a busy host. */
#define PATIENCE_NS (2 * SECOND)

enum { OPEN_ATTEMPTS = 8 };

struct usb_transport {
    struct transport transport;
    struct papers_endpoint *endpoint;
    size_t report_id_size;
    uint8_t tag;
    uint8_t sent;
    uint8_t received;
    /* What is left of the last packet. */
    const uint8_t *unread;
    const uint8_t *end;
    uint8_t in[PAPERS_USB_TRANSFER_MAX];
};

static struct usb_transport *usb_of(struct transport *transport)
{
    return (struct usb_transport *)transport;
}

__attribute__((format(printf, 2, 3))) static int fail(struct usb_transport *usb, const char *format,
                                                      ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(usb->transport.error, sizeof usb->transport.error, format, arguments);
    va_end(arguments);
    usb->tag = PAPERS_USB_NO_TAG;
    return PAPERS_EBOX;
}

static int fail_transfer(struct usb_transport *usb, int negative_errno)
{
    if (negative_errno == -ENODEV)
        return fail(usb, "the box was unplugged from USB, or reset");
    if (negative_errno == -ETIMEDOUT)
        return fail(usb, "the box does not answer over USB");
    return fail(usb, "a USB transfer failed: %s", strerror(-negative_errno));
}

static int send_packet(struct usb_transport *usb, const uint8_t *packet, size_t length)
{
    uint8_t out[PAPERS_USB_TRANSFER_MAX] = {PAPERS_USB_HID_REPORT};

    memcpy(out + usb->report_id_size, packet, length);

    int result = usb->endpoint->ops->send(usb->endpoint, out,
                                          usb->report_id_size ? sizeof out : length, PATIENCE_NS);

    return result < 0 ? fail_transfer(usb, result) : 0;
}

/* Makes the next packet the unread one, and returns its length: 0 if none came in time. */
static int receive_packet(struct usb_transport *usb, uint64_t timeout_ns)
{
    int length = usb->endpoint->ops->receive(usb->endpoint, usb->in, sizeof usb->in, timeout_ns);

    usb->unread = usb->end = usb->in + usb->report_id_size;
    if (length < 0)
        return length == -ETIMEDOUT ? 0 : fail_transfer(usb, length);
    if ((size_t)length > usb->report_id_size)
        usb->end = usb->in + length;
    return (int)(usb->end - usb->unread);
}

static bool has_message(const struct usb_transport *usb)
{
    return usb->unread < usb->end && *usb->unread != 0;
}

static int fill(struct usb_transport *usb, uint64_t timeout_ns)
{
    if (has_message(usb))
        return 0;

    int length = receive_packet(usb, timeout_ns);
    const uint8_t *packet = usb->unread;

    if (length <= 0)
        return length;
    usb->unread = usb->end;
    if (length < PAPERS_USB_HEADER_SIZE)
        return fail(usb, "the box sent a malformed USB packet");
    if (packet[0] == PAPERS_USB_NO_TAG && packet[1] == PAPERS_USB_CLOSE &&
        length >= PAPERS_USB_CLOSE_SIZE && packet[PAPERS_USB_AT_TAG] != usb->tag)
        return 0;
    if (packet[0] != usb->tag)
        return fail(usb, "the box ended this USB connection: another program opened it, or the "
                         "bus was reset or suspended");
    if (packet[1] != usb->received++)
        return fail(usb, "a USB packet from the box was lost");
    usb->unread = packet + PAPERS_USB_HEADER_SIZE;
    return 0;
}

static int send_message(struct transport *transport, const uint8_t *message, size_t length)
{
    struct usb_transport *usb = usb_of(transport);
    uint8_t packet[PAPERS_USB_PACKET_MAX] = {usb->tag, usb->sent++, (uint8_t)length};

    memcpy(packet + PAPERS_USB_HEADER_SIZE + 1, message, length);
    return send_packet(usb, packet, PAPERS_USB_HEADER_SIZE + 1 + length);
}

static int receive_message(struct transport *transport, uint8_t *message)
{
    struct usb_transport *usb = usb_of(transport);
    int result = fill(usb, 0);

    if (result < 0 || !has_message(usb))
        return result;

    int length = *usb->unread++;

    if (length > ENGINE_MESSAGE_MAX || length > usb->end - usb->unread)
        return fail(usb, "the box sent a malformed USB packet");
    memcpy(message, usb->unread, (size_t)length);
    usb->unread += length;
    return length;
}

static int wait_for_message(struct transport *transport, uint64_t limit_ns)
{
    return fill(usb_of(transport), limit_ns);
}

static uint64_t now(struct transport *transport)
{
    struct papers_endpoint *endpoint = usb_of(transport)->endpoint;

    return endpoint->ops->now_ns(endpoint);
}

static void close_transport(struct transport *transport)
{
    struct usb_transport *usb = usb_of(transport);
    const uint8_t packet[PAPERS_USB_CLOSE_SIZE] = {PAPERS_USB_NO_TAG, PAPERS_USB_CLOSE, usb->tag};

    if (usb->tag != PAPERS_USB_NO_TAG)
        send_packet(usb, packet, sizeof packet);
    usb->endpoint->ops->close(usb->endpoint);
    free(usb);
}

static bool answers(const uint8_t *packet, int length, const uint8_t *request)
{
    return length >= PAPERS_USB_OPEN_SIZE && memcmp(packet, request, PAPERS_USB_HEADER_SIZE) == 0 &&
           memcmp(packet + PAPERS_USB_AT_NONCE, request + PAPERS_USB_AT_NONCE,
                  PAPERS_USB_NONCE_SIZE) == 0;
}

/*
 * Whatever comes before the echo of our nonce was meant for an earlier program. Returns the echo's
 * length, or 0 if it did not come.
 */
static int ask_to_open(struct usb_transport *usb)
{
    uint8_t request[PAPERS_USB_OPEN_SIZE] = {PAPERS_USB_NO_TAG, PAPERS_USB_OPEN, PAPERS_USB_NO_TAG,
                                             PAPERS_USB_VERSION};
    uint64_t nonce = (uint64_t)clock_now() ^ (uint64_t)getpid() << 40;

    memcpy(request + PAPERS_USB_AT_NONCE, &nonce, PAPERS_USB_NONCE_SIZE);

    int length = send_packet(usb, request, sizeof request);
    uint64_t deadline = now(&usb->transport) + PATIENCE_NS / OPEN_ATTEMPTS;

    while (length >= 0 && !answers(usb->unread, length, request)) {
        uint64_t time = now(&usb->transport);

        if (time >= deadline)
            return 0;
        length = receive_packet(usb, deadline - time);
    }
    return length;
}

/*
 * A needless SET_CONFIGURATION, by any program, restarts the host's data toggles and not the box's.
 * That loses one packet each way, so silence is worth asking again.
 */
static int shake_hands(struct usb_transport *usb)
{
    int length = 0;

    for (int attempt = 0; attempt < OPEN_ATTEMPTS && length == 0; attempt++)
        length = ask_to_open(usb);
    if (length <= 0)
        return length < 0 ? length : fail_transfer(usb, -ETIMEDOUT);
    if (usb->unread[PAPERS_USB_AT_VERSION] != PAPERS_USB_VERSION)
        return fail(usb, "the box speaks USB protocol %d, and this library %d",
                    usb->unread[PAPERS_USB_AT_VERSION], PAPERS_USB_VERSION);
    usb->tag = usb->unread[PAPERS_USB_AT_TAG];
    usb->unread = usb->end;
    return 0;
}

int usb_transport_open(struct transport **transport, struct papers_endpoint *endpoint, char *error,
                       size_t error_size)
{
    static const struct transport_ops ops = {
        .send = send_message,
        .receive = receive_message,
        .wait = wait_for_message,
        .now = now,
        .close = close_transport,
    };
    struct usb_transport *usb = calloc(1, sizeof *usb);

    if (!usb) {
        endpoint->ops->close(endpoint);
        snprintf(error, error_size, "out of memory");
        return PAPERS_ENOMEM;
    }
    usb->transport.ops = &ops;
    usb->endpoint = endpoint;
    usb->report_id_size = endpoint->kind == PAPERS_ENDPOINT_HID;
    usb->unread = usb->end = usb->in;

    int result = shake_hands(usb);

    if (result < 0) {
        snprintf(error, error_size, "%s", usb->transport.error);
        close_transport(&usb->transport);
        return result;
    }
    *transport = &usb->transport;
    return 0;
}

int usb_read_status(struct papers_endpoint *endpoint, uint8_t *record)
{
    uint8_t reply[PAPERS_USB_STATUS_SIZE] = {PAPERS_USB_STATUS};
    int length = endpoint->ops->control_in(endpoint, PAPERS_USB_STATUS, reply, sizeof reply);

    if (length < 0)
        return length;
    if (reply[0] != PAPERS_USB_STATUS || reply[1] > ENGINE_STATUS_MAX || 2 + reply[1] > length)
        return -EPROTO;
    memcpy(record, reply + 2, reply[1]);
    return reply[1];
}

int usb_enter_bootloader(struct papers_endpoint *endpoint)
{
    const uint8_t request[] = {PAPERS_USB_BOOTLOADER, PAPERS_USB_BOOTLOADER_KEY};
    int result = endpoint->ops->control_out(endpoint, request[0], request, sizeof request);

    return result < 0 ? result : 0;
}
