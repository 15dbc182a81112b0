/* What every benchmark needs: a list of times with its quantiles, and the size of a batch. */
#ifndef CLI_BENCH_SAMPLES_H
#define CLI_BENCH_SAMPLES_H

#include <stdbool.h>
#include <stddef.h>

/* Start from zeroes. */
struct samples {
    double *values;
    size_t count, capacity;
    bool incomplete; /* memory ran out */
};

void samples_add(struct samples *samples, double value);

/* The least value with that share of them at or below it; NaN if there are none. Reorders them. */
double samples_quantile(struct samples *samples, double share);

void samples_free(struct samples *samples);

/* The calls in a batch. Start with `calls` and `most`. */
struct batch_size {
    int calls, most;
    bool was_long_enough;
};

/* Doubles the batch until two in a row are long enough, which also warms everything up. */
bool batch_size_settles(struct batch_size *size, bool long_enough);

#endif
