/* The loop that the model and the emulator both time. */
#ifndef BENCH_SCALE_ROUNDS_H
#define BENCH_SCALE_ROUNDS_H

#include <stdint.h>

enum { WARM_UP = 4, ROUNDS = 24 };

/*
 * At a hot spot, nodes that a box once passes up apart stay apart, and take turns. Which do is
 * settled in the first round, by less than a microsecond if all start together. So Fetch&Add is
 * timed from scattered starts, as a program's are.
 */
enum { STARTS = 2, SCATTER_NS = 100000 };

static inline int start_delay_ns(int start, int rank)
{
    uint64_t x = ((uint64_t)start << 32 | (uint32_t)rank) + 1;

    for (int i = 0; i < 3; i++)
        x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return 1 + (int)((x >> 32) % SCATTER_NS);
}

#endif
