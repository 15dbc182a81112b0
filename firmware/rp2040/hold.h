/* A write on any port of the wire barrier holds it back. PIO raises the hold, and this lifts it. */
#ifndef PAPERS_HOLD_H
#define PAPERS_HOLD_H

/* Call it when the barrier's ports change. */
void hold_follow_barrier(void);

/* Only a node that has read its answer is sure to have put its wires back to rest. */
void hold_lift_if_at_rest(void);

/* For when all has been quiet, and each tick: a node may arrive, and leave an offer unread. */
void hold_lift_if_in_step(void);

#endif
