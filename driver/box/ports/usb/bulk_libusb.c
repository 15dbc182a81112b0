/*
 * The bulk interface, through libusb. IN transfers are posted ahead, and a send does not wait for
 * its own transfer, so an operation sleeps once. No transfer has a timeout, which could lose data.
 */
#include "boxes.h"

#include "driver/fault.h"
#include "driver/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <libusb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLOSING_TIME SECOND
#define LONGEST_WAIT (3600 * SECOND)

enum { POSTED = 4, OUT = POSTED, SLOTS, CONTROL_TIMEOUT_MS = 2000 };

struct slot {
    struct libusb_transfer *transfer;
    int done;  /* it is not in flight */
    int error; /* from submitting it */
    uint8_t data[PAPERS_USB_TRANSFER_MAX];
};

struct bulk {
    struct papers_endpoint endpoint;
    int fd;
    libusb_context *context;
    libusb_device_handle *handle;
    struct slot slots[SLOTS];
    unsigned next; /* the IN transfer that will end first */
};

static int errno_of(int result)
{
    switch (result) {
    case LIBUSB_ERROR_NO_DEVICE:
        return -ENODEV;
    case LIBUSB_ERROR_TIMEOUT:
        return -ETIMEDOUT;
    case LIBUSB_ERROR_PIPE:
        return -EPIPE;
    case LIBUSB_ERROR_NO_MEM:
        return -ENOMEM;
    default:
        return result < 0 ? -EIO : result;
    }
}

static int outcome(const struct slot *slot)
{
    if (slot->error)
        return slot->error;
    switch (slot->transfer->status) {
    case LIBUSB_TRANSFER_COMPLETED:
        return slot->transfer->actual_length;
    case LIBUSB_TRANSFER_STALL:
        return -EPIPE;
    case LIBUSB_TRANSFER_OVERFLOW:
        return -EOVERFLOW;
    default:
        /* A pulled cable first shows as a transfer that nothing answers. */
        return -ENODEV;
    }
}

static void LIBUSB_CALL on_done(struct libusb_transfer *transfer)
{
    ((struct slot *)transfer->user_data)->done = 1;
}

static int submit(struct bulk *bulk, struct slot *slot, uint8_t address, size_t length)
{
    libusb_fill_bulk_transfer(slot->transfer, bulk->handle, address, slot->data, (int)length,
                              on_done, slot, 0);
    slot->error = errno_of(libusb_submit_transfer(slot->transfer));
    slot->done = slot->error != 0;
    return slot->error;
}

/* Looks at least once. */
static int await(struct bulk *bulk, struct slot *slot, int64_t limit_ns)
{
    if (slot->done)
        return outcome(slot);

    int64_t left = limit_ns < LONGEST_WAIT ? limit_ns : LONGEST_WAIT;
    int64_t deadline = clock_now() + left;
    do {
        struct timeval timeout = {(time_t)(left / SECOND), (long)(left % SECOND / MICROSECOND)};
        int result = libusb_handle_events_timeout_completed(bulk->context, &timeout, &slot->done);
        if (result < 0 && result != LIBUSB_ERROR_INTERRUPTED)
            return errno_of(result);
    } while (!slot->done && (left = deadline - clock_now()) > 0);
    return slot->done ? outcome(slot) : -ETIMEDOUT;
}

/* A transfer that fails is reported by the next send. */
static int send_transfer(struct papers_endpoint *endpoint, const uint8_t *data, size_t length)
{
    struct bulk *bulk = (struct bulk *)endpoint;
    struct slot *slot = &bulk->slots[OUT];
    int result = await(bulk, slot, ENDPOINT_SEND_LIMIT_NS);

    if (result < 0)
        return result;
    memcpy(slot->data, data, length);
    return submit(bulk, slot, PAPERS_USB_BULK_OUT, length);
}

static int receive_transfer(struct papers_endpoint *endpoint, int64_t limit_ns)
{
    struct bulk *bulk = (struct bulk *)endpoint;
    struct slot *slot = &bulk->slots[bulk->next];
    int length = await(bulk, slot, limit_ns);

    if (length < 0)
        return length;
    memcpy(endpoint->in, slot->data, (size_t)length);
    submit(bulk, slot, PAPERS_USB_BULK_IN, sizeof slot->data);
    bulk->next = (bulk->next + 1) % POSTED;
    return length;
}

static int control(struct papers_endpoint *endpoint, bool in, uint8_t *data, size_t length)
{
    uint8_t type = LIBUSB_REQUEST_TYPE_VENDOR | (in ? LIBUSB_ENDPOINT_IN : LIBUSB_ENDPOINT_OUT);

    return errno_of(libusb_control_transfer(((struct bulk *)endpoint)->handle, type, data[0], 0, 0,
                                            data, (uint16_t)length, CONTROL_TIMEOUT_MS));
}

/* The last send is let through. Closing the descriptor ends whatever outlasts its cancellation. */
static void close_bulk(struct link_port *port)
{
    struct bulk *bulk = (struct bulk *)port;

    if (!bulk->slots[OUT].done)
        await(bulk, &bulk->slots[OUT], CLOSING_TIME);
    for (int i = 0; i < SLOTS; i++)
        if (!bulk->slots[i].done)
            libusb_cancel_transfer(bulk->slots[i].transfer);
    for (int i = 0; i < SLOTS; i++)
        if (!bulk->slots[i].done)
            await(bulk, &bulk->slots[i], CLOSING_TIME / SLOTS);
    if (bulk->handle)
        libusb_close(bulk->handle);
    close(bulk->fd);
    for (int i = 0; i < SLOTS; i++)
        libusb_free_transfer(bulk->slots[i].transfer);
    if (bulk->context)
        libusb_exit(bulk->context);
    free(bulk);
}

/* The device is open already, so libusb need not search the bus or start a thread to watch it. */
static int start_library(libusb_context **context)
{
#if LIBUSB_API_VERSION >= 0x0100010A
    const struct libusb_init_option option = {.option = LIBUSB_OPTION_NO_DEVICE_DISCOVERY};
    return libusb_init_context(context, &option, 1);
#else
    libusb_set_option(NULL, LIBUSB_OPTION_NO_DEVICE_DISCOVERY);
    return libusb_init(context);
#endif
}

/* The kernel has chosen the configuration. Choosing it again would reset the data toggles. */
static int start(struct bulk *bulk, bool claim)
{
    int result = start_library(&bulk->context);

    if (result == 0)
        result = libusb_wrap_sys_device(bulk->context, bulk->fd, &bulk->handle);
    if (result == 0 && claim)
        result = libusb_claim_interface(bulk->handle, PAPERS_USB_BULK_INTERFACE);
    for (int i = 0; i < SLOTS && result == 0; i++) {
        struct slot *slot = &bulk->slots[i];
        slot->transfer = libusb_alloc_transfer(0);
        if (!slot->transfer)
            result = LIBUSB_ERROR_NO_MEM;
        else if (!claim)
            slot->error = -EBADF;
        else if (i < POSTED)
            submit(bulk, slot, PAPERS_USB_BULK_IN, sizeof slot->data);
    }
    return result;
}

int usb_open_bulk(const struct usb_box *box, bool claim, struct link_port **port)
{
    int fd = open(box->path, O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return usb_explain_open(box->path);
    struct bulk *bulk = malloc(sizeof *bulk);
    if (!bulk) {
        close(fd);
        return fault_no_memory();
    }
    *bulk = (struct bulk){.endpoint = {.port.close = close_bulk,
                                       .send = send_transfer,
                                       .receive = receive_transfer,
                                       .control = control,
                                       .ready = {.fd = fd, .events = POLLOUT}},
                          .fd = fd};
    endpoint_init(&bulk->endpoint, false);
    for (int i = 0; i < SLOTS; i++)
        bulk->slots[i].done = 1;

    int result = start(bulk, claim);
    if (result == 0) {
        *port = &bulk->endpoint.port;
        return 0;
    }
    close_bulk(&bulk->endpoint.port);
    if (result == LIBUSB_ERROR_BUSY)
        return fault_set(PAPERS_EBUSY, "another program has claimed the box %s", box->serial);
    return fault_set(PAPERS_EBOX, "libusb cannot use %s: %s", box->path, libusb_strerror(result));
}

const char *usb_bulk_library_version(void)
{
    static _Thread_local char text[24];
    const struct libusb_version *version = libusb_get_version();

    snprintf(text, sizeof text, "%u.%u.%u", version->major, version->minor, version->micro);
    return text;
}
