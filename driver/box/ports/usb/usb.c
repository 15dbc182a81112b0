/* The usb and hid drivers: two interfaces of one box, which carry the same packets. */
#include "boxes.h"
#include "usb_transport.h"

#include <stdio.h>
#include <string.h>

static int identify(const char *serial, char *name, size_t size)
{
    struct usb_box box;
    int status = usb_find_box(serial, &box);

    /* A box that has been plugged in again has a new number, and so gets a new broker. */
    if (status == 0)
        snprintf(name, size, "usb-%s-%s", box.port, strrchr(box.path, '/') + 1);
    return status;
}

static int identify_bulk(const char *serial, char *name, size_t size)
{
    return usb_bulk_library_version() ? identify(serial, name, size)
                                      : usb_left_out(PAPERS_ENDPOINT_BULK);
}

static int identify_hid(const char *serial, char *name, size_t size)
{
    return usb_hid_library_version() ? identify(serial, name, size)
                                     : usb_left_out(PAPERS_ENDPOINT_HID);
}

static int connect_box(enum papers_endpoint_kind kind, const char *serial, struct transport **out,
                       struct pollfd *ready)
{
    struct usb_box box;
    struct papers_endpoint *endpoint;
    char error[sizeof(*out)->error];
    int status = usb_find_box(serial, &box);

    if (status < 0)
        return status;
    status = kind == PAPERS_ENDPOINT_HID ? usb_open_hid(&box, &endpoint)
                                         : usb_open_bulk(&box, true, &endpoint);
    if (status < 0)
        return status;
    *ready = endpoint->ready;
    status = usb_transport_open(out, endpoint, error, sizeof error);
    return status < 0 ? fault_set(status, "%s", error) : 0;
}

static int connect_bulk(const char *serial, struct transport **transport, struct pollfd *ready)
{
    return connect_box(PAPERS_ENDPOINT_BULK, serial, transport, ready);
}

static int connect_hid(const char *serial, struct transport **transport, struct pollfd *ready)
{
    return connect_box(PAPERS_ENDPOINT_HID, serial, transport, ready);
}

const struct carrier usb_carrier = {.name = "usb", .identify = identify_bulk, .open = connect_bulk};
const struct carrier hid_carrier = {.name = "hid", .identify = identify_hid, .open = connect_hid};

static int open_usb(const char *serial, const struct job_spec *spec, struct box_group **job)
{
    return cable_open(&usb_carrier, serial, spec, job);
}

static int open_hid(const char *serial, const struct job_spec *spec, struct box_group **job)
{
    return cable_open(&hid_carrier, serial, spec, job);
}

const struct driver usb_driver = {.name = "usb", .open = open_usb, CLIENT_DRIVER_CALLS};
const struct driver hid_driver = {.name = "hid", .open = open_hid, CLIENT_DRIVER_CALLS};
