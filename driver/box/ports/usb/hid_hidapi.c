/* The HID interface, through hidapi. The kernel keeps the IN transfer posted, and queues reports.
 */
#include "boxes.h"

#include "driver/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <hidapi.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct hid {
    struct papers_endpoint endpoint;
    hid_device *device;
};

static hid_device *device_of(struct papers_endpoint *endpoint)
{
    errno = 0;
    return ((struct hid *)endpoint)->device;
}

/* hidapi reports an unplugged device in several ways, and in some with no errno. */
static int checked(int result)
{
    if (result >= 0)
        return result;
    return errno == EPIPE || errno == ETIMEDOUT || errno == ENOMEM ? -errno : -ENODEV;
}

/* The kernel times this transfer itself. */
static int send_report(struct papers_endpoint *endpoint, const void *data, size_t length,
                       uint64_t timeout_ns)
{
    int result = checked(hid_write(device_of(endpoint), data, length));

    (void)timeout_ns;
    return result < 0 ? result : 0;
}

/* hidapi hides its descriptor, but the kernel gives every report to a second one too. */
static void forget_reports(const struct papers_endpoint *endpoint)
{
    char first_byte;

    while (read(endpoint->ready.fd, &first_byte, 1) > 0)
        continue;
}

static int receive_report(struct papers_endpoint *endpoint, void *data, size_t capacity,
                          uint64_t timeout_ns)
{
    uint64_t timeout_ms = timeout_ns / MILLISECOND + (timeout_ns % MILLISECOND != 0);

    forget_reports(endpoint);
    int length = hid_read_timeout(device_of(endpoint), data, capacity,
                                  timeout_ms < INT_MAX ? (int)timeout_ms : INT_MAX);

    return length == 0 || (length < 0 && errno == EINTR) ? -ETIMEDOUT : checked(length);
}

static int get_feature(struct papers_endpoint *endpoint, uint8_t request, void *data, size_t length)
{
    *(uint8_t *)data = request;
    return checked(hid_get_feature_report(device_of(endpoint), data, length));
}

static int set_feature(struct papers_endpoint *endpoint, uint8_t request, const void *data,
                       size_t length)
{
    (void)request;
    return checked(hid_send_feature_report(device_of(endpoint), data, length));
}

static void close_hid(struct papers_endpoint *endpoint)
{
    hid_close(device_of(endpoint));
    close(endpoint->ready.fd);
    free(endpoint);
}

int usb_open_hid(const struct usb_box *box, struct papers_endpoint **endpoint)
{
    static const struct papers_endpoint_ops ops = {
        .send = send_report,
        .receive = receive_report,
        .control_in = get_feature,
        .control_out = set_feature,
        .idle = usb_endpoint_idle,
        .now_ns = usb_endpoint_now,
        .close = close_hid,
    };

    if (!*box->hid_path)
        return fault_set(PAPERS_EBOX,
                         "the box %s has no hidraw device: load the kernel's usbhid and "
                         "hid-generic modules, or use the usb driver",
                         box->serial);
    int fd = open(box->hid_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return usb_explain_open(box->hid_path);
    struct hid *hid = malloc(sizeof *hid);
    if (hid)
        *hid = (struct hid){{&ops, PAPERS_ENDPOINT_HID, {.fd = fd, .events = POLLIN}},
                            hid_open_path(box->hid_path)};
    if (!hid || !hid->device) {
        int status = hid ? usb_explain_open(box->hid_path) : fault_no_memory();
        close(fd);
        free(hid);
        return status;
    }
    *endpoint = &hid->endpoint;
    return 0;
}

const char *usb_hid_library_version(void)
{
    return hid_version_str();
}
