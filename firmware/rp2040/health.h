/* Tells from a port's wires and traffic, once a tick, whether its far end is still of any use. */
#ifndef PAPERS_HEALTH_H
#define PAPERS_HEALTH_H

#include <stdbool.h>
#include <stdint.h>

struct health {
    uint32_t received;                          /* messages, at the last tick */
    uint8_t low_ticks, split_ticks, mute_ticks; /* for which each sign has lasted */
    uint8_t knocks, last_inputs;
    bool heard, babbled; /* since the last tick: a good frame that is no message; a bad frame */
};

enum health_verdict { HEALTH_FINE, HEALTH_LOST, HEALTH_KNOCKED /* for a wire test */ };

struct downlink;

enum health_verdict health_check(struct downlink *d);

#endif
