/* A build without libgpiod. Callers look at the version first, and name the package. */
#include "library.h"

#include <errno.h>

const char *gpio_library_version(void)
{
    return NULL;
}

int gpio_describe_chip(struct gpio_chip *chip)
{
    (void)chip;
    return -ENOSYS;
}

int gpio_describe_line(const struct gpio_chip *chip, unsigned offset, struct gpio_line *line)
{
    (void)chip, (void)offset, (void)line;
    return -ENOSYS;
}

int gpio_find_line(const struct gpio_chip *chip, const char *name)
{
    (void)chip, (void)name;
    return -ENOSYS;
}

int gpio_request_lines(const struct gpio_trio *trio, enum gpio_direction direction,
                       struct gpio_lines *lines)
{
    (void)trio, (void)direction, (void)lines;
    return -ENOSYS;
}
