/* The HID interface, through hidapi. The kernel polls the box, and queues its reports. */
#include "boxes.h"

#include "driver/fault.h"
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
static int send_report(struct papers_endpoint *endpoint, const uint8_t *data, size_t length)
{
    int result = checked(hid_write(device_of(endpoint), data, length));

    return result < 0 ? result : 0;
}

static int receive_report(struct papers_endpoint *endpoint, int64_t limit_ns)
{
    int64_t limit_ms = limit_ns / MILLISECOND + (limit_ns % MILLISECOND != 0);

    /* hidapi hides its descriptor, so we poll a second one, which gets every report too. */
    while (read(endpoint->ready.fd, endpoint->in, 1) > 0)
        continue;
    int length = hid_read_timeout(device_of(endpoint), endpoint->in, sizeof endpoint->in,
                                  limit_ms < INT_MAX ? (int)limit_ms : INT_MAX);

    return length == 0 || (length < 0 && errno == EINTR) ? -ETIMEDOUT : checked(length);
}

static int feature(struct papers_endpoint *endpoint, bool in, uint8_t *data, size_t length)
{
    return checked(in ? hid_get_feature_report(device_of(endpoint), data, length)
                      : hid_send_feature_report(device_of(endpoint), data, length));
}

static void close_hid(struct link_port *port)
{
    struct papers_endpoint *endpoint = (struct papers_endpoint *)port;

    hid_close(device_of(endpoint));
    close(endpoint->ready.fd);
    free(endpoint);
}

int usb_open_hid(const struct usb_box *box, struct link_port **port)
{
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
        *hid = (struct hid){{.port.close = close_hid,
                             .send = send_report,
                             .receive = receive_report,
                             .control = feature,
                             .ready = {.fd = fd, .events = POLLIN}},
                            hid_open_path(box->hid_path)};
    if (!hid || !hid->device) {
        int status = hid ? usb_explain_open(box->hid_path) : fault_no_memory();
        close(fd);
        free(hid);
        return status;
    }
    *port = &hid->endpoint.port;
    endpoint_init(&hid->endpoint, true);
    return 0;
}

const char *usb_hid_library_version(void)
{
    return hid_version_str();
}
