/* What the nodes of interrupts.t and forks.t share. They run in a folder of their own. */
#ifndef TESTS_DRIVER_BOX_BROKER_CABLE_STEPS_H
#define TESTS_DRIVER_BOX_BROKER_CABLE_STEPS_H

#include "driver/os/clock.h"

#include <papers.h>

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INSIST(condition) insist(condition, #condition, __LINE__, "")
#define GIVES(code, call) gives(code, call, #call, __LINE__)

static inline void insist(bool holds, const char *what, int line, const char *more)
{
    if (holds)
        return;
    printf("line %d is wrong: %s %s\n", line, what, more);
    fflush(stdout);
    _exit(1);
}

static inline void gives(int wanted, int result, const char *call, int line)
{
    insist(result == wanted, call, line, papers_strerror(result));
}

static inline void announce(const char *file)
{
    close(creat(file, 0600));
}

static inline void await(const char *file)
{
    for (int naps = 0; access(file, F_OK) != 0; naps++) {
        INSIST(naps < 6000);
        clock_sleep(10 * MILLISECOND);
    }
}

static inline int count_descriptors(void)
{
    int count = 0;

    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static inline bool is_set_to(const char *variable, const char *value)
{
    const char *text = getenv(variable);

    return text && strcmp(text, value) == 0;
}

#endif
