/*
 * Ranks that pass different lengths, which MPI forbids, may fall on both sides of a limit: some
 * wait in the box and the others in MPI, for ever. So a rank notes in shared memory each call that
 * it leaves to MPI for its length, and a long wait looks at those notes. So this is only for the
 * virtual box.
 */
#ifndef LIBPAPERS_MPI_LENGTHS_H
#define LIBPAPERS_MPI_LENGTHS_H

#include "shim.h"

struct communicator;

/* The communicator of the call with data that this thread has in the box, or NULL. */
extern THREAD_LOCAL const struct communicator *lengths_watched;

/* Collective on the job, which has this name. */
void lengths_start(const char *job);

/* Collective on a new group: gives its communicator a mark, or a libpapers error. */
int lengths_mark(struct communicator *communicator, papers_t *group);

void lengths_note_fallback(const struct communicator *communicator);

/* Call between two tests of the box. True once the watched call can never end. */
bool lengths_differ(void);

/* Says so, and gives the MPI error class. */
int lengths_report(void);

#endif
