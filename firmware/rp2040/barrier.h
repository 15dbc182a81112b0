/*
 * The wire barrier, in PIO. One state machine gathers arrivals. On the root it gives the release;
 * on a child it arrives at the parent, and a second one relays the parent's release.
 */
#ifndef PAPERS_BARRIER_H
#define PAPERS_BARRIER_H

#include "engine/engine.h"
#include "wiring.h"

extern uint32_t barrier_ports; /* those armed */

void barrier_init(bool child);

/* Sets every RELEASE low. The barrier runs once each of `ports` has parked its own wires. */
void barrier_arm(uint32_t ports);
void barrier_parked(unsigned port);

/* Freezes every RELEASE where it is. */
void barrier_disarm(void);

/* On an armed child. In a frame REPLY is no witness, so RELEASE alone could fake a release. */
void barrier_hold_relay(bool held);

/* While the relay is held: gives the release that a frame has just told of, if it is due. */
void barrier_catch_up(bool parent_phase);

/* How many releases the root has given since the last call. */
uint32_t barrier_new_releases(void);

/* Of the ports last armed, those that have arrived and are not yet released. */
uint32_t barrier_waiting(void);

#endif
