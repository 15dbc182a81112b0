/* From the words after "gpio:" or "spi:" to lines. */
#include "library.h"

#include "driver/box/ports/spi/spi.h"
#include "driver/os/value.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARGUMENTS_MAX = 512 };

const char *const gpio_wire_names[GPIO_DIRECTIONS][GPIO_WIRES] = {{"mosi", "sclk", "cs"},
                                                                  {"miso", "attn", "release"}};
static const char *const synonyms[GPIO_DIRECTIONS][GPIO_WIRES] = {{"data", "strobe", "arrive"},
                                                                  {"reply", "attn", "release"}};

static const unsigned pi_offsets[GPIO_DIRECTIONS][GPIO_WIRES] = {
    {PINMAP_PI_GPIO_MOSI, PINMAP_PI_GPIO_SCLK, PINMAP_PI_GPIO_CS},
    {PINMAP_PI_GPIO_MISO, PINMAP_PI_GPIO_ATTN, PINMAP_PI_GPIO_RELEASE}};

/* What the user wrote, or NULL. */
struct wishes {
    char text[ARGUMENTS_MAX];
    const char *device, *chip, *input_chip, *registers;
    bool spi, use_registers;
    const char *lines[GPIO_DIRECTIONS][GPIO_WIRES];
};

struct chips {
    struct gpio_chip each[GPIO_CHIPS_MAX];
    int count;
};

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static int is_chip(const struct dirent *entry)
{
    static const char prefix[] = "gpiochip";

    return strncmp(entry->d_name, prefix, sizeof prefix - 1) == 0 &&
           is_number(entry->d_name + sizeof prefix - 1) && entry->d_type != DT_LNK;
}

static int no_library(const char *driver)
{
    return fault_set(PAPERS_ENOTSUP,
                     "this build of libpapers has no %s driver: install the package libgpiod-dev, "
                     "and build again",
                     driver);
}

int gpio_list_chips(struct gpio_chip *chips)
{
    struct dirent **entries;

    if (!gpio_library_version())
        return no_library("gpio");
    int count = scandir("/dev", &entries, is_chip, versionsort);
    if (count < 0)
        return fault_errno("cannot look for GPIO chips in /dev");
    for (int i = 0; i < count; i++) {
        if (i < GPIO_CHIPS_MAX) {
            chips[i] = (struct gpio_chip){0};
            snprintf(chips[i].path, sizeof chips[i].path, "/dev/%.20s", entries[i]->d_name);
            chips[i].error = -gpio_describe_chip(&chips[i]);
        }
        free(entries[i]);
    }
    free(entries);
    return count < GPIO_CHIPS_MAX ? count : GPIO_CHIPS_MAX;
}

enum pi_chip gpio_pi_chip(const struct gpio_chip *chip)
{
    if (strcmp(chip->label, "pinctrl-bcm2835") == 0 || strcmp(chip->label, "pinctrl-bcm2711") == 0)
        return PI_BROADCOM;
    return strcmp(chip->label, "pinctrl-rp1") == 0 ? PI_RP1 : NO_PI;
}

static const char **wish_called(struct wishes *wishes, const char *key)
{
    for (int direction = 0; direction < GPIO_DIRECTIONS; direction++)
        for (int wire = gpio_first_wire(wishes->spi, direction); wire < GPIO_WIRES; wire++)
            if (strcasecmp(key, gpio_wire_names[direction][wire]) == 0 ||
                strcasecmp(key, synonyms[direction][wire]) == 0)
                return &wishes->lines[direction][wire];
    if (strcasecmp(key, "chip") == 0)
        return &wishes->chip;
    if (strcasecmp(key, wishes->spi ? "device" : "inputs") == 0)
        return wishes->spi ? &wishes->device : &wishes->input_chip;
    return strcasecmp(key, "registers") == 0 ? &wishes->registers : NULL;
}

static char *strip(char *text)
{
    for (size_t length = text ? strlen(text) : 0; length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text ? text + strspn(text, " ") : NULL;
}

static int parse(const char *arguments, struct wishes *wishes)
{
    const char *driver = wishes->spi ? "spi" : "gpio";

    if (snprintf(wishes->text, sizeof wishes->text, "%s", arguments) >= ARGUMENTS_MAX)
        return fault_set(PAPERS_ECONFIG, "the settings after \"%s:\" are over %d bytes long",
                         driver, ARGUMENTS_MAX - 1);
    for (char *rest = *arguments ? wishes->text : NULL; rest;) {
        char *value = strsep(&rest, ",");
        char *key = strip(strsep(&value, "="));
        const char **wish = wish_called(wishes, key);
        if (!wish && !value && wishes->spi && !wishes->device && *key)
            wish = &wishes->device, value = key;
        if (!wish)
            return fault_set(
                PAPERS_ECONFIG, "%s has no setting \"%s\"; it takes %s", driver, VALUE_SHOW(key),
                wishes->spi ? "a device, chip, registers, attn and release, as in "
                              "spi:/dev/spidev1.0,attn=5"
                            : "chip, inputs, registers, mosi, sclk, cs, miso, attn and "
                              "release, as in gpio:mosi=5");
        value = strip(value);
        if (!value || !*value || *wish)
            return fault_set(PAPERS_ECONFIG, "%s's setting \"%s\" needs one value", driver, key);
        *wish = value;
    }
    if (wishes->device && strlen(wishes->device) + sizeof "/dev/spidev" > GPIO_PATH_MAX)
        return fault_set(PAPERS_ECONFIG, "the name of spi's device is too long");

    char what[32], problem[VALUE_PROBLEM_MAX];
    snprintf(what, sizeof what, "%s's setting \"registers\"", driver);
    wishes->use_registers = true;
    if (!value_flag(what, wishes->registers, &wishes->use_registers, problem))
        return fault_set(PAPERS_ECONFIG, "%s", problem);
    return 0;
}

static int complain_of_chip(const struct gpio_chip *chip)
{
    return fault_set(PAPERS_ESYS, "cannot open %s: %s%s", chip->path, strerror(chip->error),
                     chip->error == EACCES ? "; join the group that owns it (on a Raspberry Pi: "
                                             "sudo adduser $USER gpio), and log in again"
                                           : "");
}

/* What was sought may be on a chip that could not be opened. */
static int not_found(const struct chips *chips, const char *what, const char *name)
{
    char labels[160] = "";

    for (int i = 0; i < chips->count; i++) {
        size_t used = strlen(labels);
        if (chips->each[i].error)
            return complain_of_chip(&chips->each[i]);
        snprintf(labels + used, sizeof labels - used, "%s%s", i ? ", " : "", chips->each[i].label);
    }
    if (chips->count == 0)
        return fault_set(PAPERS_EBOX,
                         "this machine has no GPIO chip; over USB, the box is \"usb\"");
    return fault_set(PAPERS_ECONFIG, "there is no %s%.40s%s; the GPIO chips are %s", what, name,
                     *name ? "\"" : "", labels);
}

static int pick_named_chip(const struct chips *chips, const char *name, struct gpio_chip *picked)
{
    int matches = 0;

    for (int i = 0; i < chips->count; i++) {
        const struct gpio_chip *chip = &chips->each[i];
        if (strcmp(name, chip->label) == 0 || strcmp(name, chip->path) == 0 ||
            strcmp(name, chip->path + strlen("/dev/")) == 0) {
            *picked = *chip;
            matches++;
        }
    }
    if (matches > 1)
        return fault_set(PAPERS_ECONFIG, "%d GPIO chips are called \"%s\": name one as in chip=%s",
                         matches, name, picked->path);
    if (matches == 0)
        return not_found(chips, "GPIO chip called \"", name);
    return picked->error ? complain_of_chip(picked) : 0;
}

/* With no chip named it is the one that has a named line, or else a Raspberry Pi's header. */
static int guess_chip(const struct chips *chips, const char *const *lines, bool spi,
                      struct gpio_chip *picked)
{
    const char *name = NULL;
    int matches = 0;

    for (int wire = GPIO_WIRES - 1; wire >= 0; wire--)
        if (lines[wire] && !is_number(lines[wire]))
            name = lines[wire];
    for (int i = 0; i < chips->count; i++) {
        const struct gpio_chip *chip = &chips->each[i];
        if (!chip->error && (name ? gpio_find_line(chip, name) >= 0 : gpio_is_pi(chip))) {
            *picked = *chip;
            matches++;
        }
    }
    if (matches > 1)
        return fault_set(PAPERS_ECONFIG, "%d GPIO chips would fit: name one, as in chip=%s",
                         matches, picked->label);
    if (matches == 1)
        return 0;
    if (name)
        return not_found(chips, "GPIO line called \"", name);
    return not_found(chips,
                     spi ? "Raspberry Pi header here, so name the chip and two lines, as in "
                           "spi:DEVICE,chip=LABEL,attn=4,release=5"
                         : "Raspberry Pi header here, so name the chip and the six lines, as in "
                           "gpio:chip=LABEL,mosi=0,sclk=1,cs=2,miso=3,attn=4,release=5",
                     "");
}

static int pick_line(struct gpio_trio *trio, int direction, int wire, const char *wish)
{
    const struct gpio_chip *chip = &trio->chip;
    const char *role = gpio_wire_names[direction][wire];
    long offset = pi_offsets[direction][wire];

    /* The same numbers on another board could be anything, and driving them could do harm. */
    if (!wish && !gpio_is_pi(chip))
        return fault_set(PAPERS_ECONFIG,
                         "%s is not a Raspberry Pi's header, so %s lines must be given, and "
                         "\"%s\" is not",
                         chip->label, trio->first ? "both" : "all six", role);
    if (wish)
        offset = is_number(wish) ? strtol(wish, NULL, 10) : gpio_find_line(chip, wish);
    if (offset < 0 || (unsigned long)offset >= chip->lines)
        return fault_set(PAPERS_ECONFIG,
                         "%s has no line \"%.40s\" for %s: its offsets run from 0 to %u, and the "
                         "lines of a direction must be on one chip",
                         chip->label, wish ? wish : "", role, chip->lines - 1);

    /* Linux would take the pin from SPI0, and not give it back until the next boot. */
    char spi0[GPIO_TEXT_MAX] = "";
    if (gpio_is_pi(chip) && offset >= PINMAP_PI_GPIO_CS && offset <= PINMAP_PI_GPIO_SCLK)
        spi_find_mapped("", spi0, sizeof spi0);
    if (*spi0)
        return fault_set(
            PAPERS_ECONFIG,
            "`papers setup` has given GPIO%ld to SPI0, so it cannot be %s: use the box "
            "\"spi\" on its usual lines, or choose another line",
            offset, role);
    trio->offsets[wire] = (unsigned)offset;
    return 0;
}

static int check_distinct(const struct gpio_cable *cable)
{
    for (int one = 0; one < GPIO_DIRECTIONS * GPIO_WIRES; one++) {
        for (int other = 0; other < one; other++) {
            const struct gpio_trio *a = &cable->trios[one / GPIO_WIRES];
            const struct gpio_trio *b = &cable->trios[other / GPIO_WIRES];
            unsigned offset = a->offsets[one % GPIO_WIRES];
            if (other % GPIO_WIRES >= b->first && offset == b->offsets[other % GPIO_WIRES] &&
                strcmp(a->chip.path, b->chip.path) == 0)
                return fault_set(PAPERS_ECONFIG, "line %u of %s is given for both %s and %s",
                                 offset, a->chip.label,
                                 gpio_wire_names[other / GPIO_WIRES][other % GPIO_WIRES],
                                 gpio_wire_names[one / GPIO_WIRES][one % GPIO_WIRES]);
        }
    }
    return 0;
}

static int pick_trio(const struct chips *chips, const struct wishes *wishes, int direction,
                     struct gpio_trio *trio)
{
    const char *chip =
        direction == GPIO_IN && wishes->input_chip ? wishes->input_chip : wishes->chip;
    int status = chip ? pick_named_chip(chips, chip, &trio->chip)
                      : guess_chip(chips, wishes->lines[direction], wishes->spi, &trio->chip);

    for (int wire = trio->first; wire < GPIO_WIRES && status == 0; wire++)
        status = pick_line(trio, direction, wire, wishes->lines[direction][wire]);
    return status;
}

int gpio_find_lines(const char *arguments, bool spi, struct gpio_cable *cable)
{
    struct wishes wishes = {.spi = spi};
    struct chips chips = {0};
    int status = parse(arguments, &wishes);
    const char *device = wishes.device;

    if (cable)
        *cable = (struct gpio_cable){.no_registers = !wishes.use_registers,
                                     .settings_sound = status == 0};
    if (status < 0 || !cable)
        return status;
    if (device)
        snprintf(cable->device, sizeof cable->device, "%s%s",
                 strchr(device, '/')            ? ""
                 : strspn(device, "0123456789") ? "/dev/spidev"
                                                : "/dev/",
                 device);
    chips.count = spi && !gpio_library_version() ? no_library("spi") : gpio_list_chips(chips.each);
    if (chips.count < 0)
        return chips.count;
    for (int direction = 0; direction < GPIO_DIRECTIONS && status == 0; direction++) {
        cable->trios[direction].first = gpio_first_wire(spi, direction);
        if (cable->trios[direction].first < GPIO_WIRES)
            status = pick_trio(&chips, &wishes, direction, &cable->trios[direction]);
    }
    return status < 0 ? status : check_distinct(cable);
}
