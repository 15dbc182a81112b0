#include "mpi_model.h"

#include <complex.h>

static uint64_t scramble(unsigned seed)
{
    uint64_t bits = (seed + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return bits ^ bits >> 29;
}

/* Small whole numbers, so that no order of folding rounds. */
static int small(unsigned seed)
{
    return (int)(scramble(seed) % 4) - 4 * (int)(scramble(seed) >> 63) + !(scramble(seed) >> 63);
}

static uint64_t fold_bits(MPI_Op op, uint64_t a, uint64_t b, bool less)
{
    return op == MPI_SUM    ? a + b
           : op == MPI_PROD ? a * b
           : op == MPI_MIN  ? (less ? a : b)
           : op == MPI_MAX  ? (less ? b : a)
           : op == MPI_BAND ? a & b
           : op == MPI_BOR  ? a | b
           : op == MPI_BXOR ? a ^ b
           : op == MPI_LAND ? a && b
           : op == MPI_LOR  ? a || b
                            : !a != !b;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type name. */
#define SCALAR(name, T, value, folded)                                                             \
    typedef T name##_t;                                                                            \
    static void make_##name(void *element, unsigned seed)                                          \
    {                                                                                              \
        *(T *)element = (T)(value);                                                                \
    }                                                                                              \
    static void fold_##name(MPI_Op op, void *left, const void *right)                              \
    {                                                                                              \
        T a = *(T *)left, b = *(const T *)right;                                                   \
        *(T *)left = (T)(folded);                                                                  \
    }                                                                                              \
    static bool equal_##name(const void *left, const void *right)                                  \
    {                                                                                              \
        return *(const T *)left == *(const T *)right;                                              \
    }

#define INTEGER(name, T)                                                                           \
    SCALAR(name, T, scramble(seed) % 5 ? scramble(seed) : 0,                                       \
           fold_bits(op, (uint64_t)a, (uint64_t)b, a < b))
#define REAL(name, T)                                                                              \
    SCALAR(name, T, small(seed),                                                                   \
           op == MPI_SUM                ? a + b                                                    \
           : op == MPI_PROD             ? a * b                                                    \
           : (a < b) == (op == MPI_MIN) ? a                                                        \
                                        : b)

#define PAIR(name, T, Index)                                                                       \
    typedef struct {                                                                               \
        T value;                                                                                   \
        Index index;                                                                               \
    } name##_t;                                                                                    \
    static void make_##name(void *element, unsigned seed)                                          \
    {                                                                                              \
        ((name##_t *)element)->value = (T)small(seed);                                             \
        ((name##_t *)element)->index = (Index)(scramble(~seed) % 100);                             \
    }                                                                                              \
    static void fold_##name(MPI_Op op, void *left, const void *right)                              \
    {                                                                                              \
        name##_t *a = left;                                                                        \
        const name##_t *b = right;                                                                 \
        if (a->value == b->value ? b->index < a->index                                             \
                                 : (b->value < a->value) == (op == MPI_MINLOC)) {                  \
            a->value = b->value;                                                                   \
            a->index = b->index;                                                                   \
        }                                                                                          \
    }                                                                                              \
    static bool equal_##name(const void *left, const void *right)                                  \
    {                                                                                              \
        return memcmp(left, right, sizeof(name##_t)) ==                                            \
               0; /* the padding too: it must be left alone */                                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

INTEGER(i8, int8_t)
INTEGER(u8, uint8_t)
INTEGER(i16, short)
INTEGER(u16, unsigned short)
INTEGER(i32, int)
INTEGER(u32, unsigned)
INTEGER(i64, int64_t)
INTEGER(u64, uint64_t)
SCALAR(truth, bool, scramble(seed) % 2, fold_bits(op, a, b, false))
REAL(f32, float)
REAL(f64, double)
REAL(wide, long double)
SCALAR(c128, double complex, small(seed) + small(~seed) * I, op == MPI_SUM ? a + b : a * b)
PAIR(short_int, short, int)
PAIR(int_int, int, int)
PAIR(long_int, long, int)
PAIR(float_int, float, int)
PAIR(double_int, double, int)
PAIR(double_double, double, double)

static const MPI_Op integer_ops[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_BAND,   MPI_BOR,
                                     MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_OP_NULL};
static const MPI_Op real_ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_OP_NULL};
static const MPI_Op complex_ops[] = {MPI_SUM, MPI_PROD, MPI_OP_NULL};
static const MPI_Op byte_ops[] = {MPI_BAND, MPI_BOR, MPI_BXOR, MPI_OP_NULL};
static const MPI_Op truth_ops[] = {MPI_LAND, MPI_LOR, MPI_LXOR, MPI_OP_NULL};
static const MPI_Op pair_ops[] = {MPI_MINLOC, MPI_MAXLOC, MPI_OP_NULL};

#define MODEL(type, name, ops)                                                                     \
    {                                                                                              \
        type, sizeof(name##_t), ops, make_##name, fold_##name, equal_##name                        \
    }

const struct model models[] = {
    MODEL(MPI_INT8_T, i8, integer_ops),
    MODEL(MPI_UNSIGNED_CHAR, u8, integer_ops),
    MODEL(MPI_SHORT, i16, integer_ops),
    MODEL(MPI_UNSIGNED_SHORT, u16, integer_ops),
    MODEL(MPI_INT, i32, integer_ops),
    MODEL(MPI_UNSIGNED, u32, integer_ops),
    MODEL(MPI_LONG_LONG, i64, integer_ops),
    MODEL(MPI_UINT64_T, u64, integer_ops),
    MODEL(MPI_BYTE, u8, byte_ops),
    MODEL(MPI_C_BOOL, truth, truth_ops),
    MODEL(MPI_FLOAT, f32, real_ops),
    MODEL(MPI_DOUBLE, f64, real_ops),
    MODEL(MPI_LONG_DOUBLE, wide, real_ops),
    MODEL(MPI_C_DOUBLE_COMPLEX, c128, complex_ops),
    MODEL(MPI_SHORT_INT, short_int, pair_ops),
    MODEL(MPI_2INT, int_int, pair_ops),
    MODEL(MPI_LONG_INT, long_int, pair_ops),
    MODEL(MPI_FLOAT_INT, float_int, pair_ops),
    MODEL(MPI_DOUBLE_INT, double_int, pair_ops),
    MODEL(MPI_2DOUBLE_PRECISION, double_double, pair_ops),
};
const int model_count = LENGTH(models);
