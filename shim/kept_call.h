/* A call that the others have made while this rank was away, with what they sent it. */
#ifndef SHIM_KEPT_CALL_H
#define SHIM_KEPT_CALL_H

#include "late_ranks.h"

#include <stdalign.h>

struct kept_call {
    struct kept_call *next;
    struct call_record record;
    struct late_ranks *late; /* if it went through without this rank's part, or another's */
    int job_rank;            /* whose record it is */
    size_t size;             /* of this whole structure */
    alignas(max_align_t) char data[];
};

struct kept_call *kept_call_new(const struct communicator *communicator,
                                const struct call_record *record, int job_rank);
void kept_call_free(struct kept_call *kept);

/* Takes part with no data of its own. A reduction is gathered, so that this rank's can come later.
 */
struct box_call kept_call_in_box(const struct communicator *communicator, struct kept_call *kept);

/* To the queue's oldest call, which agrees with it. */
outcome kept_call_deliver(struct communicator *communicator, struct kept_call *kept);

#endif
