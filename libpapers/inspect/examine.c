/* The order of the doctor's tests, and its findings. */
#include "examine.h"

#include "driver/box/link/link.h"
#include "wording.h"

#include <stdarg.h>

static finding_visitor *visitor;
static int faults;

void say(enum finding finding, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_make_printable(text);
    visitor(finding, text);
    faults += finding == FAULT;
}

int faults_found(void)
{
    return faults;
}

static bool examine_cable(const struct target *target, const struct wiring *wiring, int rounds)
{
    struct link_port *port;
    int status = link_read_settings(&(struct link_settings){0});
    if (status) {
        say(FAULT, "%s", papers_strerror(status));
        say(CURE, "correct that variable, or unset it");
        return false;
    }
    status = target_open(target, true, &port);
    if (status) {
        say(FAULT, "%s", papers_strerror(status));
        say(CURE, "end whatever else is using it, `papers monitor` too, and try again");
        return false;
    }
    if (wiring && !target->emulated)
        examine_access(port);
    bool works =
        (!wiring || examine_wires(port, wiring)) && examine_rates(port, rounds, target->emulated);
    port->close(port);
    return works;
}

static void examine_link(const struct target *target, bool named, int rounds)
{
    struct wiring wiring;
    struct box_status status;
    wiring_set_default(&wiring);
    if (target->kind == KIND_SPI && !target->emulated)
        examine_setup();
    enum lines_verdict lines =
        target->emulated ? LINES_FREE : examine_lines(target, named, &wiring);
    if (lines == LINES_FREE && !named)
        say(NOTE, "to drive the lines and test the wires, run `papers doctor --box %s`",
            target->name);
    else if (lines == LINES_IN_JOB ||
             (lines == LINES_FREE && examine_cable(target, &wiring, rounds)))
        examine_box(target, &status);
}

static void examine_usb(const struct target *target, int rounds)
{
    struct box_status status;
    if ((target->usb && !examine_usb_access(target)) || !examine_box(target, &status))
        return;
    if (port_is_busy(&status.port[ENGINE_USB_PORT]))
        say(NOTE, "a job is using its USB port, so no messages were tried");
    else
        examine_cable(target, NULL, rounds);
}

struct examination {
    const struct scope *scope;
    int rounds;
    int boxes_on_usb;
};

static void examine_target(const struct target *target, void *context)
{
    struct examination *examination = context;
    if (kind_is_wired(target->kind) && examination->scope->kind == KIND_ANY)
        return;
    say(HEADING, "%s", target->name);
    examination->boxes_on_usb += !kind_is_wired(target->kind);
    if (kind_is_wired(target->kind))
        examine_link(target, true, examination->rounds);
    else
        examine_usb(target, examination->rounds);
}

static void report_empty_bus(const struct scope *scope)
{
    enum finding level = scope->kind == KIND_ANY ? NOTE : FAULT;
    say(HEADING, scope->kind == KIND_HID ? "hid" : "usb");
    if (*scope->arguments) {
        say(level, "no box with the serial number %s is plugged in", scope->arguments);
        say(CURE, "take the number from `papers list --box usb`, or leave it out");
    } else if (inspect_boot_roms(NULL) > 0) {
        say(level, "a Pico is in its bootloader, and no box is plugged in");
        say(CURE, "give it the firmware, with `papers flash`");
    } else {
        say(level, "no box is plugged in");
        if (level == FAULT)
            say(CURE, "try a cable that carries data; for a new Pico, see `papers flash --help`");
    }
}

static void examine(const struct scope *scope, int rounds)
{
    struct examination examination = {scope, rounds, 0};
    if (scope_has(scope, KIND_SHM))
        examine_virtual_box(scope);
    if (scope->kind == KIND_MPI)
        examine_mpi(scope);
    int found = targets_visit(scope, examine_target, &examination);
    if (found < 0) {
        say(FAULT, "%s", papers_strerror(found));
        say(CURE, "the emulator needs Node.js, `make firmware`, and sound PAPERS_EMU_ settings");
    }
    if (examination.boxes_on_usb == 0 && (scope_has(scope, KIND_USB) || scope->kind == KIND_HID))
        report_empty_bus(scope);
    if (scope->kind == KIND_ANY) {
        struct target lines = usual_lines();
        say(HEADING, "%s", lines.name);
        examine_link(&lines, false, rounds);
    }
}

int inspect_examine(const char *box, const struct scope *scope, int rounds, finding_visitor *visit)
{
    visitor = visit;
    faults = 0;
    say(VERSIONS, "papers %s, protocol %d, link %d", papers_version(), PROTOCOL_VERSION,
        LINK_VERSION);
    examine_settings(box);
    examine(scope, rounds);
    return faults;
}
