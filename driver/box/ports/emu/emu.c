/* The `emu` boxes: the drivers' own host code, on the firmware running in the emulator. */
#include "emu.h"
#include "driver/box/broker/cable.h"
#include "driver/box/link/link.h"
#include "driver/box/ports/usb/usb_transport.h"
#include "driver/os/value.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WHY_MAX = 256 };

/* This node's choice of cable. A broker learns it from the carrier's arguments. */
static _Thread_local struct papers_emu_place place;

static int identify(const char *arguments, char *name, size_t size)
{
    (void)arguments;
    snprintf(name, size, "emu-%u-%d-%s", (unsigned)geteuid(), place.node, place.job);
    return 0;
}

static int attach_pins(const char *arguments, const struct pins_ticket *ticket,
                       struct papers_pins **pins)
{
    char why[WHY_MAX];

    (void)arguments, (void)ticket;
    return papers_emu_open_pins(pins, &place, why, sizeof why) < 0
               ? fault_set(PAPERS_EBOX, "%s", why)
               : 0;
}

/* They are "NODE NODES KIND:JOB". Gives the kind, as the box's name has it. */
static const char *adopt_place(const char *arguments)
{
    char *rest;

    place.node = (int)strtol(arguments, &rest, 10);
    place.nodes = (int)strtol(rest, &rest, 10);
    place.job = strchr(rest, ':') + 1;
    return strncmp(rest, " hid:", strlen(" hid:")) == 0 ? "hid" : "usb";
}

static int open_pins(const char *arguments, struct papers_pins **pins, struct pins_ticket *ticket)
{
    return attach_pins(adopt_place(arguments), ticket, pins);
}

static int open_link(const char *arguments, struct transport **transport)
{
    struct papers_pins *pins;
    char why[WHY_MAX];
    int status = attach_pins(arguments, NULL, &pins);

    if (status)
        return status;
    status = link_transport_open(transport, pins, why, sizeof why);
    return status ? fault_set(status, "%s", why) : 0;
}

static int open_usb(const char *arguments, struct transport **transport)
{
    bool hid = strcmp(arguments, "hid") == 0;
    struct papers_endpoint *endpoint;
    char why[WHY_MAX];
    int status = PAPERS_EBOX;

    if (papers_emu_open_endpoint(&endpoint, hid ? PAPERS_ENDPOINT_HID : PAPERS_ENDPOINT_BULK,
                                 &place, why, sizeof why) == 0)
        status = usb_transport_open(transport, endpoint, why, sizeof why);
    return status ? fault_set(status, "%s", why) : 0;
}

static int carry_usb(const char *arguments, struct transport **transport, struct pollfd *ready)
{
    (void)ready;
    return open_usb(adopt_place(arguments), transport);
}

const struct carrier emu_usb_carrier = {.name = "emu-usb", .identify = identify, .open = carry_usb};
const struct carrier emu_link_carrier = {
    .name = "emu-link", .identify = identify, .open_pins = open_pins, .attach_pins = attach_pins};

static int open_shared(bool usb, const char *kind, const struct job_spec *spec,
                       struct box_group **job)
{
    char arguments[JOB_NAME_MAX + 32];

    snprintf(arguments, sizeof arguments, "%d %d %.3s:%s", place.node, place.nodes, kind,
             spec->name);
    return cable_open(usb ? &emu_usb_carrier : &emu_link_carrier, arguments, spec, job);
}

/* A layout names each cable's kind, so that one job can mix them. */
static bool is_usb(const char *arguments)
{
    int node = place.node;

    for (const char *at = value_variable("PAPERS_EMU_LAYOUT"); at && *at; at++)
        if (strchr("lLuU", *at) && node-- == 0)
            return *at == 'u' || *at == 'U';
    return *arguments != '\0';
}

/* Leaves `value` alone if the variable is not set. */
static int read_number(const char *variable, int least, int most, int *value)
{
    char problem[VALUE_PROBLEM_MAX];
    long long number = *value;

    if (!value_integer(variable, value_variable(variable), least, most, &number, problem))
        return fault_set(PAPERS_ECONFIG, "%s", problem);
    *value = (int)number;
    return 0;
}

/* Ranks take the cables in order, unless they name one. */
static int choose_place(const struct job_spec *spec, int ranks_a_cable)
{
    place.job = spec->name;
    place.nodes = (spec->size + ranks_a_cable - 1) / ranks_a_cable;
    place.node = spec->size == 1 ? 0 : spec->rank < 0 ? -1 : spec->rank / ranks_a_cable;

    int status = read_number("PAPERS_EMU_CABLE", 0, place.nodes - 1, &place.node);
    if (status == 0 && place.node < 0)
        return fault_set(PAPERS_ECONFIG,
                         "a node on the emulator needs PAPERS_RANK or PAPERS_EMU_CABLE");
    return status;
}

static int emu_open(const char *arguments, const struct job_spec *given, struct box_group **job)
{
    struct job_spec spec = *given;
    struct transport *transport;
    int sharing = 0;

    if (*arguments && strcmp(arguments, "usb") != 0 && strcmp(arguments, "hid") != 0)
        return fault_set(PAPERS_ECONFIG,
                         "there is no box called \"emu:%.64s\"; the choices are "
                         "emu, emu:usb and emu:hid",
                         arguments);
    if (spec.several_hosts)
        return fault_set(PAPERS_ECONFIG,
                         "the emulator serves one host, and this job spans several");
    if (spec.size == 0 && spec.rank < 0)
        spec.size = 1;

    int status = client_check_spec(&spec);
    if (status == 0)
        status = read_number("PAPERS_EMU_SHARE", 1, CABLE_RANKS_MAX, &sharing);
    if (status == 0)
        status = choose_place(&spec, sharing ? sharing : 1);
    if (status)
        return status;
    if (sharing)
        return open_shared(is_usb(arguments), arguments, &spec, job);
    status = (is_usb(arguments) ? open_usb : open_link)(arguments, &transport);
    return status ? status : client_open(transport, &spec, job);
}

const struct driver emu_driver = {
    .name = "emu", .open = emu_open, .emulated_time = client_time, CLIENT_DRIVER_CALLS};
