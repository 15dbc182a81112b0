/* The performance: the part of the demo that uses the box. Every node runs it. */
#ifndef EXAMPLES_MUSIC_PERFORM_H
#define EXAMPLES_MUSIC_PERFORM_H

#include "card.h"
#include "score.h"

#include <papers.h>

/* The same on every node, except for the last four. */
typedef struct {
    bool live;     /* keep real time */
    bool sync;     /* follow the box's clock, and meet in it before every onset */
    double drift;  /* modelled: the last node's clock is slow by this fraction, node 0's is right */
    double notice; /* seconds from starting a note to hearing it */
    double launched; /* host_time() when this process began */
    card_t *card;    /* or NULL */
    double tail;     /* seconds for which the card sounds on after the end */
    bool show;       /* print the piano roll, or the LEDs and notes */
} manner_t;

/* What became of one note. */
typedef struct {
    double node;     /* a double, so that one reduction brings both fields together */
    double lateness; /* seconds */
} played_t;

typedef struct {
    played_t *played; /* one for each note of the score; the caller frees it */
    double median_skew, worst_skew;
} record_t;

/* Collective. Plays a score that has notes. Returns 0 or a PAPERS_E... code. */
int perform(papers_t *job, const score_t *score, const messages_t *sequence, const manner_t *manner,
            record_t *record);

#endif
