/* Finding and requesting lines with libgpiod 2. */
#include "library.h"

#include <errno.h>
#include <fcntl.h>
#include <gpiod.h>
#include <stdio.h>

static void copy_text(char *to, const char *from)
{
    snprintf(to, GPIO_TEXT_MAX, "%s", from ? from : "");
}

/* Closes the chip, which may be NULL. A result below 0 becomes the errno of the call that failed.
 */
static int finish(struct gpiod_chip *chip, int result)
{
    if (result < 0)
        result = -errno;
    gpiod_chip_close(chip);
    return result;
}

const char *gpio_library_version(void)
{
    return gpiod_api_version();
}

int gpio_describe_chip(struct gpio_chip *chip)
{
    struct gpiod_chip *opened = gpiod_chip_open(chip->path);
    struct gpiod_chip_info *info = opened ? gpiod_chip_get_info(opened) : NULL;

    if (!info)
        return finish(opened, -1);
    copy_text(chip->label, gpiod_chip_info_get_label(info));
    chip->lines = (unsigned)gpiod_chip_info_get_num_lines(info);
    gpiod_chip_info_free(info);
    return finish(opened, 0);
}

int gpio_describe_line(const struct gpio_chip *chip, unsigned offset, struct gpio_line *line)
{
    struct gpiod_chip *opened = gpiod_chip_open(chip->path);
    struct gpiod_line_info *info = opened ? gpiod_chip_get_line_info(opened, offset) : NULL;

    if (!info)
        return finish(opened, -1);
    copy_text(line->name, gpiod_line_info_get_name(info));
    copy_text(line->user, gpiod_line_info_get_consumer(info));
    line->used = gpiod_line_info_is_used(info);
    gpiod_line_info_free(info);
    return finish(opened, 0);
}

int gpio_find_line(const struct gpio_chip *chip, const char *name)
{
    struct gpiod_chip *opened = gpiod_chip_open(chip->path);

    return finish(opened, opened ? gpiod_chip_get_line_offset_from_name(opened, name) : -1);
}

static struct gpiod_line_request *
make_request(struct gpiod_chip *chip, const struct gpio_trio *trio, enum gpio_direction direction)
{
    struct gpiod_line_settings *settings = gpiod_line_settings_new();
    struct gpiod_line_config *lines = gpiod_line_config_new();
    struct gpiod_request_config *config = gpiod_request_config_new();
    struct gpiod_line_request *request = NULL;

    if (settings && lines && config) {
        gpiod_request_config_set_consumer(config, GPIO_USER);
        if (direction == GPIO_OUT) {
            gpiod_line_settings_set_direction(settings, GPIOD_LINE_DIRECTION_OUTPUT);
        } else {
            gpiod_line_settings_set_direction(settings, GPIOD_LINE_DIRECTION_INPUT);
            gpiod_line_settings_set_bias(settings, GPIOD_LINE_BIAS_PULL_DOWN);
        }
        int result = 0;
        for (int wire = trio->first; wire < GPIO_WIRES && result == 0; wire++) {
            gpiod_line_settings_set_output_value(settings, wire == PINMAP_BIT_MOSI
                                                               ? GPIOD_LINE_VALUE_INACTIVE
                                                               : GPIOD_LINE_VALUE_ACTIVE);
            result = gpiod_line_config_add_line_settings(lines, &trio->offsets[wire], 1, settings);
        }
        if (result == 0)
            request = gpiod_chip_request_lines(chip, config, lines);
    }
    int error = errno;
    gpiod_request_config_free(config);
    gpiod_line_config_free(lines);
    gpiod_line_settings_free(settings);
    errno = error;
    return request;
}

int gpio_request_lines(const struct gpio_trio *trio, enum gpio_direction direction,
                       struct gpio_lines *lines)
{
    struct gpiod_chip *chip = gpiod_chip_open(trio->chip.path);
    struct gpiod_line_request *request = chip ? make_request(chip, trio, direction) : NULL;

    if (!request)
        return finish(chip, -1);
    /* The request lasts for as long as any copy of its descriptor. */
    *lines =
        (struct gpio_lines){fcntl(gpiod_line_request_get_fd(request), F_DUPFD_CLOEXEC, 0), false};
    int result = finish(chip, lines->fd < 0 ? -1 : 0);
    gpiod_line_request_release(request);
    return result;
}
