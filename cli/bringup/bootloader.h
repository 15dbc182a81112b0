/* The ways to hand an image to a Pico that is in its boot ROM. */
#ifndef CLI_BRINGUP_BOOTLOADER_H
#define CLI_BRINGUP_BOOTLOADER_H

#include "image.h"

/* How many Picos are in their boot ROM. `drive` is NULL, or one more folder to look at. */
int bootloader_count(const char *drive);

/*
 * Waits up to `patience` nanoseconds for such a Pico, and writes the image: to `drive` if that is
 * given, and otherwise by whichever of picotool and a mounted drive works first. Gives 0 or a
 * fault.
 */
int bootloader_write(const struct image *image, const char *drive, int64_t patience);

#endif
