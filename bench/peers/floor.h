/* The barest barrier: one store to a node's own cache line, and a scan of the others'. */
#ifndef BENCH_PEERS_FLOOR_H
#define BENCH_PEERS_FLOOR_H

#include "race.h"

/* Collective. If `crowded`, the barrier yields instead of spinning. */
void floor_start(const struct track *track, bool crowded);

void floor_barrier(void);

#endif
