/* On a real box, the limits come from a short race against MPI when the program starts. */
#ifndef SHIM_BOX_RACE_H
#define SHIM_BOX_RACE_H

#include "shim.h"

/*
 * Collective on the world. Times each call that the user's profile leaves open. Gives libpapers'
 * result: if one rank fails, all stop, and the others give 0.
 */
int race_run(papers_t *job);

/* The longest buffer at which the box wins on `comm`, which is the same on all of its ranks. */
void race_limits(MPI_Comm comm, uint32_t limits[PROFILE_CALLS]);

void race_forget(void);

#endif
