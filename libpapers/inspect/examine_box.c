/* The doctor's look at a box: its versions, what it has counted, and its USB port. */
#include "examine.h"

#include "driver/box/ports/usb/usb_transport.h"
#include "driver/os/clock.h"
#include "wording.h"

#include <string.h>

#define ECHO_PATIENCE ((uint64_t)(2 * SECOND))

static void examine_ports(const struct box_status *status)
{
    for (unsigned index = 0; index < ENGINE_PORTS; index++) {
        const struct status_port *port = &status->port[index];
        const char *name = port_name(status, index);
        if (port->kind == PORT_KIND_UPLINK && !(status->box.flags & STATUS_CONNECTED)) {
            say(FAULT, "the jumper makes port %u an uplink, but no parent box answers on it",
                index);
            say(CURE, "power the parent and check the cable to it, or take the jumper off");
        } else if (port->light == ENGINE_LIGHT_FAULT) {
            say(NOTE, "the last program on %s died, or was cut off", name);
        }
        if (port->retries > 0 && index != status->box.asker) {
            say(NOTE, "%s has had %u retr%s since the box started", name, port->retries,
                port->retries == 1 ? "y" : "ies");
            say(CURE, "if `papers monitor` shows more coming, test that cable from a node");
        }
    }
}

static const char *cure_for_silence(int result, const struct box_status *status)
{
    if (box_is_other_version(status))
        return "update the box with `papers flash`, or update this library";
    if (result == PAPERS_EBUSY)
        return "wait for that to end, or run this as the job's user";
    return "replug the box; if that does not help, replug it with BOOTSEL held, and `papers flash`";
}

bool examine_box(const struct target *target, struct box_status *status)
{
    int result = target_read_status(target, status);
    if (result) {
        say(FAULT, "%s", papers_strerror(result));
        say(CURE, "%s", cure_for_silence(result, status));
        return false;
    }
    const char *release = status->release;
    if (strcmp(release, papers_version()) == 0) {
        say(SOUND, "the firmware is %s, as is this library", release);
    } else {
        say(NOTE, "the firmware is %s and this library %s; they speak one protocol", release,
            papers_version());
        say(CURE, "`papers flash` makes them the same");
    }
    if (status->box.asker < ENGINE_USB_PORT)
        say(SOUND, "this host is on %s", port_name(status, status->box.asker));
    examine_ports(status);
    return true;
}

/* Gives 1 if the message came back whole, 0 if not, or the transport's failure. */
static int echo(struct transport *transport, struct papers_endpoint *endpoint, int round)
{
    uint8_t sent[ENGINE_MESSAGE_MAX] = {MSG_ECHO};
    uint8_t heard[ENGINE_MESSAGE_MAX];
    for (size_t i = 1; i < sizeof sent; i++)
        sent[i] = (uint8_t)(i * 37 + (size_t)round);

    uint64_t began = endpoint->ops->now_ns(endpoint);
    int result = transport->ops->send(transport, sent, sizeof sent);
    while (result == 0 && (result = transport->ops->receive(transport, heard)) == 0) {
        if (endpoint->ops->now_ns(endpoint) - began > ECHO_PATIENCE)
            return 0;
        result = transport->ops->wait(transport, ECHO_PATIENCE);
    }
    return result < 0 ? result : result == sizeof sent && memcmp(sent, heard, sizeof sent) == 0;
}

static void measure_echoes(struct transport *transport, struct papers_endpoint *endpoint,
                           int rounds, bool emulated)
{
    uint64_t began = endpoint->ops->now_ns(endpoint);
    for (int round = 0; round < rounds; round++) {
        int result = echo(transport, endpoint, round);
        if (result <= 0) {
            say(FAULT, "round trip %d failed: %s", round + 1,
                result ? transport->error : "the message did not come back as it was sent");
            say(CURE, "try a shorter USB cable, and a port that is not on a hub");
            return;
        }
    }
    double microseconds = (double)(endpoint->ops->now_ns(endpoint) - began) / MICROSECOND / rounds;
    say(SOUND, "no error in %d round trip%s, of %.0f %sus on average", rounds, plural(rounds),
        microseconds, emulated ? "emulated " : "");
}

void examine_usb_traffic(const struct target *target, int rounds)
{
    struct papers_endpoint *endpoint;
    struct transport *transport;
    char why[256];
    int status = target_open_endpoint(target, true, &endpoint);
    if (status) {
        say(FAULT, "%s", papers_strerror(status));
        say(CURE, "end the program that holds the box, which `sudo fuser -v DEVICE` names");
    } else if (usb_transport_open(&transport, endpoint, why, sizeof why) != 0) {
        say(FAULT, "%s", why);
        say(CURE, "replug the box; if that does not help, update it with `papers flash`");
    } else {
        measure_echoes(transport, endpoint, rounds, target->emulated != NULL);
        transport->ops->close(transport);
    }
}

bool examine_usb_access(const struct target *target)
{
    bool hid = target->kind == KIND_HID;
    const char *version = hid ? usb_hid_library_version() : usb_bulk_library_version();
    const char *device = hid ? target->usb->hid_path : target->usb->path;
    if (!version) {
        say(FAULT, "%s",
            papers_strerror(usb_left_out(hid ? PAPERS_ENDPOINT_HID : PAPERS_ENDPOINT_BULK)));
        say(CURE, "once that package is there, `make install` builds the driver in");
        return false;
    }
    say(SOUND, "%s is %s", hid ? "hidapi" : "libusb", version);
    if (*device)
        return examine_device(device, FAULT);
    say(FAULT, "the kernel has made no hidraw device for it");
    say(CURE, "run `sudo modprobe usbhid`, and replug the box; or use the box usb");
    return false;
}
