/*
 * What a job has done lately, worked out from samples of its panel. The job itself counts nothing,
 * so it pays nothing while nobody watches.
 */
#ifndef CLI_BRINGUP_ACTIVITY_H
#define CLI_BRINGUP_ACTIVITY_H

#include "libpapers/inspect/inspect.h"

enum { FIGURE_TEXT = 8 };

/* A share is of the time, from 0 to 1. A figure that is not known is NAN. */
struct activity {
    struct {
        double waiting, awaited, calls_a_second;
    } rows[PANEL_ROWS];
    int slowest; /* a row, or -1 */
    char summary[200];
};

/* The figures cover at least the last `window` nanoseconds. */
void activity_set_window(int64_t window);

/* Takes a sample, made at `now`. With no memory for it, the figures stay unknown. */
void activity_sample(const struct panel *panel, int64_t now);

/* Forgets the panels that have had no sample since then. */
void activity_forget(int64_t since);

void activity_of(const struct panel *panel, struct activity *activity);

/* As "72%" and "1.2M", or "-". */
const char *share_text(double share, char text[FIGURE_TEXT]);
const char *rate_text(double rate, char text[FIGURE_TEXT]);

#endif
