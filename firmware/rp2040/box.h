/* What the parts of the main loop share. */
#ifndef PAPERS_BOX_H
#define PAPERS_BOX_H

#include "barrier.h"
#include "engine/engine.h"

extern struct engine box;

void box_rearm(void);

/* Tells the engine who waits on the wire. Returns whether that was news. */
bool box_report_waiting(void);

/* Call it between a change to the engine and the sending of any message. */
static inline void box_follow_arming(void)
{
    if (engine_wire_ports(&box) != barrier_ports)
        box_rearm();
}

#endif
