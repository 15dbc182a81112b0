#include "exits.h"

#include "internal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_INTERVAL (50 * MILLISECOND)

/* A rank may have joined, finished and ended while the news of the start is on its way here. */
#define GRACE (500 * MILLISECOND)

static bool read_exits(struct exits *exits)
{
    const char *path = getenv(EXITS_VARIABLE);
    int file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return false;
    char text[JOB_NAME_MAX + 1 + PAPERS_MAX_NODES];
    ssize_t length = pread(file, text, sizeof text, 0);
    close(file);

    ssize_t ranks_at = (ssize_t)strlen(exits->job) + 1;
    if (length < ranks_at || memcmp(text, exits->job, (size_t)ranks_at) != 0)
        return false;
    for (int rank = 0; rank < length - ranks_at && rank < PAPERS_MAX_NODES; rank++)
        if (text[ranks_at + rank])
            mask_add(exits->exited, rank);
    return mask_count(exits->exited, PAPERS_MAX_NODES) > 0;
}

bool exits_seen(struct exits *exits)
{
    int64_t now = clock_now();
    if (exits->exit_seen)
        return now - exits->exit_seen > GRACE;
    if (now - exits->last_read >= READ_INTERVAL) {
        exits->last_read = now;
        if (read_exits(exits))
            exits->exit_seen = now;
    }
    return false;
}
