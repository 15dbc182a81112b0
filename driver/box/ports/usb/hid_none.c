/* A build without hidapi. */
#include "boxes.h"

const char *usb_hid_library_version(void)
{
    return NULL;
}

int usb_open_hid(const struct usb_box *box, struct link_port **port)
{
    (void)box, (void)port;
    return usb_check_built(true);
}
