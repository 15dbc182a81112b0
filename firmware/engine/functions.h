/*
 * The table of aggregate functions, which the firmware and every driver follow. A new function is a
 * row here, a fold in folds.h, and a wrapper in libpapers/collective.c.
 */
#ifndef ENGINE_FUNCTIONS_H
#define ENGINE_FUNCTIONS_H

#include "combine.h"

/* What a member puts in. */
enum part_shape {
    PART_NONE,
    PART_WORD, /* one int32_t, passed by value */
    PART_VECTOR,
    PART_EACH, /* a vector for each member, of which the fold sees this member's */
};

/* The member that a call names. */
enum peer_role {
    PEER_NONE,
    PEER_ROOT,   /* all name the same one, and only that one has a part */
    PEER_SOURCE, /* each names its own */
};

/* What a member gets. */
enum result_shape {
    RESULT_NONE,
    RESULT_VECTOR,
    RESULT_EACH, /* a vector from each member */
    RESULT_INTS, /* an int for each element */
    RESULT_MASK, /* a set of members */
};

/* How a tree of boxes computes it. FUNCTION_FITS says which rows each way can take. */
enum tree_method {
    METHOD_FOLD,   /* each box folds its branches' parts, and all get one result */
    METHOD_SCAN,   /* folded on the way up; prefixes come down */
    METHOD_SPREAD, /* the root's part goes to all */
    METHOD_TABLE,  /* every part reaches every box, which works out its own nodes' results */
};

/* In place of a fixed operator. */
enum { OP_UNUSED = 0, OP_GIVEN = OP_COUNT };

/* `number` is the function's on the wire: changing one needs a new PROTOCOL_VERSION. */
/* clang-format off */
#define EACH_FUNCTION(X) \
    /* KIND     number name      part    peer    result  method  operator    fold */ \
    X(BARRIER,  0,     barrier,  NONE,   NONE,   NONE,   FOLD,   OP_UNUSED,  fold_nothing) \
    X(ANY,      1,     any,      WORD,   NONE,   VECTOR, FOLD,   PAPERS_MAX, fold_reduce) \
    X(ALL,      2,     all,      WORD,   NONE,   VECTOR, FOLD,   PAPERS_MIN, fold_reduce) \
    X(COUNT,    3,     count,    WORD,   NONE,   VECTOR, FOLD,   PAPERS_SUM, fold_reduce) \
    X(FIRST,    4,     first,    WORD,   NONE,   VECTOR, FOLD,   PAPERS_MIN, fold_reduce) \
    X(WAITVEC,  5,     waitvec,  WORD,   NONE,   MASK,   TABLE,  OP_UNUSED,  fold_waitvec) \
    X(VOTE,     6,     vote,     WORD,   NONE,   MASK,   TABLE,  OP_UNUSED,  fold_vote) \
    X(BCAST,    7,     bcast,    VECTOR, ROOT,   VECTOR, SPREAD, OP_UNUSED,  fold_bcast) \
    X(PUTGET,   8,     putget,   VECTOR, SOURCE, VECTOR, TABLE,  OP_UNUSED,  fold_pick) \
    X(GATHER,   9,     gather,   VECTOR, NONE,   EACH,   TABLE,  OP_UNUSED,  fold_gather) \
    X(ALLTOALL, 10,    alltoall, EACH,   NONE,   EACH,   TABLE,  OP_UNUSED,  fold_gather) \
    X(REDUCE,   11,    reduce,   VECTOR, NONE,   VECTOR, FOLD,   OP_GIVEN,   fold_reduce) \
    X(SCAN,     12,    scan,     VECTOR, NONE,   VECTOR, SCAN,   OP_GIVEN,   fold_scan) \
    X(EXSCAN,   13,    exscan,   VECTOR, NONE,   VECTOR, SCAN,   OP_GIVEN,   fold_exscan) \
    X(ORDER,    14,    order,    VECTOR, NONE,   INTS,   TABLE,  OP_UNUSED,  fold_order) \
    X(MATCH,    15,    match,    VECTOR, NONE,   MASK,   TABLE,  OP_UNUSED,  fold_match) \
    X(SCATTER,  16,    scatter,  EACH,   ROOT,   VECTOR, SPREAD, OP_UNUSED,  fold_pick)
/* clang-format on */

/*
 * A box runs any fold on a table of one part from each member. Its other ways have a fold built in,
 * so a row that asked for another would be right on "shm" alone.
 */
#define FOLD_IS(fold, name) (__builtin_strcmp(#fold, #name) == 0)
#define FUNCTION_FITS(KIND, number, name, part, peer, result, method, op, fold)                    \
    _Static_assert(                                                                                \
        PEER_##peer == PEER_ROOT ? METHOD_##method == METHOD_SPREAD &&                             \
                                       (FOLD_IS(fold, fold_bcast) || FOLD_IS(fold, fold_pick))     \
        : PEER_##peer == PEER_SOURCE                                                               \
            ? PART_##part == PART_VECTOR && METHOD_##method == METHOD_TABLE &&                     \
                  FOLD_IS(fold, fold_pick)                                                         \
        : PART_##part == PART_EACH ? METHOD_##method == METHOD_TABLE && FOLD_IS(fold, fold_gather) \
        : METHOD_##method == METHOD_FOLD ? PART_##part == PART_NONE || FOLD_IS(fold, fold_reduce)  \
        : METHOD_##method == METHOD_SCAN ? FOLD_IS(fold, fold_scan) || FOLD_IS(fold, fold_exscan)  \
                                         : METHOD_##method == METHOD_TABLE,                        \
        "a box has no way to compute " #name);
EACH_FUNCTION(FUNCTION_FITS) /* NOLINT(misc-redundant-expression): a row is all constants */

#define FUNCTION_NUMBER(KIND, number, ...) AGGREGATE_##KIND = (number),
typedef enum { EACH_FUNCTION(FUNCTION_NUMBER) AGGREGATE_KINDS } aggregate_kind;

/* A row, less its name and fold. Eight bytes, so that the box finds it with a shift. */
struct function_row {
    _Alignas(8) uint8_t part;
    uint8_t peer, result, method, op;
};

/* A caller that knows the kind is left with constants. */
static inline const struct function_row *function_of(aggregate_kind kind)
{
#define FUNCTION_ROW(KIND, number, name, part, peer, result, method, op, fold)                     \
    [number] = {PART_##part, PEER_##peer, RESULT_##result, METHOD_##method, op},
    static const struct function_row functions[AGGREGATE_KINDS] = {EACH_FUNCTION(FUNCTION_ROW)};
    return &functions[kind];
}

static inline const char *function_name(aggregate_kind kind)
{
#define FUNCTION_NAME(KIND, number, name, ...) [number] = #name,
    static const char *const names[AGGREGATE_KINDS] = {EACH_FUNCTION(FUNCTION_NAME)};
    return names[kind];
}

#endif
