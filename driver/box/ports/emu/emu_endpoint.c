/* Endpoint access in the emulator. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "emu_socket.h"
#include "engine/usb_wire.h"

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

static struct emu_socket *connection_of(struct papers_endpoint *endpoint)
{
    return &((struct emu_endpoint *)endpoint)->connection;
}

/* Every request is eight bytes, a timeout or a setup packet, and then any data going out. */
static int transfer(struct papers_endpoint *endpoint, enum emu_request request, const void *prefix,
                    const void *out, void *in, size_t length)
{
    uint8_t payload[PREFIX_SIZE + MAX_DATA];
    const struct emu_call call = {
        request, payload, PREFIX_SIZE + (out ? length : 0), in, in ? length : 0, false, NULL};

    if (call.length > sizeof payload)
        return -EMSGSIZE;
    memcpy(payload, prefix, PREFIX_SIZE);
    if (out)
        memcpy(payload + PREFIX_SIZE, out, length);
    return emu_socket_call(connection_of(endpoint), &call);
}

static int send_transfer(struct papers_endpoint *endpoint, const void *data, size_t length,
                         uint64_t timeout_ns)
{
    return transfer(endpoint, EMU_SEND, &(uint64_t){htole64(timeout_ns)}, data, NULL, length);
}

static int receive_transfer(struct papers_endpoint *endpoint, void *data, size_t capacity,
                            uint64_t timeout_ns)
{
    return transfer(endpoint, EMU_RECEIVE, &(uint64_t){htole64(timeout_ns)}, NULL, data, capacity);
}

static int control(struct papers_endpoint *endpoint, uint8_t request, const void *out, void *in,
                   size_t length)
{
    uint8_t setup[PREFIX_SIZE] = {VENDOR_TO_DEVICE, request};

    if (length > MAX_DATA)
        return -EMSGSIZE;
    if (endpoint->kind == PAPERS_ENDPOINT_HID) {
        setup[0] = CLASS_TO_INTERFACE;
        setup[1] = in ? HID_GET_REPORT : HID_SET_REPORT;
        setup[2] = request;
        setup[3] = HID_FEATURE;
        setup[4] = PAPERS_USB_HID_INTERFACE;
    }
    setup[0] |= in ? TO_HOST : 0;
    setup[6] = (uint8_t)length;
    setup[7] = (uint8_t)(length >> 8);
    return transfer(endpoint, EMU_CONTROL, setup, out, in, length);
}

static int control_in(struct papers_endpoint *endpoint, uint8_t request, void *data, size_t length)
{
    return control(endpoint, request, NULL, data, length);
}

static int control_out(struct papers_endpoint *endpoint, uint8_t request, const void *data,
                       size_t length)
{
    int result = control(endpoint, request, data, NULL, length);

    return result < 0 ? result : (int)length;
}

static void idle(struct papers_endpoint *endpoint)
{
    emu_socket_idle(connection_of(endpoint));
}

static uint64_t now_ns(struct papers_endpoint *endpoint)
{
    return emu_socket_now(connection_of(endpoint));
}

static void close_endpoint(struct papers_endpoint *endpoint)
{
    emu_socket_close(connection_of(endpoint));
    free(endpoint);
}

int papers_emu_open_endpoint(struct papers_endpoint **endpoint, enum papers_endpoint_kind kind,
                             const struct papers_emu_place *place, char *why, size_t why_size)
{
    static const struct papers_endpoint_ops ops = {
        .send = send_transfer,
        .receive = receive_transfer,
        .control_in = control_in,
        .control_out = control_out,
        .idle = idle,
        .now_ns = now_ns,
        .close = close_endpoint,
    };
    struct emu_socket connection;
    int result = emu_socket_open(&connection, kind == PAPERS_ENDPOINT_HID ? EMU_HID : EMU_BULK,
                                 place, why, why_size);

    if (result < 0)
        return result;

    struct emu_endpoint *emu = malloc(sizeof *emu);

    if (!emu) {
        emu_socket_close(&connection);
        return emu_explain(why, why_size, ENOMEM, "out of memory");
    }
    *emu = (struct emu_endpoint){{.ops = &ops, .kind = kind}, connection};
    *endpoint = &emu->endpoint;
    return 0;
}
