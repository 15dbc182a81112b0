/*
 * The express path. When all nodes of a one-box job enter a small round within microseconds of each
 * other, it is answered straight from the ports' buffers, and the engine never hears of it. On
 * anything unusual, a mismatch or a late node among them, the frames are left for the ordinary
 * path.
 */
#ifndef PAPERS_EXPRESS_H
#define PAPERS_EXPRESS_H

#include "downlink.h"

/* Rounds that were answered and are not yet in the engine's counters, for each set of ports. */
extern uint32_t express_uncounted[1 << PINMAP_PORTS];

void express_count(void);

/* The job's ports, if nothing is going on and a vote could be their next frame. Otherwise 0. */
uint32_t express_idle_ports(void);

/* Watches those ports more closely than the main loop can. False if nothing happened. */
bool express_watch(uint32_t set, int spins);

/*
 * These are for when every port of engine_express_ports(), which is `set`, is writing and otherwise
 * at rest. They wait a few microseconds for the frames, and return false if they leave any unread.
 */
bool express_votes(uint32_t set);
bool express_words(uint32_t set, unsigned first_code);

/* True if a frame of this code should stay in its buffer for one of those. */
bool express_awaits(const struct downlink *d, unsigned code);

/* The same for Fetch&Add and its like with a one-byte operand, on any ports of the root. */
bool express_cells(uint32_t set);

/* And for a long frame that has come whole, if it holds one with a wider operand. */
bool express_long_cell(struct downlink *d);

static inline bool express_is_vote(unsigned code)
{
    return code - LINK_UP_VOTE < LINK_UP_BARRIER - LINK_UP_VOTE;
}

#endif
