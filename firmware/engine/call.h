/* One member's call of an aggregate function. A long vector goes in pieces. */
#ifndef ENGINE_CALL_H
#define ENGINE_CALL_H

#include "functions.h"

/* With `in` and `out` as in papers.h. A field that the function ignores is 0. */
struct aggregate {
    aggregate_kind kind;
    papers_type_t type;
    papers_op_t op;
    int peer; /* the root, or the source that this member picked */
    size_t count;
    const void *in;
    void *out;
};

struct aggregate_piece {
    size_t first, count; /* element positions */
    int rank, size;      /* the member, and its group */
};

static inline bool aggregate_is_scalar(const struct aggregate *call)
{
    return call->kind == AGGREGATE_BARRIER || call->count == 1;
}

static inline size_t aggregate_element(const struct aggregate *call)
{
    return element_bytes(call->type, call->op);
}

/* False for a member that only listens to the root. */
static inline bool aggregate_has_part(const struct aggregate *call, int rank)
{
    return function_of(call->kind)->peer != PEER_ROOT || call->peer == rank;
}

/* The vectors in a member's part. */
static inline size_t aggregate_vectors(const struct aggregate *call, int size)
{
    return function_of(call->kind)->part == PART_EACH ? (size_t)size : 1;
}

/* The bytes that one element position takes in a member's part. */
static inline size_t aggregate_stride(const struct aggregate *call, int size)
{
    return aggregate_element(call) * aggregate_vectors(call, size);
}

/* Everything, besides the count, on which the members' calls must agree. */
static inline uint32_t aggregate_signature(const struct aggregate *call)
{
    _Static_assert(AGGREGATE_KINDS <= 32, "a signature has five bits for the function");
    uint32_t root = function_of(call->kind)->peer == PEER_ROOT ? (uint32_t)call->peer : 0;
    return (uint32_t)call->kind | (uint32_t)call->type << 5 | (uint32_t)call->op << 9 | root << 13;
}

static inline struct aggregate aggregate_from_signature(uint32_t signature, size_t count)
{
    return (struct aggregate){.kind = (aggregate_kind)(signature & 31),
                              .type = (papers_type_t)(signature >> 5 & 15),
                              .op = (papers_op_t)(signature >> 9 & 15),
                              .peer = (int)(signature >> 13),
                              .count = count};
}

#endif
