/* What is asked of libgpiod. gpiod1.c and gpiod2.c each provide it, with their share of gpio.h. */
#ifndef DRIVER_BOX_PORTS_GPIO_LIBRARY_H
#define DRIVER_BOX_PORTS_GPIO_LIBRARY_H

#include "gpio.h"
#include "lines.h"

/* Fills in the label and the number of lines, from the path. Returns 0, or a negative errno. */
int gpio_describe_chip(struct gpio_chip *chip);

/* Returns the offset of the line with that name, or a negative errno. */
int gpio_find_line(const struct gpio_chip *chip, const char *name);

/* Requests the lines: MOSI low, SCLK and CS high, inputs pulled down. Returns 0, or a negative
 * errno. */
int gpio_request_lines(const struct gpio_trio *trio, enum gpio_direction direction,
                       struct gpio_lines *lines);

#endif
