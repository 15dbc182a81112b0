/*
 * Preloaded, it answers GPIO ioctls as a Raspberry Pi's header would, in both versions of the
 * kernel's interface. Each level goes to standard error, as "line 17: 1 at NANOSECONDS".
 */
#include "driver/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINES = 28, NAMED_LINE = 14, BUSY_LINE = 4 };

static unsigned taken;
static bool inverted;

static int drive(bool active)
{
    return dprintf(STDERR_FILENO, "line %u: %d at %lld\n", taken, active != inverted,
                   (long long)clock_raw()) < 0;
}

static int describe(unsigned offset, char *name, char *consumer)
{
    snprintf(name, GPIO_MAX_NAME_SIZE, offset == NAMED_LINE ? "TXD0" : "GPIO%u", offset);
    snprintf(consumer, GPIO_MAX_NAME_SIZE, "%s", offset == BUSY_LINE ? "onewire" : "");
    return 0;
}

static int take(unsigned offset, bool output, bool active_low, bool active, int *fd)
{
    errno = offset == BUSY_LINE ? EBUSY : EINVAL;
    if (offset == BUSY_LINE || !output)
        return -1;
    taken = offset;
    inverted = active_low;
    *fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return drive(active);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    union {
        struct gpiochip_info chip;
        struct gpioline_info info1;
        struct gpiohandle_request request1;
        struct gpiohandle_data data1;
        struct gpio_v2_line_info info2;
        struct gpio_v2_line_request request2;
        struct gpio_v2_line_values data2;
    } *it = va_arg(arguments, void *);
    va_end(arguments);

    switch ((unsigned)request) { /* libgpiod 2 passes some as an int */
    case GPIO_GET_CHIPINFO_IOCTL:
        it->chip = (struct gpiochip_info){"gpiochip0", "pinctrl-bcm2711", LINES};
        return 0;
    case GPIO_GET_LINEINFO_IOCTL:
        return describe(it->info1.line_offset, it->info1.name, it->info1.consumer);
    case GPIO_V2_GET_LINEINFO_IOCTL:
        return describe(it->info2.offset, it->info2.name, it->info2.consumer);
    case GPIO_GET_LINEHANDLE_IOCTL:
        return take(it->request1.lineoffsets[0], it->request1.flags & GPIOHANDLE_REQUEST_OUTPUT,
                    it->request1.flags & GPIOHANDLE_REQUEST_ACTIVE_LOW,
                    it->request1.default_values[0], &it->request1.fd);
    case GPIO_V2_GET_LINE_IOCTL: {
        const struct gpio_v2_line_config *config = &it->request2.config;
        return take(it->request2.offsets[0], config->flags & GPIO_V2_LINE_FLAG_OUTPUT,
                    config->flags & GPIO_V2_LINE_FLAG_ACTIVE_LOW,
                    config->num_attrs > 0 && config->attrs[0].attr.values & 1, &it->request2.fd);
    }
    case GPIOHANDLE_SET_LINE_VALUES_IOCTL:
        return drive(it->data1.values[0]);
    case GPIO_V2_LINE_SET_VALUES_IOCTL:
        return drive(it->data2.bits & 1);
    default:
        return (int)syscall(SYS_ioctl, fd, request, it);
    }
}
