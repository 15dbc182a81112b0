/* The `emu` boxes: the drivers' own host code, on the firmware running in the emulator. */
#include "driver/box/broker/cable.h"
#include "driver/os/value.h"
#include "emu_socket.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WHY_MAX = 256 };

/* This node's choice of cable. A broker learns it from the carrier's arguments. */
static _Thread_local struct papers_emu_place place;

/* They are "NODE NODES KIND:JOB". Gives whether the kind is HID. */
static bool adopt_place(const char *arguments)
{
    char *rest;

    place.node = (int)strtol(arguments, &rest, 10);
    place.nodes = (int)strtol(rest, &rest, 10);
    place.job = strchr(rest, ':') + 1;
    return strncmp(rest, " hid:", strlen(" hid:")) == 0;
}

static int identify(const char *arguments, char *name, size_t size)
{
    adopt_place(arguments);
    snprintf(name, size, "emu-%u-%d-%s", (unsigned)geteuid(), place.node, place.job);
    return 0;
}

static int open_port(const char *arguments, struct link_port **port, enum emu_role role,
                     struct port_ticket *ticket, bool attaches)
{
    char why[WHY_MAX];
    bool hid = adopt_place(arguments);
    int result = role == EMU_BULK
                     ? papers_emu_open_usb(port, hid, &place, why, sizeof why)
                     : emu_port_open(port, &place, role, ticket, attaches, why, sizeof why);

    return result < 0 ? fault_set(PAPERS_EBOX, "%s", why) : 0;
}

static int open_link(const char *arguments, struct link_port **port, struct port_ticket *ticket,
                     struct pollfd *ready)
{
    (void)ready;
    return open_port(arguments, port, EMU_LINK, ticket, false);
}

static int attach_link(const char *arguments, const struct port_ticket *ticket,
                       struct link_port **port)
{
    struct port_ticket copy = *ticket;

    return open_port(arguments, port, EMU_LINK, &copy, true);
}

static int open_usb(const char *arguments, struct link_port **port, struct port_ticket *ticket,
                    struct pollfd *ready)
{
    (void)ready;
    return open_port(arguments, port, EMU_BULK, ticket, false);
}

/* The broker carries the frames, and a rank needs only the emulated time. */
static int attach_clock(const char *arguments, const struct port_ticket *ticket,
                        struct link_port **port)
{
    (void)ticket;
    return open_port(arguments, port, EMU_CLOCK_ONLY, NULL, true);
}

const struct carrier emu_usb_carrier = {"emu-usb", identify, open_usb, attach_clock, true};
const struct carrier emu_link_carrier = {"emu-link", identify, open_link, attach_link, false};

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
    char cable[JOB_NAME_MAX + 32];
    int sharing = 1;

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
        status = choose_place(&spec, sharing);
    if (status)
        return status;
    snprintf(cable, sizeof cable, "%d %d %.3s:%s", place.node, place.nodes, arguments, spec.name);
    return cable_open(is_usb(arguments) ? &emu_usb_carrier : &emu_link_carrier, cable, &spec, job);
}

const struct driver emu_driver = {.name = "emu",
                                  .open = emu_open,
                                  .emulated_time = client_time,
                                  .emulated_sleep = client_sleep,
                                  CLIENT_DRIVER_CALLS};
