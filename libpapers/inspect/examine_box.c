/* The doctor's look at a box: its versions, what it has counted, and its USB port. */
#include "examine.h"

#include "wording.h"

#include <string.h>

static void examine_ports(const struct box_status *status)
{
    for (unsigned index = 0; index < ENGINE_PORTS; index++) {
        const struct status_port *port = &status->port[index];
        const char *name = port_name(status, index);
        if (port->kind == PORT_KIND_UPLINK && !(status->box.flags & STATUS_CONNECTED)) {
            say(FAULT, "the jumper makes port %u an uplink, but no parent box answers on it",
                index);
            say(CURE, "power the parent and check the cable to it, or take the jumper off");
        } else if (port->kind == PORT_KIND_UPLINK) {
            say(SOUND, "port %u is an uplink, and its parent box answers", index);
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

bool examine_usb_access(const struct target *target)
{
    bool hid = target->kind == KIND_HID;
    const char *version = hid ? usb_hid_library_version() : usb_bulk_library_version();
    const char *device = hid ? target->usb->hid_path : target->usb->path;
    if (!version) {
        say(FAULT, "%s", papers_strerror(usb_check_built(hid)));
        say(CURE, "once that package is there, `make install` builds the driver in");
        return false;
    }
    say(SOUND, "%s is %s", hid ? "hidapi" : "libusb", version);
    if (usb_check_version(target->usb) != 0) {
        say(FAULT, "%s", fault_latest()->message);
        say(CURE, "update the box with `papers flash`, or update this library");
        return false;
    }
    if (*device)
        return examine_device(device, FAULT);
    say(FAULT, "the kernel has made no hidraw device for it");
    say(CURE, "run `sudo modprobe usbhid`, and replug the box; or use the box usb");
    return false;
}
