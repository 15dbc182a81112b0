/*
 * Tells a signal to our whole process group, which the nodes have had, from one to each process
 * called papers, which they have not. Nothing in the signal does, so an idle member of the group
 * with another name collects them.
 */
#ifndef CLI_SENTINEL_H
#define CLI_SENTINEL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sentinel {
    pid_t process; /* 0 if there is none, and then no signal seems to be the group's */
    int lifeline;  /* it ends when this is closed */
    uint64_t seen; /* by those before it, and not yet asked about */
};

/* It sees the signals that the caller has blocked. */
void sentinel_start(struct sentinel *sentinel);
void sentinel_stop(struct sentinel *sentinel);

/* Whether the group has been sent this signal since the last time of asking. */
bool sentinel_saw(struct sentinel *sentinel, int signal);

#endif
