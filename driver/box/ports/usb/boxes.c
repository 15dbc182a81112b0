/* Finding boxes in sysfs. Unlike libusb's own search, that is safe in a process that will fork. */
#include "boxes.h"

#include "driver/fault.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define DEVICES "/sys/bus/usb/devices/"

enum { PATH_LENGTH = 128, BOOTLOADER_VID = 0x2e8a, BOOTLOADER_PID = 0x0003 };

/* Gives "" if the device has no such attribute, or has just gone. */
static char *read_attribute(const char *port, const char *name, char *text)
{
    char path[PATH_LENGTH];

    snprintf(path, sizeof path, DEVICES "%s/%s", port, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, USB_TEXT_MAX - 1);
    if (fd >= 0)
        close(fd);
    text[length < 0 ? 0 : length] = '\0';
    text[strcspn(text, "\n")] = '\0';
    /* A device chooses these words, and they end up on terminals. */
    for (char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    return text;
}

static long read_number(const char *port, const char *name, int base)
{
    char text[USB_TEXT_MAX];

    return strtol(read_attribute(port, name, text), NULL, base);
}

static void find_hid_path(struct usb_box *box)
{
    char pattern[PATH_LENGTH];
    glob_t found;

    snprintf(pattern, sizeof pattern, DEVICES "%s:1.%d/*:*/hidraw/hidraw*", box->port,
             PAPERS_USB_HID_INTERFACE);
    if (glob(pattern, 0, NULL, &found) == 0)
        snprintf(box->hid_path, sizeof box->hid_path, "/dev%s", strrchr(found.gl_pathv[0], '/'));
    globfree(&found);
}

static bool describe(const char *port, struct usb_box *box)
{
    char product[USB_TEXT_MAX];
    long vendor_id = read_number(port, "idVendor", 16);
    long product_id = read_number(port, "idProduct", 16);

    *box = (struct usb_box){.in_bootloader =
                                vendor_id == BOOTLOADER_VID && product_id == BOOTLOADER_PID};
    if (!box->in_bootloader &&
        (vendor_id != PAPERS_USB_VID || product_id != PAPERS_USB_PID ||
         strcmp(read_attribute(port, "product", product), PAPERS_USB_PRODUCT) != 0))
        return false;
    read_attribute(port, "serial", box->serial);
    snprintf(box->port, sizeof box->port, "%s", port);
    box->version = (int)read_number(port, "bcdDevice", 16) >> 8;
    box->bus = (int)read_number(port, "busnum", 10);
    box->address = (int)read_number(port, "devnum", 10);
    snprintf(box->path, sizeof box->path, "/dev/bus/usb/%03d/%03d", box->bus, box->address);
    find_hid_path(box);
    return true;
}

int usb_list_boxes(struct usb_box *boxes)
{
    glob_t found;
    int count = 0;

    if (glob(DEVICES "*-*", 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc && count < USB_BOXES_MAX; i++) {
            const char *port = found.gl_pathv[i] + strlen(DEVICES);
            count += !strchr(port, ':') && describe(port, &boxes[count]);
        }
    }
    globfree(&found);
    return count;
}

int usb_find_box(const char *serial, struct usb_box *box)
{
    struct usb_box boxes[USB_BOXES_MAX];
    char serials[200] = "";
    int count = usb_list_boxes(boxes);
    int matches = 0;

    for (int i = 0; i < count; i++) {
        size_t used = strlen(serials);
        if (boxes[i].in_bootloader)
            continue;
        snprintf(serials + used, sizeof serials - used, "%s%.32s", used ? ", " : "",
                 boxes[i].serial);
        if (strncasecmp(serial, boxes[i].serial, strlen(serial)) == 0) {
            *box = boxes[i];
            matches++;
        }
    }
    if (matches == 1)
        return 0;
    if (matches > 1)
        return fault_set(PAPERS_ECONFIG,
                         "several boxes are on USB: pick one by its serial number, as in usb:%s; "
                         "they are %s",
                         box->serial, serials);
    if (*serials)
        return fault_set(PAPERS_EBOX, "no box on USB has the serial number \"%.40s\"; there is %s",
                         serial, serials);
    return fault_set(PAPERS_EBOX, "no box is on USB: %s",
                     count > 0 ? "a Pico is in its bootloader, so run `papers flash`"
                               : "plug one in, with a cable that carries data");
}

int usb_explain_open(const char *path)
{
    if (errno == ENOENT || errno == ENODEV)
        return fault_set(PAPERS_EBOX,
                         "cannot open %s: the box was unplugged, or this container "
                         "lacks the device",
                         path);
    if (errno != EACCES)
        return fault_errno("cannot open %s", path);
    return fault_set(PAPERS_ESYS,
                     "cannot open %s: %s; `sudo make install` adds the udev rule 60-papers.rules, "
                     "then plug the box in again; over ssh, also join the group plugdev",
                     path, strerror(EACCES));
}

int usb_check_version(const struct usb_box *box)
{
    if (box->version == PAPERS_USB_VERSION)
        return 0;
    return fault_set(PAPERS_EBOX,
                     "the box speaks USB protocol %d, and this library %d: `papers flash` gives "
                     "the box this library's firmware",
                     box->version, PAPERS_USB_VERSION);
}

int usb_check_built(bool hid)
{
    if (hid ? usb_hid_library_version() : usb_bulk_library_version())
        return 0;
    return fault_set(PAPERS_ENOTSUP,
                     "this build of libpapers has no %s driver: install the package %s, and build "
                     "again",
                     hid ? "hid" : "usb", hid ? "libhidapi-dev" : "libusb-1.0-0-dev");
}
