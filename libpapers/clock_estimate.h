/*
 * Follows the box's clock from readings. It keeps bounds on the offset and on the rate, which each
 * reading can only narrow and time only widen. So a slow reading does no harm, and the error that
 * it gives is a bound. It needs no lock and reads no clock.
 */
#ifndef LIBPAPERS_CLOCK_ESTIMATE_H
#define LIBPAPERS_CLOCK_ESTIMATE_H

#include "driver/driver.h"

enum { CLOCK_FIXES = 64 };

struct bounds {
    double low, high;
};

/* What was known of the offset at one local time, in nanoseconds past the estimate's `origin`. */
struct clock_fix {
    int64_t at;
    struct bounds offset;
};

/* All 0 at first. */
struct clock_estimate {
    bool known;
    bool restarted; /* the box's clock has gone back, so it is no longer the same clock */
    int64_t origin; /* an offset near the true one, so that doubles lose nothing */
    struct clock_fix latest;
    struct bounds rate; /* of the offset, at latest.at */

    struct clock_fix fixes[CLOCK_FIXES]; /* a ring, with one for each burst */
    uint64_t fix_count;

    int burst_readings;
    int64_t burst_began;
    double burst_width, best_width; /* of the narrowest reading, in this burst and of late */
    int64_t due_at;                 /* the local time for the next burst */
    int64_t stale_at;               /* past this, a caller should wait for one */
};

/* Readings come in bursts, in the order taken. Gives true if this one ends its burst. */
bool clock_estimate_add(struct clock_estimate *estimate, const struct clock_reading *reading);

/* The box's clock at a local time, before or after the latest reading. There must have been one. */
papers_clock_status_t clock_estimate_at(const struct clock_estimate *estimate, int64_t local);

#endif
