/* The link's frames in USB packets, on any back end; and the requests that need no session. */
#include "driver/box/ports/endpoint.h"

#include "driver/os/clock.h"
#include "engine/protocol.h"

#include <errno.h>
#include <string.h>

static int write_frame(struct link_port *port, const void *frame, unsigned count, unsigned period)
{
    struct papers_endpoint *endpoint = (struct papers_endpoint *)port;
    uint8_t report[PAPERS_USB_TRANSFER_MAX] = {PAPERS_USB_HID_REPORT};

    (void)period;
    if (count > PAPERS_USB_PACKET_MAX)
        return -EMSGSIZE;
    if (!endpoint->hid)
        return endpoint->send(endpoint, frame, count);
    memcpy(report + 1, frame, count);
    return endpoint->send(endpoint, report, sizeof report);
}

static unsigned next_frame_size(const struct papers_endpoint *endpoint)
{
    return usb_frame_size(endpoint->in, endpoint->unread, endpoint->end);
}

/* Past the frame's end it reads zeros, as on the wires. */
static int read_frame(struct link_port *port, void *frame, unsigned count, unsigned period)
{
    struct papers_endpoint *endpoint = (struct papers_endpoint *)port;
    unsigned size = next_frame_size(endpoint);

    (void)period;
    memset(frame, 0, count);
    memcpy(frame, endpoint->in + endpoint->unread, size);
    endpoint->unread += size;
    return (int)(size > count ? size : count);
}

static int wait_for_frame(struct link_port *port, unsigned seen, int64_t limit_ns)
{
    struct papers_endpoint *endpoint = (struct papers_endpoint *)port;

    for (int64_t limit = seen ? 0 : limit_ns; next_frame_size(endpoint) == 0; limit = 0) {
        int length = endpoint->receive(endpoint, limit > 0 ? limit : 0);
        if (length < 0)
            return length == -ETIMEDOUT ? 0 : length;
        endpoint->unread = endpoint->hid;
        endpoint->end = (unsigned)length;
    }
    return LINK_ATTN;
}

static int64_t host_time(struct link_port *port)
{
    (void)port;
    return clock_now();
}

void endpoint_init(struct papers_endpoint *endpoint, bool hid)
{
    endpoint->hid = hid;
    endpoint->port.write = write_frame;
    endpoint->port.read = read_frame;
    endpoint->port.wait = wait_for_frame;
    endpoint->port.now = endpoint->port.now ? endpoint->port.now : host_time;
    /* USB retries by itself, and loses a packet only if some program resets its data toggles. */
    endpoint->port.patience_ns = 50 * MILLISECOND;
    endpoint->port.packets = true;
}

int usb_read_status(struct link_port *port, uint8_t *record)
{
    struct papers_endpoint *endpoint = (struct papers_endpoint *)port;
    uint8_t reply[PAPERS_USB_STATUS_SIZE] = {PAPERS_USB_STATUS};
    int length = endpoint->control(endpoint, true, reply, sizeof reply);

    if (length < 0)
        return length;
    if (reply[0] != PAPERS_USB_STATUS || reply[1] > ENGINE_STATUS_MAX || 2 + reply[1] > length)
        return -EPROTO;
    memcpy(record, reply + 2, reply[1]);
    return reply[1];
}

int usb_enter_bootloader(struct link_port *port)
{
    struct papers_endpoint *endpoint = (struct papers_endpoint *)port;
    uint8_t request[] = {PAPERS_USB_BOOTLOADER, PAPERS_USB_BOOTLOADER_KEY};
    int result = endpoint->control(endpoint, false, request, sizeof request);

    return result < 0 ? result : 0;
}
