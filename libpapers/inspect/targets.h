/* Finds the boxes that a bring-up command is about, and reaches them without joining a job. */
#ifndef LIBPAPERS_INSPECT_TARGETS_H
#define LIBPAPERS_INSPECT_TARGETS_H

#include "driver/box/ports/emu/emu.h"
#include "driver/box/ports/gpio/gpio.h"
#include "driver/box/ports/usb/boxes.h"
#include "driver/driver.h"
#include "engine/engine.h"
#include "inspect.h"

/* One way to one box. The pointers last as long as the visit. */
struct target {
    char name[INSPECT_NAME_MAX];
    enum kind kind;                          /* KIND_SPI, KIND_GPIO, KIND_USB or KIND_HID */
    const char *arguments;                   /* of spi or gpio */
    const struct usb_box *usb;               /* NULL unless it is on this host's bus */
    const struct papers_emu_place *emulated; /* NULL on hardware */
};

struct box_status {
    struct status box;
    struct status_port port[ENGINE_PORTS];
    char release[sizeof(struct status){0}.release + 1]; /* the box's, fit to print */
};

/*
 * Each gives 0 or a fault. Without `claim` it opens the box's USB port, for control requests only,
 * and leaves a job alone. If a status is of another version, that is stored and the call fails.
 */
int target_open(const struct target *target, bool claim, struct link_port **port);
int target_find_lines(const struct target *target, struct gpio_cable *cable);
int target_read_status(const struct target *target, struct box_status *status);

static inline bool kind_is_wired(enum kind kind)
{
    return kind == KIND_SPI || kind == KIND_GPIO;
}

/* The default lines, as gpio if a job has them so or there is no SPI device, and else as spi. */
struct target usual_lines(void);

static inline bool box_is_other_version(const struct box_status *status)
{
    return status->box.version != 0 && status->box.version != PROTOCOL_VERSION;
}

/* Whether a program is on the port, in a job or joining one. */
bool port_is_busy(const struct status_port *port);

/* "port 2", "USB" or "uplink". */
const char *port_name(const struct box_status *status, unsigned port);

#endif
