/* Finding and requesting lines with libgpiod 1. */
#include "library.h"

#include <errno.h>
#include <fcntl.h>
#include <gpiod.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Closes the chip, if any. A result below 0 becomes the errno of the call that failed. */
static int finish(struct gpiod_chip *chip, int result)
{
    if (result < 0)
        result = -errno;
    if (chip)
        gpiod_chip_close(chip);
    return result;
}

const char *gpio_library_version(void)
{
    return gpiod_version_string();
}

int gpio_describe_chip(struct gpio_chip *chip)
{
    struct gpiod_chip *opened = gpiod_chip_open(chip->path);

    if (!opened)
        return -errno;
    snprintf(chip->label, sizeof chip->label, "%s", gpiod_chip_label(opened));
    chip->lines = gpiod_chip_num_lines(opened);
    return finish(opened, 0);
}

int gpio_describe_line(const struct gpio_chip *chip, unsigned offset, struct gpio_line *line)
{
    struct gpiod_chip *opened = gpiod_chip_open(chip->path);
    struct gpiod_line *found = opened ? gpiod_chip_get_line(opened, offset) : NULL;

    if (!found)
        return finish(opened, -1);
    const char *name = gpiod_line_name(found);
    const char *user = gpiod_line_consumer(found);
    snprintf(line->name, sizeof line->name, "%s", name ? name : "");
    snprintf(line->user, sizeof line->user, "%s", user ? user : "");
    line->used = gpiod_line_is_used(found);
    return finish(opened, 0);
}

int gpio_find_line(const struct gpio_chip *chip, const char *name)
{
    struct gpiod_chip *opened = gpiod_chip_open(chip->path);
    struct gpiod_line *found = opened ? gpiod_chip_find_line(opened, name) : NULL;

    return finish(opened, found ? (int)gpiod_line_offset(found) : -1);
}

static int request(struct gpiod_line_bulk *bulk, enum gpio_direction direction)
{
    static const int idle[GPIO_WIRES] = {[PINMAP_BIT_SCLK] = 1, [PINMAP_BIT_CS] = 1};

    if (direction == GPIO_OUT)
        return gpiod_line_request_bulk_output(bulk, GPIO_USER, idle);
    if (gpiod_line_request_bulk_input_flags(bulk, GPIO_USER,
                                            GPIOD_LINE_REQUEST_FLAG_BIAS_PULL_DOWN) == 0)
        return 0;
    /* Linux before 5.5 knows no bias. */
    return errno == EINVAL ? gpiod_line_request_bulk_input(bulk, GPIO_USER) : -1;
}

/* This version keeps a request's descriptor to itself, but the kernel gives the lowest free one. */
static int request_descriptor(struct gpiod_chip *chip, const struct gpio_trio *trio,
                              enum gpio_direction direction)
{
    struct gpiod_line_bulk bulk;
    unsigned offsets[GPIO_WIRES];
    int lowest_free = open("/", O_PATH | O_CLOEXEC);

    memcpy(offsets, trio->offsets, sizeof offsets);
    if (lowest_free < 0 || close(lowest_free) < 0 ||
        gpiod_chip_get_lines(chip, offsets + trio->first, (unsigned)(GPIO_WIRES - trio->first),
                             &bulk) < 0 ||
        request(&bulk, direction) < 0)
        return -1;
    if (gpio_lines_read(&(struct gpio_lines){lowest_free, true}) < 0)
        return -1;
    /* The request lasts for as long as any copy of its descriptor. */
    return fcntl(lowest_free, F_DUPFD_CLOEXEC, 0);
}

int gpio_request_lines(const struct gpio_trio *trio, enum gpio_direction direction,
                       struct gpio_lines *lines)
{
    /*
     * This version can read three lines in one call, or wait for their edges, but not both. Linux
     * 5.10 and later can, so the inputs are asked of the kernel first.
     */
    int result = direction == GPIO_IN ? gpio_lines_request_inputs(trio, lines) : -EINVAL;
    if (result != -EINVAL)
        return result;

    struct gpiod_chip *chip = gpiod_chip_open(trio->chip.path);
    *lines = (struct gpio_lines){chip ? request_descriptor(chip, trio, direction) : -1, true};
    return finish(chip, lines->fd < 0 ? -1 : 0);
}
