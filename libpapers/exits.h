/*
 * The list of exits that `papers run` keeps: a file, named by $PAPERS_EXITS, that holds the job's
 * name, a NUL, and a byte for each rank, which is nonzero once that rank's process has ended.
 */
#ifndef LIBPAPERS_EXITS_H
#define LIBPAPERS_EXITS_H

#include "papers.h"

#include <stdbool.h>

#define EXITS_VARIABLE "PAPERS_EXITS"

struct exits {
    const char *job;
    int64_t last_read, exit_seen;
    uint64_t exited[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)];
};

/* For a node that waits for its job to start: true once a rank has ended and never will join. */
bool exits_seen(struct exits *exits);

#endif
