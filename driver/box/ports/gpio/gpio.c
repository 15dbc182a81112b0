/* The gpio driver. */
#include "gpio.h"

#include <stdio.h>
#include <string.h>

static int identify(const char *arguments, char *name, size_t size)
{
    struct gpio_cable cable;
    int status = gpio_find_cable(arguments, &cable);

    snprintf(name, size, "gpio");
    for (int direction = 0; direction < GPIO_DIRECTIONS && status == 0; direction++) {
        const struct gpio_trio *trio = &cable.trios[direction];
        size_t used = strlen(name);
        snprintf(name + used, size - used, "-%s.%u.%u.%u",
                 trio->chip.path + strlen("/dev/gpiochip"), trio->offsets[0], trio->offsets[1],
                 trio->offsets[2]);
    }
    return status;
}

static int open_pins(const char *arguments, struct papers_pins **pins, struct pins_ticket *ticket)
{
    struct gpio_cable cable;
    int status = gpio_find_cable(arguments, &cable);

    return status < 0 ? status : gpio_open_pins(&cable, pins, ticket);
}

static int attach_pins(const char *arguments, const struct pins_ticket *ticket,
                       struct papers_pins **pins)
{
    (void)arguments;
    return gpio_attach_pins(ticket, pins);
}

const struct carrier gpio_carrier = {
    .name = "gpio", .identify = identify, .open_pins = open_pins, .attach_pins = attach_pins};

static int open_gpio(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    return cable_open(&gpio_carrier, arguments, spec, job);
}

const struct driver gpio_driver = {.name = "gpio", .open = open_gpio, CLIENT_DRIVER_CALLS};
