/* The ports that serve nodes and child boxes: frames to the engine, and its messages back. */
#ifndef PAPERS_DOWNLINKS_H
#define PAPERS_DOWNLINKS_H

#include "box.h"

void downlinks_init(uint32_t served);

/* Does what is ready to be done. Returns whether the processor should stay awake. */
bool downlinks_poll(void);

/* Call it when the barrier's ports change: a write on any of them holds it back. */
void downlinks_follow_barrier(void);

/* Lets the barrier go on, if all of its ports are at rest. */
void downlinks_lift_hold(void);

/* Every BOARD_TICK_MS: notices ports that are unplugged, or that ask for a wire test. */
void downlinks_tick(void);

#endif
