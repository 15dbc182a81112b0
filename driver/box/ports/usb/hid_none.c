/* A build without hidapi. */
#include "boxes.h"

const char *usb_hid_library_version(void)
{
    return NULL;
}

int usb_open_hid(const struct usb_box *box, struct papers_endpoint **endpoint)
{
    (void)box, (void)endpoint;
    return usb_left_out(PAPERS_ENDPOINT_HID);
}
