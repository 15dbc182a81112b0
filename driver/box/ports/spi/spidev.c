/* Any board's SPI controller, through the kernel. */
#include "driver/box/ports/gpio/wired.h"

#include <errno.h>
#include <linux/spi/spidev.h>
#include <sys/ioctl.h>

/* With nothing to send, the kernel sends zeros. */
static int spidev_transfer(struct link_port *port, const void *out, void *in, unsigned count,
                           unsigned period_ns)
{
    struct spi_ioc_transfer transfer = {.tx_buf = (uintptr_t)out,
                                        .rx_buf = (uintptr_t)in,
                                        .len = count,
                                        .speed_hz = 1000000000 / period_ns,
                                        .bits_per_word = 8};

    return ioctl(wired_of(port)->lines[GPIO_OUT].fd, SPI_IOC_MESSAGE(1), &transfer) < 0 ? -errno
                                                                                        : 0;
}

static int spidev_write(struct link_port *port, const void *bytes, unsigned count,
                        unsigned period_ns)
{
    return spidev_transfer(port, bytes, NULL, count, period_ns);
}

static int spidev_read(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    int result = spidev_transfer(port, NULL, bytes, count, period_ns);

    return result < 0 ? result : (int)count;
}

void spidev_start(struct wired_port *wired)
{
    wired->port.write = spidev_write;
    wired->port.read = spidev_read;
}
