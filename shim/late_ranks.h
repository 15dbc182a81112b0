/*
 * A Reduce, Gather or nonblocking call that some ranks have yet to enter would hold up a broadcast
 * or scan that is queued behind it. So it goes through the box without them, and they send their
 * parts as MPI messages when they come.
 */
#ifndef SHIM_LATE_RANKS_H
#define SHIM_LATE_RANKS_H

#include "mismatch.h"

struct communicator;

/* One rank's view of such a call. */
struct late_ranks;

/* Collective, on the world. */
void late_ranks_start(void);
void late_ranks_stop(void);

/* For a call_record: marks the message that this rank would have to send. */
uint32_t late_ranks_new_tag(void);

/* From the queue's records, of which `call` is one. Free it with free(); NULL if out of memory. */
struct late_ranks *late_ranks_list(const struct communicator *communicator,
                                   const struct call_record *call);

size_t late_ranks_bytes(const struct late_ranks *late);

/* Takes this rank's call, and if that gets anything, the `parts` that the box has brought. */
void late_ranks_set_call(struct late_ranks *late, const struct box_call *call, const char *parts);

/* The rest call MPI. This tells those who wait that this rank has come, with no data. */
void late_ranks_notify(const struct late_ranks *late);

/* For a nonblocking call. The first sends a late rank's part, and does not wait. */
outcome late_ranks_send(const struct late_ranks *late);

/* Gives OUTCOME_PENDING until the parts have come, and then delivers the result. */
outcome late_ranks_test(struct late_ranks *late);

/* For a blocking call. Sends this rank's part, or on the root waits for the parts and delivers the
 * result. */
outcome late_ranks_finish(struct late_ranks *late);

#endif
