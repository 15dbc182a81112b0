/* A build without libusb. */
#include "boxes.h"

const char *usb_bulk_library_version(void)
{
    return NULL;
}

int usb_open_bulk(const struct usb_box *box, bool claim, struct link_port **port)
{
    (void)box, (void)claim, (void)port;
    return usb_check_built(false);
}
