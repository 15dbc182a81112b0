/* The ports that serve nodes and child boxes: frames to the engine, and its messages back. */
#ifndef PAPERS_DOWNLINKS_H
#define PAPERS_DOWNLINKS_H

#include "box.h"

void downlinks_init(uint32_t served);

/* Does what is ready to be done. Returns whether the processor should stay awake. */
bool downlinks_poll(void);

/* Every BOARD_TICK_MS: notices ports that have failed, or that ask for a wire test. */
void downlinks_tick(void);

#endif
