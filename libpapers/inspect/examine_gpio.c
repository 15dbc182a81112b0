/* The doctor's look at the lines of spi or gpio, which claims none of them. */
#include "examine.h"

#include "wording.h"

#include <string.h>

enum { SPI_WIRES = 4 }; /* the first of the cable's, which a controller drives */

/* Lines that cannot be found may be on a chip that is closed to this user. */
static void explain_search(int status, enum finding level)
{
    struct fault search = *fault_latest();
    struct gpio_chip chips[GPIO_CHIPS_MAX];
    int count = status == PAPERS_ESYS ? gpio_list_chips(chips) : 0;
    for (int i = 0; i < count; i++) {
        char named[GPIO_TEXT_MAX + 1] = "";
        APPEND(named, "%s:", chips[i].path);
        if (strstr(search.message, named) && !examine_device(chips[i].path, level))
            return;
    }
    say(level, "%s", search.message);
    if (level == FAULT)
        say(CURE, status == PAPERS_ENOTSUP ? "`sudo apt install libgpiod-dev`, then `make install`"
                  : strstr(search.message, "no SPI device")
                      ? "do that, or use the box gpio, which needs no SPI controller"
                      : "correct the box's name; docs/drivers.md has the forms");
}

static void name_end(struct wiring *wiring, unsigned wire, const struct gpio_chip *chip,
                     unsigned offset, const struct gpio_line *line)
{
    if (gpio_is_pi(chip)) {
        wiring_set_pi(wiring, wire, offset);
        return;
    }
    wiring->end[wire][0] = '\0';
    APPEND(wiring->end[wire], "line %u of %s", offset, chip->label);
    if (*line->name)
        APPEND(wiring->end[wire], " (%s)", line->name);
}

static void report_busy(const char *box, const struct wiring *wiring, unsigned wire,
                        const struct gpio_line *line, enum finding level)
{
    const char *setting = gpio_wire_names[wire / GPIO_WIRES][wire % GPIO_WIRES];
    say(level, "%s, on %s, is busy: %s holds it", wire_name(wire), wiring->end[wire],
        *line->user ? line->user : "the kernel");
    say(CURE, "end that program, or turn its overlay off; or move the wire, and give %s:%s=LINE",
        box, setting);
}

/* A Pi's SPI0 has its default pins. Of any other controller, only the device is known. */
static void name_controller(struct wiring *wiring, const struct gpio_cable *cable)
{
    if (cable->mapped ||
        (gpio_is_pi(&cable->trios[GPIO_IN].chip) && strstr(cable->device, "spidev0.0")))
        return;
    for (unsigned wire = 0; wire < SPI_WIRES; wire++) {
        wiring->end[wire][0] = '\0';
        APPEND(wiring->end[wire], "the %s pin of %s", wire_name(wire), cable->device);
    }
}

enum lines_verdict examine_lines(const struct target *target, bool named, struct wiring *wiring)
{
    enum finding level = named ? FAULT : NOTE;
    bool spi = target->kind == KIND_SPI;
    unsigned first = spi ? SPI_WIRES : 0;
    struct gpio_cable cable;
    struct gpio_line lines[CABLE_WIRES] = {0};
    int status = target_find_lines(target, &cable);
    if (status) {
        explain_search(status, level);
        return LINES_UNUSABLE;
    }
    say(SOUND, "libgpiod is %s", gpio_library_version());

    unsigned ours = 0;
    unsigned busy = 0;
    for (unsigned wire = first; wire < CABLE_WIRES; wire++) {
        const struct gpio_trio *trio = &cable.trios[wire / GPIO_WIRES];
        unsigned offset = trio->offsets[wire % GPIO_WIRES];
        /* If this fails, so will claiming the line, and that gives the cause. */
        gpio_describe_line(&trio->chip, offset, &lines[wire]);
        name_end(wiring, wire, &trio->chip, offset, &lines[wire]);
        busy += lines[wire].used;
        ours += lines[wire].used && strcmp(lines[wire].user, GPIO_USER) == 0;
    }
    examine_device(cable.trios[spi ? GPIO_IN : GPIO_OUT].chip.path, level);
    if (spi)
        name_controller(wiring, &cable);
    if (spi && !examine_device(cable.device, level))
        return LINES_UNUSABLE;
    if (ours == CABLE_WIRES - first) {
        say(NOTE, "a job is using the lines, or `papers monitor` is, so the wires were not tested");
        return LINES_IN_JOB;
    }
    for (unsigned wire = first; wire < CABLE_WIRES; wire++)
        if (lines[wire].used)
            report_busy(spi ? "spi" : "gpio", wiring, wire, &lines[wire], level);
    if (busy == 0)
        say(SOUND, spi ? "the lines of ATTN and RELEASE are free" : "all six lines are free");
    return busy ? LINES_UNUSABLE : LINES_FREE;
}

void examine_access(const struct link_port *port)
{
    const char *access = gpio_describe_access(port);
    bool falls_back = strstr(access, ", not ");
    say(falls_back ? NOTE : SOUND, "the lines are driven through %s", access);
    if (falls_back)
        say(CURE, "that works, but is slower; docs/drivers.md says what the fast path needs");
}
