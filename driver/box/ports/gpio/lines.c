#include "lines.h"

#include "driver/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define INPUT_FLAGS (GPIO_V2_LINE_FLAG_INPUT | GPIO_V2_LINE_FLAG_BIAS_PULL_DOWN)
#define EDGE_FLAGS (GPIO_V2_LINE_FLAG_EDGE_RISING | GPIO_V2_LINE_FLAG_EDGE_FALLING)

/* As many as the kernel queues for a request of three lines. */
enum { QUEUED_EDGES = 64 };
enum { ALL_WIRES = (1 << GPIO_WIRES) - 1 };

static int control(int fd, unsigned long request, void *argument)
{
    return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

int gpio_lines_request_inputs(const struct gpio_trio *trio, struct gpio_lines *lines)
{
    struct gpio_v2_line_request request = {.consumer = GPIO_USER,
                                           .config.flags = INPUT_FLAGS,
                                           .num_lines = (unsigned)(GPIO_WIRES - trio->first)};
    int chip = open(trio->chip.path, O_RDWR | O_CLOEXEC);

    if (chip < 0)
        return -errno;
    memcpy(request.offsets, trio->offsets + trio->first, request.num_lines * sizeof *trio->offsets);
    int result = control(chip, GPIO_V2_GET_LINE_IOCTL, &request);
    close(chip);
    *lines = (struct gpio_lines){.fd = request.fd};
    return result;
}

int gpio_lines_write(const struct gpio_lines *lines, unsigned levels)
{
    if (lines->old_interface) {
        struct gpiohandle_data data = {{levels & 1, levels >> 1 & 1, levels >> 2 & 1}};
        return control(lines->fd, GPIOHANDLE_SET_LINE_VALUES_IOCTL, &data);
    }
    struct gpio_v2_line_values values = {.bits = levels, .mask = ALL_WIRES};
    return control(lines->fd, GPIO_V2_LINE_SET_VALUES_IOCTL, &values);
}

int gpio_lines_read(const struct gpio_lines *lines)
{
    if (lines->old_interface) {
        struct gpiohandle_data data = {0};
        int result = control(lines->fd, GPIOHANDLE_GET_LINE_VALUES_IOCTL, &data);
        return result < 0 ? result : data.values[0] | data.values[1] << 1 | data.values[2] << 2;
    }
    struct gpio_v2_line_values values = {.mask = ALL_WIRES};
    int result = control(lines->fd, GPIO_V2_LINE_GET_VALUES_IOCTL, &values);
    return result < 0 ? result : (int)values.bits;
}

int gpio_lines_poll(const struct gpio_lines *lines, uint32_t mask, uint32_t seen, int32_t ns)
{
    for (int64_t until = clock_now() + ns;;) {
        int bits = gpio_lines_read(lines);
        if (bits < 0 || ((uint32_t)bits & mask) != seen || clock_now() >= until)
            return bits < 0 ? bits : bits & (int)mask;
    }
}

static int forget_edges(const struct gpio_lines *lines)
{
    struct gpio_v2_line_event edges[QUEUED_EDGES];

    return read(lines->fd, edges, sizeof edges) < 0 && errno != EAGAIN ? -errno : 0;
}

int gpio_lines_watch(const struct gpio_lines *lines, bool on)
{
    struct gpio_v2_line_config config = {.flags = INPUT_FLAGS | (on ? EDGE_FLAGS : 0)};

    if (lines->old_interface)
        return -ENOTSUP;
    int result = control(lines->fd, GPIO_V2_LINE_SET_CONFIG_IOCTL, &config);
    return result == 0 && on ? forget_edges(lines) : result;
}

void gpio_lines_await_edge(const struct gpio_lines *lines, int64_t timeout_ns)
{
    struct pollfd edge = {.fd = lines->fd, .events = POLLIN};
    struct timespec timeout = clock_timespec(timeout_ns);

    ppoll(&edge, 1, &timeout, NULL);
}
