/* What the kernel says of another process. */
#ifndef DRIVER_OS_PROCESS_H
#define DRIVER_OS_PROCESS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

enum process_state {
    PROCESS_RUNNING, /* in any of its threads; or the system does not say */
    PROCESS_ASLEEP,
    PROCESS_STOPPED, /* by a signal or a debugger */
    PROCESS_GONE,    /* even if its parent has not yet waited for it */
};

enum process_state process_state(pid_t process);

/* 0 if it has none in sight. */
pid_t process_parent(pid_t process);

/* Finds the first line of /proc/PROCESS/FILE that holds `text`. */
bool process_find_line(pid_t process, const char *file, const char *text, char line[PATH_MAX]);

#endif
