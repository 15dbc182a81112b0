/*
 * Times several contenders in turns, a batch of calls at a time, so that a change in the machine's
 * state touches all of them alike.
 */
#ifndef BENCH_PEERS_RACE_H
#define BENCH_PEERS_RACE_H

#include <stdbool.h>
#include <stddef.h>

enum { LONG_VECTOR = 64 * 1024 / sizeof(double) };

/* race() fills the first, so that it is real memory and not one shared page of zeros. */
extern double long_in[LONG_VECTOR], long_out[LONG_VECTOR];

struct contender {
    const char *who, *op;
    void (*call)(void);
};

struct track {
    int rank, size;
    double (*largest)(double value); /* collective: the largest of the nodes' values */
};

/* Collective: zeroed memory that the nodes share. */
void *track_share(const struct track *track, size_t bytes);

/* Collective. Rank 0 prints "who,op,nodes,median_us" for each contender. */
void race(const struct track *track, const struct contender *contenders, int count);

#endif
