/* Clocks: the host's, and how a node's own stands to node 0's. */
#ifndef EXAMPLES_MUSIC_TIMEBASE_H
#define EXAMPLES_MUSIC_TIMEBASE_H

/* When a node entered and left a collective call, by its own clock. */
typedef struct {
    double entered, left;
} passage_t;

/*
 * Corrects `offset`, a node's clock less node 0's, by the least that one collective call demands.
 * Nobody leaves before everybody has entered, which bounds the offset on both sides. A node that
 * is held up only widens the bounds, and nodes that share a clock keep an offset of exactly 0.
 */
double timebase_correct(double offset, passage_t node, passage_t node_0);

double host_time(void);
void host_sleep(double seconds);

#endif
