/* Small help with the words that the bring-up commands print. */
#ifndef LIBPAPERS_INSPECT_WORDING_H
#define LIBPAPERS_INSPECT_WORDING_H

#include "libpapers/trace/utf8.h"

#include <stddef.h>

/* Adds to the string in an array, as far as it has room. */
#define APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
void text_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline const char *plural(long long count)
{
    return count == 1 ? "" : "s";
}

#endif
