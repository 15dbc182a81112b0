/* Endpoint access in the emulator. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "driver/box/ports/endpoint.h"
#include "emu_socket.h"

enum { PREFIX_SIZE = 8, MAX_DATA = 256 };

enum {
    TO_HOST = 0x80,
    VENDOR_TO_DEVICE = 0x40,
    CLASS_TO_INTERFACE = 0x21,
    HID_GET_REPORT = 1,
    HID_SET_REPORT = 9,
    HID_FEATURE = 3,
};

struct emu_endpoint {
    struct papers_endpoint endpoint;
    struct emu_socket connection;
};

static struct emu_socket *connection_of(void *endpoint)
{
    return &((struct emu_endpoint *)endpoint)->connection;
}

/* Every request is eight bytes, a timeout or a setup packet, and then any data going out. */
static int transfer(struct papers_endpoint *endpoint, enum emu_request request, const void *prefix,
                    const void *out, void *in, size_t length)
{
    uint8_t payload[PREFIX_SIZE + MAX_DATA];
    const struct emu_call call = {.request = request,
                                  .payload = payload,
                                  .length = PREFIX_SIZE + (out ? length : 0),
                                  .reply = in,
                                  .capacity = in ? length : 0};

    if (call.length > sizeof payload)
        return -EMSGSIZE;
    memcpy(payload, prefix, PREFIX_SIZE);
    if (out)
        memcpy(payload + PREFIX_SIZE, out, length);
    return emu_socket_call(connection_of(endpoint), &call);
}

static int send_transfer(struct papers_endpoint *endpoint, const uint8_t *data, size_t length)
{
    return transfer(endpoint, EMU_SEND, &(uint64_t){htole64(ENDPOINT_SEND_LIMIT_NS)}, data, NULL,
                    length);
}

static int receive_transfer(struct papers_endpoint *endpoint, int64_t limit_ns)
{
    return transfer(endpoint, EMU_RECEIVE, &(uint64_t){htole64(limit_ns)}, NULL, endpoint->in,
                    sizeof endpoint->in);
}

static int control(struct papers_endpoint *endpoint, bool in, uint8_t *data, size_t length)
{
    uint8_t setup[PREFIX_SIZE] = {VENDOR_TO_DEVICE, data[0], [6] = (uint8_t)length,
                                  (uint8_t)(length >> 8)};

    if (endpoint->hid) {
        setup[0] = CLASS_TO_INTERFACE;
        setup[1] = in ? HID_GET_REPORT : HID_SET_REPORT;
        setup[2] = data[0];
        setup[3] = HID_FEATURE;
        setup[4] = PAPERS_USB_HID_INTERFACE;
    }
    setup[0] |= in ? TO_HOST : 0;
    return transfer(endpoint, EMU_CONTROL, setup, in ? NULL : data, in ? data : NULL, length);
}

static void idle(struct link_port *port)
{
    emu_socket_idle(connection_of(port));
}

static int64_t now(struct link_port *port)
{
    return (int64_t)emu_socket_now(connection_of(port));
}

static void close_endpoint(struct link_port *port)
{
    emu_socket_close(connection_of(port));
    free(port);
}

int papers_emu_open_usb(struct link_port **port, bool hid, const struct papers_emu_place *place,
                        char *why, size_t why_size)
{
    struct emu_socket connection;
    int result = emu_socket_open(&connection, hid ? EMU_HID : EMU_BULK, place, why, why_size);

    if (result < 0)
        return result;

    struct emu_endpoint *emu = malloc(sizeof *emu);

    if (!emu) {
        emu_socket_close(&connection);
        return emu_explain(why, why_size, ENOMEM, "out of memory");
    }
    *emu = (struct emu_endpoint){{.port = {.now = now, .idle = idle, .close = close_endpoint},
                                  .send = send_transfer,
                                  .receive = receive_transfer,
                                  .control = control},
                                 connection};
    endpoint_init(&emu->endpoint, hid);
    *port = &emu->endpoint.port;
    return 0;
}
