#include "datatype.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define BIT(op) (1U << (op))

enum {
    SUM_PROD = BIT(PAPERS_SUM) | BIT(PAPERS_PROD),
    ARITHMETIC = SUM_PROD | BIT(PAPERS_MIN) | BIT(PAPERS_MAX),
    BITWISE = BIT(PAPERS_AND) | BIT(PAPERS_OR) | BIT(PAPERS_XOR),
    LOGICAL = BIT(PAPERS_LAND) | BIT(PAPERS_LOR) | BIT(PAPERS_LXOR),
    LOCATING = BIT(PAPERS_MINLOC) | BIT(PAPERS_MAXLOC),
    C_INTEGER = ARITHMETIC | BITWISE | LOGICAL,
};

/* What the box would take the number in an element for. */
typedef enum { SIGNED, UNSIGNED, FLOATING, OPAQUE } number_kind;

struct basic basics[SLOTS];

static struct basic measure(MPI_Datatype type, unsigned legal_ops)
{
    struct basic basic = {.handle = type, .legal_ops = legal_ops, .lanes = 1};
    MPI_Aint lower, extent, span;
    PMPI_Type_size(type, &basic.size);
    PMPI_Type_get_extent(type, &lower, &extent);
    PMPI_Type_get_true_extent(type, &lower, &span);
    basic.extent = (int)extent;
    basic.span = (int)span;
    return basic;
}

static bool choose_type(number_kind kind, int bytes, papers_type_t *type)
{
    static const papers_type_t integers[][2] = {[1] = {PAPERS_I8, PAPERS_U8},
                                                [2] = {PAPERS_I16, PAPERS_U16},
                                                [4] = {PAPERS_I32, PAPERS_U32},
                                                [8] = {PAPERS_I64, PAPERS_U64}};
    if (kind == OPAQUE || bytes > 8 || (bytes & (bytes - 1)) || bytes < (kind == FLOATING ? 4 : 1))
        return false;
    *type = kind != FLOATING ? integers[bytes][kind] : bytes == 4 ? PAPERS_F32 : PAPERS_F64;
    return true;
}

static void add(MPI_Datatype type, number_kind kind, unsigned legal_ops)
{
    if (type == MPI_DATATYPE_NULL)
        return;
    struct basic basic = measure(type, legal_ops);
    int number_bytes = basic.size;
    unsigned native_ops = legal_ops;
    if (legal_ops == SUM_PROD) { /* a complex sum is two real ones */
        basic.lanes = 2;
        number_bytes /= 2;
        native_ops = BIT(PAPERS_SUM);
    } else if (legal_ops == LOCATING) {
        number_bytes -= (int)sizeof(int32_t);
        if (basic.extent != (number_bytes == 8 ? 16 : 8))
            kind = OPAQUE;
    }
    if (choose_type(kind, number_bytes, &basic.type)) {
        basic.native_ops = native_ops;
        basic.integer = kind != FLOATING && legal_ops != LOCATING;
        basic.is_signed = kind == SIGNED;
    }
    *basic_slot(type) = basic;
}

#define ADD(kind, legal_ops, ...)                                                                  \
    add_each((MPI_Datatype[]){__VA_ARGS__},                                                        \
             sizeof((MPI_Datatype[]){__VA_ARGS__}) / sizeof(MPI_Datatype), kind, legal_ops)

static void add_each(const MPI_Datatype *types, size_t count, number_kind kind, unsigned legal_ops)
{
    for (size_t i = 0; i < count; i++)
        add(types[i], kind, legal_ops);
}

void datatypes_start(void)
{
    ADD(SIGNED, C_INTEGER, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T,
        MPI_INT16_T, MPI_INT32_T, MPI_INT64_T);
    ADD(UNSIGNED, C_INTEGER, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG,
        MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T,
        MPI_UINT64_T);
    ADD(CHAR_MIN < 0 ? SIGNED : UNSIGNED, C_INTEGER, MPI_CHAR);
    ADD(SIGNED, ARITHMETIC | BITWISE, MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT);
    ADD(FLOATING, ARITHMETIC, MPI_DOUBLE, MPI_FLOAT, MPI_LONG_DOUBLE, MPI_REAL,
        MPI_DOUBLE_PRECISION);
    ADD(FLOATING, SUM_PROD, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
        MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX);
    ADD(UNSIGNED, LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL);
    ADD(OPAQUE, LOGICAL, MPI_LOGICAL); /* the value of .TRUE. is the compiler's choice */
    ADD(UNSIGNED, BITWISE, MPI_BYTE);
    ADD(SIGNED, LOCATING, MPI_2INT, MPI_SHORT_INT, MPI_LONG_INT, MPI_2INTEGER);
    ADD(FLOATING, LOCATING, MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT);
    ADD(OPAQUE, LOCATING, MPI_2REAL, MPI_2DOUBLE_PRECISION);
    ADD(OPAQUE, 0, MPI_WCHAR, MPI_CHARACTER, MPI_PACKED);
#if defined(MPI_INTEGER1) && defined(MPI_INTEGER2) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
    ADD(SIGNED, ARITHMETIC | BITWISE, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8);
#endif
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_COMPLEX8) && defined(MPI_COMPLEX16)
    ADD(FLOATING, ARITHMETIC, MPI_REAL4, MPI_REAL8);
    ADD(FLOATING, SUM_PROD, MPI_COMPLEX8, MPI_COMPLEX16);
#endif
}

/* How many integers, addresses, counts and datatypes made `type`. No datatypes: it is predefined.
 */
struct recipe {
    MPI_Count integers, addresses, counts, types;
};

static struct recipe recipe_of(MPI_Datatype type)
{
    struct recipe recipe = {0};
    int combiner;
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(type, &recipe.integers, &recipe.addresses, &recipe.counts,
                             &recipe.types, &combiner);
#else
    int integers, addresses, types;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    recipe = (struct recipe){integers, addresses, 0, types};
#endif
    return recipe;
}

static void basic_of_parts(MPI_Datatype type, struct recipe recipe, struct basic *basic)
{
    int *integers = calloc((size_t)recipe.integers + 1, sizeof *integers);
    MPI_Aint *addresses = calloc((size_t)recipe.addresses + 1, sizeof *addresses);
    MPI_Count *counts = calloc((size_t)recipe.counts + 1, sizeof *counts);
    MPI_Datatype *parts = calloc((size_t)recipe.types, sizeof(MPI_Datatype));
    if (integers && addresses && counts && parts) {
#if MPI_VERSION >= 4
        PMPI_Type_get_contents_c(type, recipe.integers, recipe.addresses, recipe.counts,
                                 recipe.types, integers, addresses, counts, parts);
#else
        PMPI_Type_get_contents(type, (int)recipe.integers, (int)recipe.addresses, (int)recipe.types,
                               integers, addresses, parts);
#endif
        for (MPI_Count i = 0; i < recipe.types; i++) {
            if (basic->size == 0)
                basic_of(parts[i], basic);
            if (recipe_of(parts[i]).types > 0)
                PMPI_Type_free(&parts[i]);
        }
    }
    free(integers);
    free(addresses);
    free(counts);
    free(parts);
}

void basic_of(MPI_Datatype type, struct basic *basic)
{
    const struct basic *known = basic_find(type);
    if (known) {
        *basic = *known;
        return;
    }
    struct recipe recipe = recipe_of(type);
    *basic = (struct basic){0};
    if (recipe.types > 0)
        basic_of_parts(type, recipe, basic);
    else
        *basic = measure(type, ~0U); /* MPI will judge the operator */
}

/* Only the pairs of MINLOC have padding, and each ends in an int. */
static void move_element(const struct basic *basic, char *to, int to_span, const char *from,
                         int from_span)
{
    size_t index_bytes = basic->size == basic->span ? 0 : sizeof(int);
    memcpy(to, from, (size_t)basic->size - index_bytes);
    memcpy(to + to_span - index_bytes, from + from_span - index_bytes, index_bytes);
}

void basic_copy(const struct basic *basic, void *to, const void *from, size_t count)
{
    size_t bytes = count * (size_t)basic->extent;
    if (basic->size == basic->extent) {
        copy_bytes(to, from, bytes);
        return;
    }
    for (size_t at = 0; at < bytes; at += (size_t)basic->extent)
        move_element(basic, (char *)to + at, basic->span, (const char *)from + at, basic->span);
}

void basic_unpack(const struct basic *basic, void *element, const void *packed)
{
    move_element(basic, element, basic->span, packed, basic->size);
}

void basic_pack(const struct basic *basic, void *packed, const void *element)
{
    move_element(basic, packed, basic->size, element, basic->span);
}
