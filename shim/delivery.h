/* What is left to do once the box has ended a call. It may call MPI, as the program's threads may.
 */
#ifndef SHIM_DELIVERY_H
#define SHIM_DELIVERY_H

#include "datatype.h"

struct delivery;

/* Gives an outcome, and calls no error handler. */
typedef outcome deliver_fn(const struct delivery *delivery);

struct delivery {
    deliver_fn *deliver; /* NULL if the result is in its place already */
    char *from;          /* what the box has brought: `parts` parts, `stride` bytes apart */
    size_t stride;
    int parts;
    struct buffer to;
    const struct buffer *blocks; /* in place of `to`, one for each part */
    MPI_Op op;                   /* the program's own, or 0 */
    struct long_blocks *long_blocks;

    /* Only a `deliver` that needs these has them. */
    const struct basic *basic;
    size_t first, count; /* the elements of a reduction's result that are this rank's */
    int skipped;         /* a part that holds nothing */
    int root, tag;       /* of a ragged call, for its long blocks */
};

/* An initializer would clear all of it, which shows in a call's latency. */
INLINE void delivery_init(struct delivery *delivery, deliver_fn *deliver, void *from, size_t stride,
                          int parts)
{
    delivery->deliver = deliver;
    delivery->from = from;
    delivery->stride = stride;
    delivery->parts = parts;
    delivery->to.bytes = 0;
    delivery->blocks = NULL;
    delivery->op = 0;
    delivery->long_blocks = NULL;
}

/* Folds the parts with `op`, in rank order. `to` is one element of the receive buffer. */
deliver_fn deliver_folded;

#endif
