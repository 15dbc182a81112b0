/* A build without libusb. */
#include "boxes.h"

const char *usb_bulk_library_version(void)
{
    return NULL;
}

int usb_open_bulk(const struct usb_box *box, bool claim, struct papers_endpoint **endpoint)
{
    (void)box, (void)claim, (void)endpoint;
    return usb_left_out(PAPERS_ENDPOINT_BULK);
}
