/* LIBGPIOD is the library's major version, or 0 in a build without it. */
#include "output_line.h"

#include "driver/os/value.h"

#if LIBGPIOD
#include <errno.h>
#include <glob.h>
#include <gpiod.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONSUMER "papers fire"

enum { TEXT_MAX = 64 };

struct line_facts {
    char name[TEXT_MAX], user[TEXT_MAX];
};

static void copy_text(char *to, const char *from)
{
    snprintf(to, TEXT_MAX, "%s", from ? from : "");
}

/* ---- What differs between the versions ---- */

#if LIBGPIOD == 1

struct output_line {
    struct gpiod_chip *chip;
    struct gpiod_line *request;
};

/* Gives the number of lines. */
static unsigned describe_chip(struct gpiod_chip *chip, char *label)
{
    copy_text(label, gpiod_chip_label(chip));
    return gpiod_chip_num_lines(chip);
}

static struct line_facts describe_line(struct gpiod_chip *chip, unsigned offset)
{
    struct line_facts facts;
    struct gpiod_line *line = gpiod_chip_get_line(chip, offset);
    copy_text(facts.name, line ? gpiod_line_name(line) : NULL);
    copy_text(facts.user, line ? gpiod_line_consumer(line) : NULL);
    return facts;
}

static bool request(struct output_line *line, unsigned offset, bool active_low)
{
    int flags = active_low ? GPIOD_LINE_REQUEST_FLAG_ACTIVE_LOW : 0;
    line->request = gpiod_chip_get_line(line->chip, offset);
    return line->request && gpiod_line_request_output_flags(line->request, CONSUMER, flags, 0) == 0;
}

static int drive(struct output_line *line, bool active)
{
    return gpiod_line_set_value(line->request, active);
}

static void release(struct output_line *line)
{
    gpiod_chip_close(line->chip);
}

#else

struct output_line {
    struct gpiod_chip *chip;
    struct gpiod_line_request *request;
    unsigned offset;
};

static unsigned describe_chip(struct gpiod_chip *chip, char *label)
{
    struct gpiod_chip_info *info = gpiod_chip_get_info(chip);
    copy_text(label, info ? gpiod_chip_info_get_label(info) : NULL);
    unsigned lines = info ? (unsigned)gpiod_chip_info_get_num_lines(info) : 0;
    gpiod_chip_info_free(info);
    return lines;
}

static struct line_facts describe_line(struct gpiod_chip *chip, unsigned offset)
{
    struct line_facts facts;
    struct gpiod_line_info *info = gpiod_chip_get_line_info(chip, offset);
    copy_text(facts.name, info ? gpiod_line_info_get_name(info) : NULL);
    copy_text(facts.user, info ? gpiod_line_info_get_consumer(info) : NULL);
    gpiod_line_info_free(info);
    return facts;
}

static bool request(struct output_line *line, unsigned offset, bool active_low)
{
    struct gpiod_line_settings *settings = gpiod_line_settings_new();
    struct gpiod_line_config *lines = gpiod_line_config_new();
    struct gpiod_request_config *config = gpiod_request_config_new();
    line->offset = offset;
    if (settings && lines && config) {
        gpiod_request_config_set_consumer(config, CONSUMER);
        gpiod_line_settings_set_direction(settings, GPIOD_LINE_DIRECTION_OUTPUT);
        gpiod_line_settings_set_active_low(settings, active_low);
        if (gpiod_line_config_add_line_settings(lines, &offset, 1, settings) == 0)
            line->request = gpiod_chip_request_lines(line->chip, config, lines);
    }
    int error = errno;
    gpiod_request_config_free(config);
    gpiod_line_config_free(lines);
    gpiod_line_settings_free(settings);
    errno = error;
    return line->request != NULL;
}

static int drive(struct output_line *line, bool active)
{
    return gpiod_line_request_set_value(
        line->request, line->offset, active ? GPIOD_LINE_VALUE_ACTIVE : GPIOD_LINE_VALUE_INACTIVE);
}

static void release(struct output_line *line)
{
    gpiod_line_request_release(line->request);
    gpiod_chip_close(line->chip);
}

#endif

/* ---- Finding the line ---- */

struct search {
    char chip[TEXT_MAX], line[TEXT_MAX]; /* as asked for; the chip may be "" */
    int matches;
    char path[TEXT_MAX];
    unsigned offset;
    bool on_header;
    int denial; /* the errno of a chip that could not be opened */
};

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_pi_header(const char *label)
{
    return strcmp(label, "pinctrl-bcm2835") == 0 || strcmp(label, "pinctrl-bcm2711") == 0 ||
           strcmp(label, "pinctrl-rp1") == 0;
}

static bool is_called(const char *wish, const char *path, const char *label)
{
    const char *device = path + strlen("/dev/");
    return strcmp(wish, path) == 0 || strcasecmp(wish, device) == 0 ||
           strcmp(wish, device + strlen("gpiochip")) == 0 || strcasecmp(wish, label) == 0;
}

/* On a Pi's header, GPIO14 is line 14 even where the device tree calls it TXD0. */
static const char *number_in(const char *wish, bool header)
{
    bool prefixed =
        header && (strncasecmp(wish, "gpio", 4) == 0 || strncasecmp(wish, "bcm", 3) == 0);
    const char *digits = prefixed ? wish + strcspn(wish, "0123456789") : wish;
    return is_number(digits) ? digits : NULL;
}

static void search_chip(struct search *search, const char *path, bool alone)
{
    struct gpiod_chip *chip = gpiod_chip_open(path);
    if (!chip) {
        search->denial = errno;
        return;
    }
    char label[TEXT_MAX];
    unsigned lines = describe_chip(chip, label);
    bool header = is_pi_header(label);
    const char *number = number_in(search->line, header);
    bool fits = *search->chip ? is_called(search->chip, path, label) : !number || header || alone;
    for (unsigned offset = 0; fits && offset < lines; offset++) {
        if (number ? strtoul(number, NULL, 10) != offset
                   : strcasecmp(search->line, describe_line(chip, offset).name) != 0)
            continue;
        search->matches++;
        search->offset = offset;
        search->on_header = header;
        copy_text(search->path, path);
    }
    gpiod_chip_close(chip);
}

static int find(const char *name, struct search *search)
{
    const char *colon = strrchr(name, ':');
    snprintf(search->chip, sizeof search->chip, "%.*s", colon ? (int)(colon - name) : 0, name);
    copy_text(search->line, colon ? colon + 1 + strspn(colon + 1, " ") : name);

    glob_t chips;
    if (glob("/dev/gpiochip[0-9]*", 0, NULL, &chips) != 0)
        return fault_set(PAPERS_ECONFIG, "there is no line \"%s\": this machine has no GPIO chip",
                         VALUE_SHOW(name));
    for (size_t i = 0; *search->line && i < chips.gl_pathc; i++) {
        /* A Pi 5 has gpiochip4 as a link to gpiochip0. */
        bool is_link = readlink(chips.gl_pathv[i], &(char){0}, 1) > 0;
        if (!is_link || (*search->chip && is_called(search->chip, chips.gl_pathv[i], "")))
            search_chip(search, chips.gl_pathv[i], chips.gl_pathc == 1);
    }
    globfree(&chips);

    if (search->matches > 1)
        return fault_set(PAPERS_ECONFIG, "%d GPIO lines fit \"%s\": name one, as in %s:%u",
                         search->matches, VALUE_SHOW(name), search->path, search->offset);
    if (search->matches == 0 && search->denial)
        return fault_set(PAPERS_ESYS, "cannot look for the line \"%s\": %s%s", VALUE_SHOW(name),
                         strerror(search->denial),
                         search->denial == EACCES ? "; join the group that owns /dev/gpiochip*"
                                                  : "");
    if (search->matches == 0)
        return fault_set(PAPERS_ECONFIG,
                         "there is no GPIO line \"%s\"; give a name or CHIP:NUMBER, as gpioinfo "
                         "lists them",
                         VALUE_SHOW(name));
    return 0;
}

static int explain_refusal(const struct output_line *line, unsigned offset, const char *name)
{
    if (errno != EBUSY)
        return fault_errno("cannot take the line \"%s\"", VALUE_SHOW(name));
    struct line_facts facts = describe_line(line->chip, offset);
    return fault_set(PAPERS_EBUSY, "the line \"%s\" is in use by %s", VALUE_SHOW(name),
                     *facts.user ? VALUE_SHOW(facts.user) : "the kernel");
}

int output_line_open(const char *name, bool active_low, uint64_t box_lines,
                     struct output_line **line)
{
    struct search search = {0};
    name = value_trim(name) ? value_trim(name) : "";
    int status = find(name, &search);
    if (status)
        return status;
    if (search.on_header && search.offset < 64 && box_lines >> search.offset & 1)
        return fault_set(PAPERS_EBUSY, "the line \"%s\" is in use by the cable to the box",
                         VALUE_SHOW(name));
    struct output_line *taken = calloc(1, sizeof *taken);
    if (!taken)
        return fault_no_memory();
    if (!(taken->chip = gpiod_chip_open(search.path)))
        status = fault_errno("cannot open %s", search.path);
    else if (!request(taken, search.offset, active_low))
        status = explain_refusal(taken, search.offset, name);
    if (status)
        output_line_close(taken);
    else
        *line = taken;
    return status;
}

int output_line_set(struct output_line *line, bool active)
{
    return drive(line, active) == 0 ? 0 : fault_errno("cannot drive the GPIO line");
}

void output_line_close(struct output_line *line)
{
    if (line && line->chip)
        release(line);
    free(line);
}

#else

int output_line_open(const char *name, bool active_low, uint64_t box_lines,
                     struct output_line **line)
{
    (void)name, (void)active_low, (void)box_lines, (void)line;
    return fault_set(PAPERS_ENOTSUP, "this build cannot drive a GPIO line: install the package "
                                     "libgpiod-dev, and build again");
}

int output_line_set(struct output_line *line, bool active)
{
    (void)line, (void)active;
    return PAPERS_ENOTSUP;
}

void output_line_close(struct output_line *line)
{
    (void)line;
}

#endif
