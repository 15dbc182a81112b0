/*
 * A fold works out one member's result, for one piece, from every member's part. The common ones
 * are inline, so that a caller who knows the function and the count is left with a few
 * instructions.
 */
#ifndef ENGINE_FOLDS_H
#define ENGINE_FOLDS_H

#include "call.h"

#ifdef __OPTIMIZE_SIZE__
#define AGGREGATE_INLINE static inline
#else
#define AGGREGATE_INLINE static inline __attribute__((always_inline))
#endif

struct fold {
    struct aggregate call;
    struct aggregate_piece piece;
    const void *const *parts; /* by member */
    size_t offset;            /* where this member's vector starts in each */
};

/* A call to memcpy would double the cost of a scalar. */
AGGREGATE_INLINE void aggregate_copy(void *to, const void *from, size_t bytes)
{
    if (bytes == 8)
        __builtin_memcpy(to, from, 8);
    else if (bytes == 4)
        __builtin_memcpy(to, from, 4);
    else
        __builtin_memcpy(to, from, bytes);
}

/* Folds `count` elements, from byte `offset` on, of the first `members` parts in rank order. */
AGGREGATE_INLINE void aggregate_fold(const struct aggregate *call, const void *const *parts,
                                     int members, size_t offset, size_t count, void *out)
{
    if (members == 0) {
        combine_identity(call->type, call->op, out, count);
        return;
    }
    const void *folded = (const char *)parts[0] + offset;
    if (members == 1) {
        combine_alone(call->type, call->op, out, folded, count);
        return;
    }
    combine_fn *combine = combine_function(call->type, call->op);
    for (int i = 1; i < members; i++, folded = out)
        combine(out, folded, (const char *)parts[i] + offset, count);
}

/* Where the piece goes in the result's vector number `vector`. */
AGGREGATE_INLINE char *fold_out(const struct fold *f, size_t vector)
{
    size_t position = vector * f->call.count + f->piece.first;
    return (char *)f->call.out + position * aggregate_element(&f->call);
}

AGGREGATE_INLINE void fold_copy(const struct fold *f, int member, size_t vector)
{
    aggregate_copy(fold_out(f, vector), (const char *)f->parts[member] + f->offset,
                   f->piece.count * aggregate_element(&f->call));
}

AGGREGATE_INLINE void fold_lowest(const struct fold *f, int members)
{
    aggregate_fold(&f->call, f->parts, members, f->offset, f->piece.count, fold_out(f, 0));
}

AGGREGATE_INLINE void fold_nothing(struct fold f)
{
    (void)f;
}

AGGREGATE_INLINE void fold_pick(struct fold f)
{
    fold_copy(&f, f.call.peer, 0);
}

/* The root's buffer is only read, so it may be a constant. */
AGGREGATE_INLINE void fold_bcast(struct fold f)
{
    if (f.call.peer != f.piece.rank)
        fold_pick(f);
}

AGGREGATE_INLINE void fold_gather(struct fold f)
{
    for (int member = 0; member < f.piece.size; member++)
        fold_copy(&f, member, (size_t)member);
}

AGGREGATE_INLINE void fold_reduce(struct fold f)
{
    fold_lowest(&f, f.piece.size);
}

AGGREGATE_INLINE void fold_scan(struct fold f)
{
    fold_lowest(&f, f.piece.rank + 1);
}

AGGREGATE_INLINE void fold_exscan(struct fold f)
{
    fold_lowest(&f, f.piece.rank);
}

void fold_waitvec(struct fold f);
void fold_vote(struct fold f);
void fold_order(struct fold f);
void fold_match(struct fold f);

#endif
