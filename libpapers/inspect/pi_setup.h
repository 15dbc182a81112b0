/* What the parts of `papers setup` share. */
#ifndef LIBPAPERS_INSPECT_PI_SETUP_H
#define LIBPAPERS_INSPECT_PI_SETUP_H

#include "driver/box/ports/spi/spi.h"
#include "inspect.h"

/* The overlay's file and line, and the UIO device that it makes. */
#define SETUP_NAME SPI_UIO_NAME

/* The usual choice, so that other overlays can share the module's one of_id. */
#define SETUP_COMPATIBLE "generic-uio"

#define SETUP_PINNED_CLOCK "core_freq_fixed=1"

struct pi_board {
    bool has_rp1;                       /* a Pi 5 */
    const char *spi_label, *gpio_label; /* in its device tree */
};

void write_overlay(FILE *out, const struct pi_board *board);

/*
 * Copies config.txt with setup's block holding `lines`, which ends with NULL; with no lines,
 * without the block. Gives NULL, or what is wrong with the text.
 */
const char *write_boot_config(FILE *out, const char *text, const char *const *lines);

/* Whether a line of config.txt sets `name`, under any filter. */
bool boot_config_sets(const char *text, const char *name);

struct group;
bool group_lists(const struct group *group, const char *user);

#endif
