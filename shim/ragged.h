/*
 * In Gatherv, Scatterv and Alltoallv a rank knows only its own counts, while the box needs one
 * length from all. So every block has the room of the longest that the limit allows, and a header.
 * The first round moves only the start of each. Its headers tell every rank alike whether a second,
 * longer one must follow. Nothing here calls MPI.
 */
#ifndef SHIM_RAGGED_H
#define SHIM_RAGGED_H

#include "box_call.h"

struct communicator;

struct ragged_header {
    uint16_t length;  /* of this block, or RAGGED_LONG if it goes by MPI */
    uint16_t longest; /* of the sender's in the box; RAGGED_LONG takes the whole call to MPI */
};

enum { RAGGED_BLOCK_MAX = 4096, RAGGED_LONG = UINT16_MAX };

INLINE struct ragged_header ragged_header_of(const char *block)
{
    struct ragged_header header;
    memcpy(&header, block, sizeof header);
    return header;
}

/* In shared memory a few more bytes are free, and on a cable they are not. */
INLINE size_t ragged_first_slot(size_t stride)
{
    size_t slot = sizeof(struct ragged_header) + (shim.virtual_box ? 20 : 8);
    return slot < stride ? slot : stride;
}

/* Makes a round with the queue's `slot`. Gives libpapers' result, which if `posted` may be pending.
 */
int ragged_round(struct communicator *communicator, const struct box_call *call, bool posted);

/* After a round: fills the call's `out`, or returns false with a longer `slot` for the next. */
bool ragged_settle(struct communicator *communicator, const struct box_call *call);

/*
 * Makes rounds until the call is over or one gives anything but 0. `status` is that of the first,
 * or NOT_MADE.
 */
int ragged_make(struct communicator *communicator, const struct box_call *call, bool posted,
                int status);

#endif
