/* A firmware image in the UF2 format. */
#ifndef CLI_BRINGUP_IMAGE_H
#define CLI_BRINGUP_IMAGE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct image {
    char path[PATH_MAX]; /* absolute */
    uint8_t *bytes;      /* the caller frees them */
    size_t length;
    bool is_papers;
};

/*
 * Reads a file, or with NULL the image that came with this program. Gives a fault unless an
 * RP2040's boot ROM would take all of it.
 */
int image_load(struct image *image, const char *path);

#endif
