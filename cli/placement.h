/* Which core each node runs on. */
#ifndef CLI_PLACEMENT_H
#define CLI_PLACEMENT_H

#include <sched.h>

struct placement {
    int count;
    int processors[CPU_SETSIZE]; /* the allowed ones: a thread of every core, then their siblings */
};

void placement_survey(struct placement *placement);

/* Pins the calling process. With more nodes than processors, neighbouring ranks share one. */
void placement_pin(const struct placement *placement, int rank, int nodes);

#endif
