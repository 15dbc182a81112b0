#include "combine.h"

#include "thumb.h"

/* The builtin copies inline even in a freestanding build, and needs no header. */
#define COPY __builtin_memcpy

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type name throughout. */

/* `out` is an input or lies apart from both, so no element depends on another. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop interleave(enable)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#define OPERATOR(name, T, expression)                                                              \
    static void name(void *out, const void *left, const void *right, size_t count)                 \
    {                                                                                              \
        typedef T __attribute__((may_alias, aligned(ALIGNMENT_OF(T)))) element;                    \
        element *to = out;                                                                         \
        const element *x = left, *y = right;                                                       \
        INDEPENDENT for (element *end = to + count; to != end;)                                    \
        {                                                                                          \
            T a = *x++, b = *y++;                                                                  \
            (void)b;                                                                               \
            *to++ = (T)(expression);                                                               \
        }                                                                                          \
    }

/* The operators that ignore the sign. `1u *` keeps narrow products out of signed int. */
#define WRAPPING_OPERATORS(bits)                                                                   \
    OPERATOR(sum_##bits, uint##bits##_t, a + b)                                                    \
    OPERATOR(prod_##bits, uint##bits##_t, 1u * a * b)                                              \
    OPERATOR(and_##bits, uint##bits##_t, (a & b))                                                  \
    OPERATOR(or_##bits, uint##bits##_t, a | b)                                                     \
    OPERATOR(xor_##bits, uint##bits##_t, a ^ b)                                                    \
    OPERATOR(land_##bits, uint##bits##_t, (a != 0) & (b != 0))                                     \
    OPERATOR(lor_##bits, uint##bits##_t, (a | b) != 0)                                             \
    OPERATOR(lxor_##bits, uint##bits##_t, (a != 0) != (b != 0))

#define INTEGER_OPERATORS(name, T)                                                                 \
    OPERATOR(min_##name, T, b < a ? b : a)                                                         \
    OPERATOR(max_##name, T, b > a ? b : a)                                                         \
    static int compare_##name(const void *left, const void *right)                                 \
    {                                                                                              \
        T a, b;                                                                                    \
        COPY(&a, left, sizeof a);                                                                  \
        COPY(&b, right, sizeof b);                                                                 \
        return (a > b) - (a < b);                                                                  \
    }

/* With no floating-point unit, a comparison of the bits is ten times as quick. */
#ifdef __SOFTFP__
#define IS_NAN(x, Bits) ((Bits)((x).bits << 1) > (Bits)((__typeof__(x)){__builtin_inf()}.bits << 1))
#define IS_BELOW(x, y, Bits)                                                                       \
    (((x).bits | (y).bits) >> (8 * sizeof(Bits) - 1) ? (x).bits > (y).bits : (x).bits < (y).bits)
#define IS_SAME(x, y) false /* IS_BELOW puts -0 before +0 */
#else
#define IS_NAN(x, Bits) __builtin_isnan((x).value)
#define IS_BELOW(x, y, Bits) ((x).value < (y).value)
#define IS_SAME(x, y) ((x).value == (y).value)
#endif

/* Processors disagree on the sign and payload of a NaN, so every one becomes the same. */
#define FLOAT_OPERATORS(name, T, Bits)                                                             \
    typedef union {                                                                                \
        T value;                                                                                   \
        Bits bits;                                                                                 \
    } bits_##name;                                                                                 \
    static inline T tidy_##name(T a)                                                               \
    {                                                                                              \
        bits_##name x = {a};                                                                       \
        return IS_NAN(x, Bits) ? (T)__builtin_nan("") : a;                                         \
    }                                                                                              \
    static inline T extreme_##name(T a, T b, bool least)                                           \
    {                                                                                              \
        bits_##name x = {a}, y = {b};                                                              \
        bits_##name zero = {.bits = least ? x.bits | y.bits : x.bits & y.bits}; /* its sign */     \
        T unequal = (least ? IS_BELOW(y, x, Bits) : IS_BELOW(x, y, Bits)) ? b : a;                 \
        T ordered = IS_SAME(x, y) ? zero.value : unequal;                                          \
        return IS_NAN(x, Bits) | IS_NAN(y, Bits) ? (T)__builtin_nan("") : ordered;                 \
    }                                                                                              \
    OPERATOR(alone_##name, T, tidy_##name(a))                                                      \
    OPERATOR(sum_##name, T, tidy_##name(a + b))                                                    \
    OPERATOR(prod_##name, T, tidy_##name((a) * (b)))                                               \
    OPERATOR(min_##name, T, extreme_##name(a, b, true))                                            \
    OPERATOR(max_##name, T, extreme_##name(a, b, false))                                           \
    static int compare_##name(const void *left, const void *right)                                 \
    {                                                                                              \
        T a, b;                                                                                    \
        COPY(&a, left, sizeof a);                                                                  \
        COPY(&b, right, sizeof b);                                                                 \
        if (__builtin_isunordered(a, b))                                                           \
            return !!__builtin_isnan(a) - !!__builtin_isnan(b);                                    \
        return (a > b) - (a < b);                                                                  \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

WRAPPING_OPERATORS(8)
WRAPPING_OPERATORS(16)
WRAPPING_OPERATORS(32)
WRAPPING_OPERATORS(64)
INTEGER_OPERATORS(I8, int8_t)
INTEGER_OPERATORS(U8, uint8_t)
INTEGER_OPERATORS(I16, int16_t)
INTEGER_OPERATORS(U16, uint16_t)
INTEGER_OPERATORS(I32, int32_t)
INTEGER_OPERATORS(U32, uint32_t)
INTEGER_OPERATORS(I64, int64_t)
INTEGER_OPERATORS(U64, uint64_t)
FLOAT_OPERATORS(F32, float, uint32_t)
FLOAT_OPERATORS(F64, double, uint64_t)

#define EACH_TYPE(X) X(I8) X(U8) X(I16) X(U16) X(I32) X(U32) X(I64) X(U64) X(F32) X(F64)

int combine_compare(papers_type_t type, const void *left, const void *right)
{
#define COMPARE_ENTRY(name) [PAPERS_##name] = compare_##name,
    static int (*const compare[])(const void *, const void *) = {EACH_TYPE(COMPARE_ENTRY)};
    return compare[type](left, right);
}

static bool is_nan(papers_type_t type, const void *value)
{
    if (!type_is_float(type))
        return false;
    char infinity[8];
    combine_identity(type, PAPERS_MIN, infinity, 1);
    return combine_compare(type, value, infinity) > 0;
}

static bool right_pair_wins(papers_type_t type, bool least, const char *left, const char *right)
{
    int order = combine_compare(type, right, left);
    if (order != 0 && least && !is_nan(type, left) && !is_nan(type, right))
        order = -order;
    if (order != 0)
        return order > 0;
    size_t index_at = element_bytes(type, PAPERS_MINLOC) / 2;
    return compare_I32(right + index_at, left + index_at) < 0;
}

static void locate(papers_type_t type, bool least, char *out, const char *left, const char *right,
                   size_t count)
{
    size_t bytes = element_bytes(type, PAPERS_MINLOC);
    for (size_t at = 0; at < count * bytes; at += bytes) {
        const char *winner = right_pair_wins(type, least, left + at, right + at) ? right : left;
        /* Field by field, so that no node's padding reaches another. */
        _Alignas(8) char pair[16] = {0};
        COPY(pair, winner + at, type_bytes(type));
        COPY(pair + bytes / 2, winner + at + bytes / 2, sizeof(int32_t));
        if (type_is_float(type))
            combine_function(type, PAPERS_MIN)(pair, pair, winner + at, 1);
        COPY(out + at, pair, bytes);
    }
}

#define LOCATING_OPERATORS(name)                                                                   \
    static void minloc_##name(void *out, const void *left, const void *right, size_t count)        \
    {                                                                                              \
        locate(PAPERS_##name, true, out, left, right, count);                                      \
    }                                                                                              \
    static void maxloc_##name(void *out, const void *left, const void *right, size_t count)        \
    {                                                                                              \
        locate(PAPERS_##name, false, out, left, right, count);                                     \
    }
EACH_TYPE(LOCATING_OPERATORS)

#define ORDERED_ENTRIES(name)                                                                      \
    [PAPERS_MIN] = min_##name, [PAPERS_MAX] = max_##name, [PAPERS_MINLOC] = minloc_##name,         \
    [PAPERS_MAXLOC] = maxloc_##name
#define INTEGER_ROW(name, bits)                                                                    \
    [PAPERS_##name] = {                                                                            \
        ORDERED_ENTRIES(name),       [PAPERS_SUM] = sum_##bits, [PAPERS_PROD] = prod_##bits,       \
        [PAPERS_AND] = and_##bits,   [PAPERS_OR] = or_##bits,   [PAPERS_XOR] = xor_##bits,         \
        [PAPERS_LAND] = land_##bits, [PAPERS_LOR] = lor_##bits, [PAPERS_LXOR] = lxor_##bits}
#define FLOAT_ROW(name)                                                                            \
    [PAPERS_##                                                                                     \
        name] = {ORDERED_ENTRIES(name), [PAPERS_SUM] = sum_##name, [PAPERS_PROD] = prod_##name}

combine_fn *const combine_table[TYPE_COUNT][OP_COUNT] = {
    INTEGER_ROW(I8, 8),   INTEGER_ROW(U8, 8),   INTEGER_ROW(I16, 16), INTEGER_ROW(U16, 16),
    INTEGER_ROW(I32, 32), INTEGER_ROW(U32, 32), INTEGER_ROW(I64, 64), INTEGER_ROW(U64, 64),
    FLOAT_ROW(F32),       FLOAT_ROW(F64)};

void combine_alone(papers_type_t type, papers_op_t op, void *out, const void *in, size_t count)
{
    if (type_is_float(type) && op < PAPERS_MINLOC) {
        (type == PAPERS_F32 ? alone_F32 : alone_F64)(out, in, in, count);
        return;
    }

    /* Each of these gives x for (x, x), in the form that the result of `op` takes. */
    papers_op_t idempotent = PAPERS_MIN;
    if (op >= PAPERS_MINLOC)
        idempotent = op;
    else if (op >= PAPERS_LAND)
        idempotent = PAPERS_LOR;
    combine_function(type, idempotent)(out, in, in, count);
}

/* As the low bytes of a word: every node, and the box, is little-endian. */
static uint64_t identity_bits(papers_type_t type, papers_op_t op)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "PAPERS needs a little-endian host");
    uint64_t sign = UINT64_C(1) << (8 * type_bytes(type) - 1);
    uint64_t infinity = type == PAPERS_F32 ? 0x7F800000 : UINT64_C(0x7FF0000000000000);
    uint64_t one = type == PAPERS_F32 ? 0x3F800000 : UINT64_C(0x3FF0000000000000);
    bool is_signed = type % 2 == 0;
    switch (op) {
    case PAPERS_PROD:
    case PAPERS_LAND:
        return type_is_float(type) ? one : 1;
    case PAPERS_AND:
        return UINT64_MAX;
    case PAPERS_MIN:
    case PAPERS_MINLOC:
        return type_is_float(type) ? infinity : is_signed ? sign - 1 : UINT64_MAX;
    case PAPERS_MAX:
    case PAPERS_MAXLOC:
        return type_is_float(type) ? sign | infinity : is_signed ? sign : 0;
    default:
        return 0;
    }
}

void combine_identity(papers_type_t type, papers_op_t op, void *out, size_t count)
{
    size_t bytes = element_bytes(type, op);
    uint64_t value = identity_bits(type, op);
    char element[16] = {0};
    COPY(element, &value, type_bytes(type));
    if (op >= PAPERS_MINLOC)
        COPY(element + bytes / 2, &(int32_t){INT32_MAX}, sizeof(int32_t));
    for (size_t i = 0; i < count; i++)
        COPY((char *)out + i * bytes, element, bytes);
}
