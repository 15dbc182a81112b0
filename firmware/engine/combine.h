/* The element types and the reduction operators. On a host, no pointer need be aligned. */
#ifndef ENGINE_COMBINE_H
#define ENGINE_COMBINE_H

#include "papers.h"

#include <stdbool.h>

enum { TYPE_COUNT = PAPERS_F64 + 1, OP_COUNT = PAPERS_MAXLOC + 1 };

static inline size_t type_bytes(papers_type_t type)
{
    static const uint8_t bytes[TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return bytes[type];
}

static inline bool type_is_float(papers_type_t type)
{
    return type >= PAPERS_F32;
}

/* A PAPERS_LOC pair keeps its index in its second half. */
static inline size_t element_bytes(papers_type_t type, papers_op_t op)
{
    size_t bytes = type_bytes(type);
    if (op < PAPERS_MINLOC)
        return bytes;
    return bytes == 8 ? 16 : 8;
}

static inline bool combine_allows(papers_type_t type, papers_op_t op)
{
    return !type_is_float(type) || op < PAPERS_AND || op > PAPERS_LXOR;
}

/* out[i] = left[i] op right[i], where `left` is the lower rank's. `out` may be either. */
typedef void combine_fn(void *out, const void *left, const void *right, size_t count);

/* NULL where combine_allows() says no. */
static inline combine_fn *combine_function(papers_type_t type, papers_op_t op)
{
    extern combine_fn *const combine_table[TYPE_COUNT][OP_COUNT];
    return combine_table[type][op];
}

/* The fold of a single vector: a copy, but for logical values and NaNs. `out` may be `in`. */
void combine_alone(papers_type_t type, papers_op_t op, void *out, const void *in, size_t count);

/* The fold of no vector at all. */
void combine_identity(papers_type_t type, papers_op_t op, void *out, size_t count);

/* Negative, 0 or positive, in the order of papers_order(). */
int combine_compare(papers_type_t type, const void *left, const void *right);

#endif
