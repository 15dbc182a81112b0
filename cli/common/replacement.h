/* Output files that are replaced whole or not at all. Failures leave errno set. */
#ifndef CLI_COMMON_REPLACEMENT_H
#define CLI_COMMON_REPLACEMENT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct replacement {
    FILE *file;
    char target[PATH_MAX];
    char temporary[PATH_MAX + 32]; /* "" for a stream */
};

/* Whether the file could be written. It changes nothing. */
bool replacement_check(const char *name);

/* A pipe, a device, or what a standard output already goes to. These are written as they are. */
bool replacement_is_stream(const char *name);

bool replacement_open(struct replacement *replacement, const char *name);

/* Each closes the file. Only a commit that succeeds changes what was there. */
bool replacement_commit(struct replacement *replacement);
void replacement_abandon(struct replacement *replacement);

/* Whether two names, by any path or link, are or would be one regular file. NULL is no file. */
bool names_same_file(const char *one, const char *other);

/* Whether a regular file has `text` within its first 4 KiB. */
bool file_opens_with(const char *name, const char *text);

#endif
