/*
 * The requested lines of one direction, driven through the request's descriptor. libgpiod's own
 * objects cannot pass from the broker to a rank, but the descriptor can, and a trip to the broker
 * would cost more than a barrier. Failures are negative errnos.
 */
#ifndef DRIVER_BOX_PORTS_GPIO_LINES_H
#define DRIVER_BOX_PORTS_GPIO_LINES_H

#include "gpio.h"

struct gpio_lines {
    int fd;
    bool old_interface; /* version 1 of the kernel's, which has no edges for a set of lines */
};

/*
 * Requests inputs straight from the kernel, in version 2 of its interface. libgpiod 1 can read
 * three lines in one call, or wait for their edges, but not both.
 */
int gpio_lines_request_inputs(const struct gpio_trio *trio, struct gpio_lines *lines);

int gpio_lines_write(const struct gpio_lines *lines, unsigned levels);
int gpio_lines_read(const struct gpio_lines *lines);

/* Reads until the bits in `mask` differ from `seen`, or for `ns`, and gives them. */
int gpio_lines_poll(const struct gpio_lines *lines, uint32_t mask, uint32_t seen, int32_t ns);

/* While this is on every edge costs an interrupt. Turning it on forgets earlier edges. */
int gpio_lines_watch(const struct gpio_lines *lines, bool on);

/* Sleeps until a watched edge, a signal or the timeout. */
void gpio_lines_await_edge(const struct gpio_lines *lines, int64_t timeout_ns);

#endif
