/* What replacing a box's firmware asks of the box and of the bus. */
#include "engine/usb_wire.h"
#include "targets.h"

#include <errno.h>
#include <string.h>

int target_read_firmware(const struct target *target, struct firmware *firmware)
{
    struct box_status status;
    int result = target_read_status(target, &status);
    *firmware = (struct firmware){.protocol = status.box.version,
                                  .other_protocol = box_is_other_version(&status)};
    snprintf(firmware->release, sizeof firmware->release, "%s", status.release);
    for (unsigned port = 0; result == 0 && port < ENGINE_PORTS; port++)
        firmware->has_job |= port_is_busy(&status.port[port]);
    return result;
}

int target_enter_bootloader(const struct target *target)
{
    struct link_port *port;
    int status = target_open(target, false, &port);
    if (status)
        return status;
    int error = usb_enter_bootloader(port);
    port->close(port);
    /* Any other error may only mean that the box was quick to leave the bus. */
    if (error == -ETIMEDOUT || error == -EACCES)
        return fault_set(PAPERS_EBOX, "%s took no request (%s): replug it with BOOTSEL held",
                         target->name, strerror(-error));
    return 0;
}

int inspect_boot_roms(struct usb_address *one)
{
    struct usb_box boxes[USB_BOXES_MAX];
    int found = 0;
    for (int i = usb_list_boxes(boxes); i-- > 0;) {
        found += boxes[i].in_bootloader;
        if (one && boxes[i].in_bootloader)
            *one = (struct usb_address){boxes[i].bus, boxes[i].address};
    }
    return found;
}

bool inspect_is_firmware(const void *bytes, size_t length)
{
    return memmem(bytes, length, PAPERS_USB_PRODUCT, sizeof PAPERS_USB_PRODUCT) != NULL;
}
