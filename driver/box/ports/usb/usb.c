/* The usb and hid drivers: two interfaces of one box, which carry the same packets. */
#include "boxes.h"

#include "driver/box/broker/cable.h"
#include "driver/box/ports/carrier.h"

#include <stdio.h>
#include <string.h>

static int identify(bool hid, const char *serial, char *name, size_t size)
{
    struct usb_box box;
    int status = usb_check_built(hid);

    if (status || (status = usb_find_box(serial, &box)) || (status = usb_check_version(&box)))
        return status;
    /* A box that has been plugged in again has a new number, and so gets a new broker. */
    snprintf(name, size, "usb-%s-%s", box.port, strrchr(box.path, '/') + 1);
    return 0;
}

static int claim(bool hid, const char *serial, struct link_port **port, struct pollfd *ready)
{
    struct usb_box box;
    int status = usb_find_box(serial, &box);

    if (status == 0)
        status = hid ? usb_open_hid(&box, port) : usb_open_bulk(&box, true, port);
    if (status == 0)
        *ready = ((struct papers_endpoint *)*port)->ready;
    return status;
}

static int identify_bulk(const char *serial, char *name, size_t size)
{
    return identify(false, serial, name, size);
}

static int identify_hid(const char *serial, char *name, size_t size)
{
    return identify(true, serial, name, size);
}

static int claim_bulk(const char *serial, struct link_port **port, struct port_ticket *ticket,
                      struct pollfd *ready)
{
    (void)ticket;
    return claim(false, serial, port, ready);
}

static int claim_hid(const char *serial, struct link_port **port, struct port_ticket *ticket,
                     struct pollfd *ready)
{
    (void)ticket;
    return claim(true, serial, port, ready);
}

const struct carrier usb_carrier = {
    .name = "usb", .identify = identify_bulk, .open = claim_bulk, .packets = true};
const struct carrier hid_carrier = {
    .name = "hid", .identify = identify_hid, .open = claim_hid, .packets = true};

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
