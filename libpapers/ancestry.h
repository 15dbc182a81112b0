/* The processes above this one, as /proc shows them. */
#ifndef LIBPAPERS_ANCESTRY_H
#define LIBPAPERS_ANCESTRY_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* 0 if it has none in sight. */
pid_t ancestry_parent(pid_t process);

/* Finds the first line of /proc/PROCESS/FILE that holds `text`. */
bool ancestry_find_line(pid_t process, const char *file, const char *text, char line[PATH_MAX]);

#endif
