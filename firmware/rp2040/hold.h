/* A write on any port of the wire barrier holds it back. PIO raises the hold, and this lifts it. */
#ifndef PAPERS_HOLD_H
#define PAPERS_HOLD_H

/* Call it when the barrier's ports change. */
void hold_follow_barrier(void);

void hold_lift_if_at_rest(void);
void hold_tick(void);

#endif
