/* What is left to do once the box has ended a call. It may need MPI, so the program's thread does
 * it. */
#ifndef SHIM_DELIVERY_H
#define SHIM_DELIVERY_H

#include "datatype.h"

struct delivery {
    /* Gives an outcome, and calls no error handler. NULL if the result is in its place already. */
    outcome (*deliver)(const struct delivery *delivery);
    char *from; /* what the box has brought: `parts` parts, `stride` bytes apart */
    size_t stride;
    int parts;

    /* The rest is for `deliver` to pick from. */
    struct buffer to;
    const struct buffer *blocks; /* in place of `to`, one for each part */
    const struct basic *basic;
    size_t first, count; /* the elements of a reduction's result that are this rank's */
    MPI_Op op;           /* the program's own, or 0 */
    int skipped;         /* a part that holds nothing */
    int root, tag;       /* of a ragged call, for its long blocks */
    struct long_blocks *long_blocks;
};

/* Folds the parts with `op`, in rank order. `to` is one element of the receive buffer. */
outcome deliver_folded(const struct delivery *delivery);

#endif
