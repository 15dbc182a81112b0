/*
 * The sum, least or greatest of one number from each member, with no call to the engine's vector
 * operators. Those give the same bits, and are left whatever needs one of their rules.
 */
#ifndef DRIVER_SHM_QUICK_FOLD_H
#define DRIVER_SHM_QUICK_FOLD_H

#include "driver/inline.h"
#include "engine/combine.h"

#include <string.h>

/*
 * Whether a number could lead to a NaN, or to a tie between zeros of both signs. This looks at its
 * bits, since a floating-point test of the result would hold up the next step by as much as a
 * third.
 */
INLINE bool needs_a_rule(papers_type_t type, papers_op_t op, const void *number)
{
    if (!type_is_float(type))
        return false;
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * type_bytes(type) - 1);
    uint64_t exponent = type == PAPERS_F32 ? 0x7F800000 : UINT64_C(0x7FF0000000000000);
    memcpy(&bits, number, type_bytes(type));
    return (bits & exponent) == exponent || (op != PAPERS_SUM && bits == sign);
}

/* `Sum` is the type in which a sum wraps. Each gives false, and writes nothing, if it declines. */
#define QUICK_FOLD(TYPE, T, Sum)                                                                   \
    INLINE bool quick_fold_##TYPE(papers_op_t op, const void *const *parts, int members,           \
                                  void *out)                                                       \
    {                                                                                              \
        T folded, next;                                                                            \
        if (UNLIKELY(needs_a_rule(PAPERS_##TYPE, op, parts[0])))                                   \
            return false;                                                                          \
        memcpy(&folded, parts[0], sizeof folded);                                                  \
        for (int i = 1; i < members; i++) {                                                        \
            if (UNLIKELY(needs_a_rule(PAPERS_##TYPE, op, parts[i])))                               \
                return false;                                                                      \
            memcpy(&next, parts[i], sizeof next);                                                  \
            if (op == PAPERS_SUM)                                                                  \
                folded = (T)((Sum)folded + (Sum)next);                                             \
            else                                                                                   \
                folded = (op == PAPERS_MIN ? next < folded : next > folded) ? next : folded;       \
        }                                                                                          \
        memcpy(out, &folded, sizeof folded);                                                       \
        return true;                                                                               \
    }

QUICK_FOLD(I32, int32_t, uint32_t)
QUICK_FOLD(U32, uint32_t, uint32_t)
QUICK_FOLD(F32, float, float)
QUICK_FOLD(I64, int64_t, uint64_t)
QUICK_FOLD(U64, uint64_t, uint64_t)
QUICK_FOLD(F64, double, double)

INLINE bool quick_fold_as(papers_type_t type, papers_op_t op, const void *const *parts, int members,
                          void *out)
{
#define CASE(TYPE)                                                                                 \
    case PAPERS_##TYPE:                                                                            \
        return quick_fold_##TYPE(op, parts, members, out);
    switch (type) {
        CASE(I32) CASE(U32) CASE(F32) CASE(I64) CASE(U64) CASE(F64) default : return false;
    }
#undef CASE
}

/* Names each operator, so that its loop is compiled without a test for it. */
INLINE bool quick_fold(papers_type_t type, papers_op_t op, const void *const *parts, int members,
                       void *out)
{
    if (UNLIKELY(members == 0))
        return false;
    if (LIKELY(op == PAPERS_SUM))
        return quick_fold_as(type, PAPERS_SUM, parts, members, out);
    return op == PAPERS_MIN
               ? quick_fold_as(type, PAPERS_MIN, parts, members, out)
               : op == PAPERS_MAX && quick_fold_as(type, PAPERS_MAX, parts, members, out);
}

#endif
