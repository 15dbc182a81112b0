#include "targets.h"

#include "driver/box/broker/cable.h"
#include "driver/box/ports/spi/spi.h"
#include "wording.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { WHY_MAX = 256, EMULATED_BOXES_MAX = 256 };

static const char *const kind_names[] = {
    [KIND_SHM] = "shm", [KIND_MPI] = "mpi", [KIND_SPI] = "spi", [KIND_GPIO] = "gpio",
    [KIND_USB] = "usb", [KIND_HID] = "hid", [KIND_EMU] = "emu"};

int scope_choose(const char *given_box, const char *job, enum emulator_choice emulator,
                 struct scope *scope)
{
    *scope = (struct scope){KIND_ANY, "", job ? value_trim(job) : value_variable("PAPERS_JOB"),
                            emulator};
    const char *box = given_box ? given_box : value_variable("PAPERS_BOX");
    const struct driver *driver;
    const char *arguments;
    int status = box ? driver_find(box, &driver, &arguments) : 0;
    if (status || !box)
        return status;
    for (enum kind kind = KIND_SHM; kind <= KIND_EMU; kind++)
        if (strcmp(driver->name, kind_names[kind]) == 0)
            scope->kind = kind;
    scope->arguments = arguments;
    /* The doctor has more to say about those of spi and gpio. */
    return kind_is_wired(scope->kind) ? 0 : inspect_check_box(box);
}

/* ---- Finding them ---- */

enum kind scope_usual_usb_kind(void)
{
    return usb_bulk_library_version() || !usb_hid_library_version() ? KIND_USB : KIND_HID;
}

static int visit_usb(enum kind kind, const char *serial, target_visitor *visit, void *context)
{
    struct usb_box boxes[USB_BOXES_MAX];
    int count = usb_list_boxes(boxes);
    int found = 0;
    for (const struct usb_box *box = boxes; box < boxes + count; box++) {
        if (box->in_bootloader || strncasecmp(serial, box->serial, strlen(serial)) != 0)
            continue;
        struct target target = {.kind = kind, .usb = box};
        APPEND(target.name, "%s:%s", kind_names[kind], box->serial);
        visit(&target, context);
        found++;
    }
    return found;
}

static struct target wired_target(enum kind kind, const char *arguments)
{
    struct target target = {.kind = kind, .arguments = arguments};
    APPEND(target.name, "%s%s%s", kind_names[kind], *arguments ? ":" : "", arguments);
    text_make_printable(target.name);
    return target;
}

int target_find_lines(const struct target *target, struct gpio_cable *cable)
{
    return target->kind == KIND_SPI ? spi_find_cable(target->arguments, cable)
                                    : gpio_find_cable(target->arguments, cable);
}

/* Of the two, only gpio holds the outgoing lines. */
static bool has_job(const struct target *target)
{
    struct gpio_cable cable;
    struct gpio_line line;
    const struct gpio_trio *trio = &cable.trios[target->kind == KIND_SPI ? GPIO_IN : GPIO_OUT];
    return target_find_lines(target, &cable) == 0 &&
           gpio_describe_line(&trio->chip, trio->offsets[GPIO_WIRES - 1], &line) == 0 &&
           line.used && strcmp(line.user, GPIO_USER) == 0;
}

struct target usual_lines(void)
{
    struct target gpio = wired_target(KIND_GPIO, ""), spi = wired_target(KIND_SPI, "");
    struct gpio_cable cable;
    return has_job(&gpio) || target_find_lines(&spi, &cable) != 0 ? gpio : spi;
}

static int visit_wired(struct target target, target_visitor *visit, void *context)
{
    visit(&target, context);
    return 1;
}

/* The box that a node is cabled to, or -1 past the last node. */
static int emulated_box_of(struct papers_emu_console *console, int node)
{
    char text[WHY_MAX] = "";
    char answer[WHY_MAX];
    APPEND(text, "get node%d.box", node);
    if (papers_emu_command(console, text, answer, sizeof answer) < 0)
        return -1;
    long box = strtol(answer, NULL, 10);
    return box < EMULATED_BOXES_MAX ? (int)box : -1;
}

/* Each box is reached through the first node on it. */
static int visit_cluster(struct papers_emu_console *console, struct papers_emu_place *place,
                         const char *arguments, target_visitor *visit, void *context)
{
    int first_node[EMULATED_BOXES_MAX];
    int found = 0;
    memset(first_node, -1, sizeof first_node);
    place->nodes = 0;
    for (int box; (box = emulated_box_of(console, place->nodes)) >= 0; place->nodes++)
        if (first_node[box] < 0)
            first_node[box] = place->nodes;
    for (int box = 0; box < EMULATED_BOXES_MAX; box++) {
        if (first_node[box] < 0)
            continue;
        enum kind kind = !*arguments ? KIND_SPI : *arguments == 'u' ? KIND_USB : KIND_HID;
        struct target target = {.kind = kind, .emulated = place};
        place->node = first_node[box];
        APPEND(target.name, "emu%s%s, box %d", *arguments ? ":" : "", arguments, box);
        if (place->socket)
            APPEND(target.name, " of job %s", place->job);
        visit(&target, context);
        found++;
    }
    return found;
}

struct emulator_visit {
    const char *arguments;
    target_visitor *visit;
    void *context;
    int found;
};

/* The console keeps the emulator alive for the visit, and no longer. Gives 0 or a negative errno.
 */
static int visit_place(struct emulator_visit *visit, struct papers_emu_place place,
                       char why[WHY_MAX])
{
    struct papers_emu_console *console;
    int error = papers_emu_open_console(&console, &place, why, WHY_MAX);
    if (error)
        return error;
    visit->found += visit_cluster(console, &place, visit->arguments, visit->visit, visit->context);
    papers_emu_close_console(console);
    return 0;
}

static void visit_listed(const char *name, const char *socket, void *visit)
{
    char why[WHY_MAX];
    visit_place(visit, (struct papers_emu_place){.job = name, .socket = socket}, why);
}

static int visit_emulators(const struct scope *scope, target_visitor *visitor, void *context)
{
    struct emulator_visit visit = {scope->arguments, visitor, context, 0};
    bool named = scope->job || value_variable("PAPERS_EMU_NAME");
    char own_name[32];
    char why[WHY_MAX];
    int error = 0;
    if (scope->emulator != EMULATOR_OWN && named)
        error = visit_place(&visit, (struct papers_emu_place){.job = scope->job}, why);
    else if (scope->emulator != EMULATOR_OWN)
        papers_emu_list(visit_listed, &visit);
    if (scope->emulator == EMULATOR_OWN ||
        (scope->emulator == EMULATOR_EITHER && !named && visit.found == 0)) {
        snprintf(own_name, sizeof own_name, "bring-up-%d", (int)getpid());
        unsetenv("PAPERS_EMU_NAME");
        unsetenv("PAPERS_EMU_LAYOUT");
        error = visit_place(&visit, (struct papers_emu_place){.job = own_name, .nodes = 1}, why);
    } else if (error == -ENOENT) {
        return 0;
    }
    return error ? fault_set(PAPERS_EBOX, "%s", why) : visit.found;
}

int targets_visit(const struct scope *scope, target_visitor *visit, void *context)
{
    switch (scope->kind) {
    case KIND_ANY: {
        int found = visit_usb(scope_usual_usb_kind(), "", visit, context);
        struct target lines = usual_lines();
        return found + (has_job(&lines) ? visit_wired(lines, visit, context) : 0);
    }
    case KIND_SPI:
    case KIND_GPIO:
        return visit_wired(wired_target(scope->kind, scope->arguments), visit, context);
    case KIND_USB:
    case KIND_HID:
        return visit_usb(scope->kind, scope->arguments, visit, context);
    case KIND_EMU:
        return visit_emulators(scope, visit, context);
    default:
        return 0;
    }
}

/* ---- Reaching one ---- */

const char *target_name(const struct target *target)
{
    return target->name;
}

static const struct carrier *carrier_of(const struct target *target)
{
    return target->kind == KIND_SPI ? &spi_carrier : &gpio_carrier;
}

static int open_usb(const struct target *target, bool claim, struct link_port **port)
{
    bool hid = target->kind == KIND_HID;
    char why[WHY_MAX];
    if (!target->emulated)
        return hid ? usb_open_hid(target->usb, port) : usb_open_bulk(target->usb, claim, port);
    int error = papers_emu_open_usb(port, hid, target->emulated, why, sizeof why);
    return error ? fault_set(PAPERS_EBOX, "%s", why) : 0;
}

int target_open(const struct target *target, bool claim, struct link_port **port)
{
    char why[WHY_MAX];
    if (!claim || !kind_is_wired(target->kind))
        return open_usb(target, claim, port);
    if (!target->emulated)
        return carrier_of(target)->open(target->arguments, port, &(struct port_ticket){0},
                                        &(struct pollfd){0});
    int error = papers_emu_open_port(port, target->emulated, why, sizeof why);
    return error ? fault_set(PAPERS_EBOX, "%s", why) : 0;
}

static int read_over_usb(const struct target *target, uint8_t *record)
{
    struct link_port *port;
    int status = open_usb(target, false, &port);
    if (status)
        return status;
    int length = usb_read_status(port, record);
    port->close(port);
    return length < 0 ? fault_set(PAPERS_EBOX, "the box gives no status: %s", strerror(-length))
                      : 0;
}

int target_read_status(const struct target *target, struct box_status *status)
{
    uint8_t record[ENGINE_STATUS_MAX] = {0};
    /* An emulated node's cable is its own, so the box is asked through its USB port. */
    int result = kind_is_wired(target->kind) && !target->emulated
                     ? cable_read_status(carrier_of(target), target->arguments, record)
                     : read_over_usb(target, record);
    *status = (struct box_status){0};
    memcpy(&status->box, record, sizeof status->box);
    memcpy(status->port, record + sizeof status->box, sizeof status->port);
    memcpy(status->release, status->box.release, sizeof status->box.release);
    text_make_printable(status->release);
    if (result)
        return result;
    if (box_is_other_version(status))
        return fault_set(PAPERS_EBOX, "the box speaks protocol version %u, and this library %d",
                         status->box.version, PROTOCOL_VERSION);
    if (status->box.ports != ENGINE_PORTS)
        return fault_set(PAPERS_EBOX, "the box's status makes no sense");
    return 0;
}

bool port_is_busy(const struct status_port *port)
{
    return port->light >= ENGINE_LIGHT_JOINING && port->light <= ENGINE_LIGHT_ASLEEP;
}

const char *port_name(const struct box_status *status, unsigned port)
{
    static const char *const names[ENGINE_PORTS] = {"port 0", "port 1", "port 2", "port 3", "USB"};
    return status->port[port].kind == PORT_KIND_UPLINK ? "uplink" : names[port];
}
