/*
 * For drivers in which each member works out its own result. At each step a member offers its part
 * of a piece and takes everybody else's. A long reduction takes two steps a piece: each member
 * folds a share, then all gather those.
 */
#ifndef DRIVER_STEPS_H
#define DRIVER_STEPS_H

#include "driver.h"
#include "driver/os/float_mode.h"
#include "driver/os/inline.h"

struct span {
    size_t first, count; /* elements */
};

/* Whether `count` elements are so much for each member to read that sharing out pays. */
INLINE bool step_shares_out(const struct aggregate *call, size_t count, int size)
{
    enum { SHARED_FOLD_BYTES = 32 * 1024 };
    return function_of(call->kind)->method == METHOD_FOLD && size > 2 &&
           count * aggregate_element(call) > SHARED_FOLD_BYTES / (size_t)size;
}

INLINE void step_begin(struct box_group *group, size_t first, size_t count, bool shares_out)
{
    group->piece = (struct aggregate_piece){first, count, group->rank, group->size};
    group->stage = shares_out ? STAGE_SHARE : STAGE_WHOLE;
}

INLINE struct span step_share(const struct box_group *group, int member)
{
    size_t count = group->piece.count, size = (size_t)group->size;
    size_t first = count * (size_t)member / size;
    return (struct span){first, count * ((size_t)member + 1) / size - first};
}

/* What `member` reads of a part, before STAGE_GATHER. */
INLINE struct span step_span(const struct box_group *group, const struct aggregate *call,
                             int member)
{
    return group->stage == STAGE_SHARE
               ? step_share(group, member)
               : (struct span){aggregate_start(call, &group->piece, member), group->piece.count};
}

/* This member's span starts at element `start` of each part. Its folded share goes to `share`. */
INLINE void step_use_parts(const struct box_group *group, const struct aggregate *call,
                           const void *const *parts, size_t start, void *share)
{
    size_t element = aggregate_element(call);
    float_mode mode = type_is_float(call->type) ? float_mode_standardise() : 0;
    if (group->stage == STAGE_WHOLE) {
        aggregate_get_at(call, &group->piece, parts, start * element);
    } else if (group->stage == STAGE_SHARE) {
        aggregate_fold(call, parts, group->size, start * element,
                       step_share(group, group->rank).count, share);
    } else {
        for (int i = 0; i < group->size; i++) {
            struct span span = step_share(group, i);
            aggregate_copy((char *)call->out + (group->piece.first + span.first) * element,
                           parts[i], span.count * element);
        }
    }
    float_mode_restore(mode);
}

#endif
