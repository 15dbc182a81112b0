/* Finds the boxes that a bring-up command is about, and reaches them without joining a job. */
#ifndef TOOLS_PAPERS_BRINGUP_REACH_H
#define TOOLS_PAPERS_BRINGUP_REACH_H

#include "driver/access/emu.h"
#include "driver/driver.h"
#include "driver/usb/boxes.h"
#include "engine/engine.h"

enum kind { KIND_ANY, KIND_SHM, KIND_GPIO, KIND_USB, KIND_HID, KIND_EMU };

/* Whether `emu` means the emulator that a job is running, or a new one with one box. */
enum emulator_choice { EMULATOR_OF_JOB, EMULATOR_OWN, EMULATOR_EITHER };

struct scope {
    enum kind kind;
    const char *arguments; /* what follows the colon */
    const char *job;       /* NULL for all */
    enum emulator_choice emulator;
};

/* NULL takes the value of PAPERS_BOX or PAPERS_JOB. It exits on a bad name. */
struct scope scope_choose(const char *box, const char *job, enum emulator_choice emulator);

static inline bool scope_has(const struct scope *scope, enum kind kind)
{
    return scope->kind == kind || scope->kind == KIND_ANY;
}

/* One way to one box. The pointers last as long as the visit. */
struct site {
    char name[128];
    enum kind kind;                          /* KIND_GPIO, KIND_USB or KIND_HID */
    const char *arguments;                   /* of the gpio driver */
    const struct usb_box *usb;               /* NULL unless it is on this host's bus */
    const struct papers_emu_place *emulated; /* NULL on hardware */
};

typedef void site_visitor(const struct site *site, void *context);

/* Gives how many there were, or a fault. GPIO lines that were not named count only during a job. */
int sites_visit(const struct scope *scope, site_visitor *visit, void *context);

struct box_status {
    struct status box;
    struct status_port port[ENGINE_PORTS];
    char release[sizeof(struct status){0}.release + 1]; /* the box's, fit to print */
};

/*
 * Each gives 0 or a fault. Without `claim`, an endpoint serves only control requests, and leaves a
 * job alone. If a status is of another version, that is stored and the call fails.
 */
int site_open_pins(const struct site *site, struct papers_pins **pins);
int site_open_endpoint(const struct site *site, bool claim, struct papers_endpoint **endpoint);
int site_read_status(const struct site *site, struct box_status *status);

static inline bool box_is_other_version(const struct box_status *status)
{
    return status->box.version != 0 && status->box.version != PROTOCOL_VERSION;
}

/* Whether a program is on the port, in a job or joining one. */
bool port_is_busy(const struct status_port *port);

/* "port 2", "USB" or "uplink". */
const char *port_name(const struct box_status *status, unsigned port);

/* KIND_USB, unless this build has only hidapi. */
enum kind reach_usual_usb_kind(void);

/* How many RP2040s are on the USB bus as a boot ROM. `one`, unless NULL, gets one of them. */
int reach_count_boot_roms(struct usb_box *one);

#endif
