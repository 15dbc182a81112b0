/* The piano roll: time runs down the terminal and pitch across, with a colour for each node. */
#ifndef EXAMPLES_MUSIC_ROLL_H
#define EXAMPLES_MUSIC_ROLL_H

#include "score.h"

typedef struct roll roll_t;

/* Whether the standard output is a terminal, with colours that are wanted. */
bool roll_is_possible(void);

/*
 * Draws from a thread of its own, each row when it is due; the score's time 0 is at `origin` on
 * host_time(). Without `sync` no LED is red. NULL if memory is short.
 */
roll_t *roll_start(const score_t *score, const int *owners, int nodes, bool sync, double origin);

/* Draws the rest at once, or leaves it out. NULL is ignored. */
void roll_end(roll_t *roll, bool draw_rest);

#endif
