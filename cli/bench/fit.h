/* An operation's time as a start-up cost and a cost for each byte. */
#ifndef CLI_BENCH_FIT_H
#define CLI_BENCH_FIT_H

#include "results.h"

struct fit {
    double startup_us, per_byte_us;
    double misfit; /* the line's largest error at a timed size, as a fraction of the time there */
};

/* Fits the medians of the row's op, path and nodes. False if they have only one size. */
bool fit_row(const struct results *set, const struct result *row, struct fit *fit);

/* As fit_row(), but false too unless this is the first of those rows. */
bool fit_once(const struct results *set, const struct result *row, struct fit *fit);

#endif
