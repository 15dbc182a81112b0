/* A link cable on a host's SPI controller. See docs/drivers.md. */
#ifndef DRIVER_BOX_PORTS_SPI_SPI_H
#define DRIVER_BOX_PORTS_SPI_SPI_H

#include "driver/box/ports/gpio/gpio.h"

#define SPI_UIO_NAME "papers-spi"

/* Gives the device to which `papers setup` has handed SPI0, or "". `root` comes before /sys. */
void spi_find_mapped(const char *root, char *path, size_t size);

/* As gpio_find_cable(), for what follows "spi:". */
int spi_find_cable(const char *arguments, struct gpio_cable *cable);

#define spi_check_settings(arguments) gpio_find_lines(arguments, true, NULL)

#endif
