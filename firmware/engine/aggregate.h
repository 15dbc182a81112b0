/* The two halves of any aggregate function: a member puts in its part, and gets its result. */
#ifndef ENGINE_AGGREGATE_H
#define ENGINE_AGGREGATE_H

#include "folds.h"

/* Writes the member's part: count * stride bytes, or none if it only listens to the root. */
AGGREGATE_INLINE void aggregate_put(const struct aggregate *call,
                                    const struct aggregate_piece *piece, void *part)
{
    if (piece->count == 0 || !aggregate_has_part(call, piece->rank))
        return;
    size_t element = aggregate_element(call);
    size_t bytes = piece->count * element;
    size_t vectors = aggregate_vectors(call, piece->size);
    for (size_t i = 0; i < vectors; i++)
        aggregate_copy((char *)part + i * bytes,
                       (const char *)call->in + (i * call->count + piece->first) * element, bytes);
}

/* The element of a whole part at which the vector for `member` starts. */
AGGREGATE_INLINE size_t aggregate_start(const struct aggregate *call,
                                        const struct aggregate_piece *piece, int member)
{
    return function_of(call->kind)->part == PART_EACH ? (size_t)member * piece->count : 0;
}

/* As aggregate_get(), for parts in which this member's vector starts at byte `offset`. */
AGGREGATE_INLINE void aggregate_get_at(const struct aggregate *call,
                                       const struct aggregate_piece *piece,
                                       const void *const *parts, size_t offset)
{
    if (piece->count == 0 && function_of(call->kind)->result != RESULT_MASK)
        return;
#define FUNCTION_FOLD(KIND, number, name, part, peer, result, method, op, function)                \
    case number:                                                                                   \
        function((struct fold){*call, *piece, parts, offset});                                     \
        break;
    switch ((int)call->kind) {
        EACH_FUNCTION(FUNCTION_FOLD) /* NOLINT(bugprone-branch-clone): some share a fold */
    }
}

/* Works out the member's share of call->out from every member's part. Pieces come in order. */
AGGREGATE_INLINE void aggregate_get(const struct aggregate *call,
                                    const struct aggregate_piece *piece, const void *const *parts)
{
    aggregate_get_at(call, piece, parts,
                     aggregate_start(call, piece, piece->rank) * aggregate_element(call));
}

#endif
