/* Starting a job's nodes on this host, and seeing them to their end. */
#ifndef CLI_LAUNCH_H
#define CLI_LAUNCH_H

#include <stdbool.h>

struct launch {
    int nodes;
    const char *box, *name; /* NULL for the defaults */
    bool unpinned;
    bool keep_going; /* after a node fails, wait for the rest however long they take */
    char **argv;
};

/* Gives the job's exit status, once none of its processes is left. */
int launch(const struct launch *job);

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* As a shell gives it, from a status of waitpid(). */
int exit_status_of(int wait_status);

#endif
