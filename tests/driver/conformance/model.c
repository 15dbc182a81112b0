#include "model.h"

#include <math.h>
#include <string.h>

/* A number is its bits, in the low bytes. Only MINLOC and MAXLOC use the index. */
struct element {
    uint64_t bits;
    int32_t index;
};

static size_t width(papers_type_t type)
{
    static const size_t widths[TYPES] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return widths[type];
}

static bool is_real(papers_type_t type)
{
    return type == PAPERS_F32 || type == PAPERS_F64;
}

static uint64_t all_ones(papers_type_t type)
{
    return UINT64_MAX >> (64 - 8 * width(type));
}

/* The bits of an integer type's least value. Xor with them puts its values in unsigned order. */
static uint64_t least(papers_type_t type)
{
    bool is_signed =
        type == PAPERS_I8 || type == PAPERS_I16 || type == PAPERS_I32 || type == PAPERS_I64;
    return is_signed ? all_ones(type) / 2 + 1 : 0;
}

union real {
    float f32;
    double f64;
    uint32_t bits32;
    uint64_t bits64;
};

static double to_real(papers_type_t type, uint64_t bits)
{
    return type == PAPERS_F32 ? (union real){.bits32 = (uint32_t)bits}.f32
                              : (union real){.bits64 = bits}.f64;
}

/* Rounding a double's sum or product of two floats gives what float arithmetic would. */
static uint64_t from_real(papers_type_t type, double value)
{
    if (isnan(value))
        return type == PAPERS_F32 ? 0x7FC00000 : UINT64_C(0x7FF8000000000000);
    return type == PAPERS_F32 ? (union real){.f32 = (float)value}.bits32
                              : (union real){.f64 = value}.bits64;
}

static bool is_nan(papers_type_t type, uint64_t bits)
{
    return is_real(type) && isnan(to_real(type, bits));
}

static int compare(papers_type_t type, uint64_t a, uint64_t b)
{
    if (is_nan(type, a) || is_nan(type, b))
        return is_nan(type, a) - is_nan(type, b);
    if (is_real(type))
        return (to_real(type, a) > to_real(type, b)) - (to_real(type, a) < to_real(type, b));
    return a == b ? 0 : (a ^ least(type)) < (b ^ least(type)) ? -1 : 1;
}

bool model_allows(papers_type_t type, papers_op_t op)
{
    return !is_real(type) || op <= PAPERS_MAX || op >= PAPERS_MINLOC;
}

static bool has_pairs(const struct step *step)
{
    return step->function >= REDUCE && step->op >= PAPERS_MINLOC;
}

size_t model_element_bytes(const struct step *step)
{
    if (!has_pairs(step))
        return width(step->type);
    return width(step->type) == 8 ? sizeof(PAPERS_LOC(int64_t)) : sizeof(PAPERS_LOC(int32_t));
}

size_t model_in_bytes(const struct step *step, int size)
{
    bool for_each = step->function == ALLTOALL || step->function == SCATTER;
    size_t vectors = for_each ? (size_t)size : step->function >= BCAST;
    return vectors * step->count * model_element_bytes(step);
}

size_t model_out_bytes(const struct step *step, int size)
{
    switch (step->function) {
    case ANY:
    case ALL:
    case COUNT:
    case FIRST:
        return sizeof(int);
    case WAITVEC:
    case VOTE:
    case MATCH:
        return PAPERS_MASK_WORDS((size_t)size) * sizeof(uint64_t);
    case ORDER:
        return step->count * sizeof(int);
    case GATHER:
        return (size_t)size * model_in_bytes(step, size);
    case SCATTER:
        return model_in_bytes(step, 1);
    default:
        return model_in_bytes(step, size);
    }
}

/* ---- What the members put in ---- */

int model_argument(const struct step *step, int member, int size)
{
    static const int truths[] = {1, -1, 2, 256, INT32_MIN};
    uint64_t own = mix(step->seed, 100 + (uint64_t)member);
    if (step->function == BCAST || step->function == SCATTER)
        return pick(step->seed, 1, size);
    if (step->function == PUTGET)
        return pick(own, 1, size);
    if (step->function == VOTE)
        return pick(own, 1, size + 1) - 1;

    bool special = member == pick(step->seed, 1, size);
    bool patterns[] = {false, true, special, !special, pick(own, 1, 2)};
    return patterns[pick(step->seed, 2, LENGTH(patterns))] ? truths[pick(own, 2, LENGTH(truths))]
                                                           : 0;
}

static uint64_t random_real(const struct step *step, uint64_t seed, int style)
{
    static const double specials[] = {0.0, -0.0, 0.0, -0.0, INFINITY, -INFINITY};
    static const double exact[] = {1, -1, 2, -2, 0.5, -0.5};
    papers_type_t type = step->type;
    bool rounds = step->function >= REDUCE && step->op <= PAPERS_PROD;
    if (style == 0 && (!rounds || suite.rank_order))
        return mix(seed, 1) & all_ones(type);
    if (style == 1 && pick(seed, 2, 12) == 0) /* a NaN of any sign and payload, quiet or not */
        return (mix(seed, 1) & all_ones(type)) | from_real(type, INFINITY) | 1;
    if (style == 1 && pick(seed, 3, 3) > 0)
        return from_real(type, specials[pick(seed, 4, LENGTH(specials))]);
    if (style == 2 && suite.rank_order)
        return from_real(type, pick(seed, 4, 2000) / 700.0 - 1);
    /* These give the same sums and products in any order of folding. */
    return from_real(type, exact[pick(seed, 4, LENGTH(exact))]);
}

static uint64_t random_integer(papers_type_t type, uint64_t seed, int style)
{
    uint64_t top = all_ones(type) / 2 + 1;
    uint64_t edges[] = {0, 1, top - 1, top, top + 1, all_ones(type)};
    if (style == 1)
        return edges[pick(seed, 1, LENGTH(edges))];
    if (style == 3)
        return (uint64_t)(pick(seed, 1, 4) - 1) & all_ones(type);
    return (mix(seed, 1) | (style == 2)) & all_ones(type); /* odd factors never multiply to 0 */
}

static struct element input(const struct step *step, int member, size_t position)
{
    uint64_t column = mix(step->seed, 10000 + position);
    uint64_t author = (uint64_t)member;
    if (step->function == MATCH) {
        /* Members fall in a few classes, whose vectors differ in at most one place. */
        size_t telling = mix(step->seed, 3) % step->count;
        author = position == telling ? mix(step->seed, 100 + author) % 3 : 0;
    }
    uint64_t seed = mix(column, 100 + author);
    int style = pick(column, 0, 4);
    return (struct element){
        .bits = is_real(step->type) ? random_real(step, seed, style)
                                    : random_integer(step->type, seed, style),
        .index = (pick(seed, 5, 2001) - 1000) * PAPERS_MAX_NODES + member,
    };
}

static void store(const struct step *step, unsigned char *vector, size_t position, struct element e)
{
    uint8_t bits8 = (uint8_t)e.bits;
    uint16_t bits16 = (uint16_t)e.bits;
    uint32_t bits32 = (uint32_t)e.bits;
    const void *by_width[] = {[1] = &bits8, [2] = &bits16, [4] = &bits32, [8] = &e.bits};
    size_t bytes = model_element_bytes(step);
    memcpy(vector + position * bytes, by_width[width(step->type)], width(step->type));
    if (has_pairs(step))
        memcpy(vector + position * bytes + bytes / 2, &e.index, sizeof e.index);
}

void model_input(const struct step *step, int member, int size, unsigned char *in)
{
    size_t count = model_in_bytes(step, size) / model_element_bytes(step);
    for (size_t i = 0; i < count; i++)
        store(step, in, i, input(step, member, i));
}

/* ---- What they get ---- */

static uint64_t apply_real(papers_type_t type, papers_op_t op, double a, double b)
{
    if (op == PAPERS_SUM || isnan(a) || isnan(b))
        return from_real(type, a + b);
    if (op == PAPERS_PROD)
        return from_real(type, a * b);
    bool a_is_less = a < b || (a == b && signbit(a));
    return from_real(type, a_is_less == (op == PAPERS_MIN) ? a : b);
}

static uint64_t apply_integer(papers_type_t type, papers_op_t op, uint64_t a, uint64_t b)
{
    bool a_is_less = compare(type, a, b) < 0;
    uint64_t results[] = {
        [PAPERS_SUM] = a + b,
        [PAPERS_PROD] = a * b,
        [PAPERS_MIN] = a_is_less ? a : b,
        [PAPERS_MAX] = a_is_less ? b : a,
        [PAPERS_AND] = a & b,
        [PAPERS_OR] = a | b,
        [PAPERS_XOR] = a ^ b,
        [PAPERS_LAND] = a && b,
        [PAPERS_LOR] = a || b,
        [PAPERS_LXOR] = !a != !b,
    };
    return results[op] & all_ones(type);
}

static struct element apply(const struct step *step, struct element a, struct element b)
{
    papers_type_t type = step->type;
    if (has_pairs(step)) {
        int a_leads = compare(type, a.bits, b.bits);
        if (step->op == PAPERS_MINLOC && !is_nan(type, a.bits) && !is_nan(type, b.bits))
            a_leads = -a_leads;
        return a_leads > 0 || (a_leads == 0 && a.index < b.index) ? a : b;
    }
    a.bits = is_real(type)
                 ? apply_real(type, step->op, to_real(type, a.bits), to_real(type, b.bits))
                 : apply_integer(type, step->op, a.bits, b.bits);
    return a;
}

static uint64_t identity(papers_type_t type, papers_op_t op)
{
    switch (op) {
    case PAPERS_PROD:
    case PAPERS_LAND:
        return is_real(type) ? from_real(type, 1) : 1;
    case PAPERS_AND:
        return all_ones(type);
    case PAPERS_MIN:
    case PAPERS_MINLOC:
        return is_real(type) ? from_real(type, INFINITY) : all_ones(type) ^ least(type);
    case PAPERS_MAX:
    case PAPERS_MAXLOC:
        return is_real(type) ? from_real(type, -INFINITY) : least(type);
    default:
        return 0;
    }
}

static struct element fold(const struct step *step, int members, size_t position)
{
    struct element total = {identity(step->type, step->op), INT32_MAX};
    if (members > 0 && is_real(step->type) && step->op == PAPERS_SUM)
        total.bits = from_real(step->type, -0.0); /* +0 would turn a lone -0 into +0 */
    for (int member = 0; member < members; member++)
        total = apply(step, total, input(step, member, position));
    if (is_nan(step->type, total.bits))
        total.bits = from_real(step->type, NAN);
    return total;
}

static int compare_members(const struct step *step, int a, int b, size_t position)
{
    return compare(step->type, input(step, a, position).bits, input(step, b, position).bits);
}

static int place(const struct step *step, int member, int size, size_t position)
{
    int before = 0;
    for (int other = 0; other < size; other++) {
        int order = compare_members(step, other, member, position);
        before += order < 0 || (order == 0 && other < member);
    }
    return before;
}

/* Whether `other` counts towards the member's flag or mask result. */
static bool counts(const struct step *step, int member, int other, int size)
{
    if (step->function == VOTE)
        return model_argument(step, other, size) == member;
    if (step->function != MATCH)
        return model_argument(step, other, size) != 0;
    for (size_t i = 0; i < step->count; i++)
        if (compare_members(step, member, other, i) != 0)
            return false;
    return true;
}

static void tally(const struct step *step, int member, int size, unsigned char *out)
{
    uint64_t mask[MASK_WORDS] = {0};
    int count = 0, first = size;
    for (int other = size - 1; other >= 0; other--) {
        if (counts(step, member, other, size)) {
            add_rank(mask, other);
            count++;
            first = other;
        }
    }
    int numbers[] = {[ANY] = count > 0, [ALL] = count == size, [COUNT] = count, [FIRST] = first};
    memcpy(out, step->function <= FIRST ? (void *)&numbers[step->function] : (void *)mask,
           model_out_bytes(step, size));
}

static struct element result(const struct step *step, int member, int size, size_t position)
{
    int sender = (int)(position / step->count);
    switch (step->function) {
    case GATHER:
        return input(step, sender, position % step->count);
    case ALLTOALL:
        return input(step, sender, (size_t)member * step->count + position % step->count);
    case SCATTER:
        return input(step, model_argument(step, member, size),
                     (size_t)member * step->count + position);
    case REDUCE:
        return fold(step, size, position);
    case SCAN:
        return fold(step, member + 1, position);
    case EXSCAN:
        return fold(step, member, position);
    default:
        return input(step, model_argument(step, member, size), position);
    }
}

void model_output(const struct step *step, int member, int size, unsigned char *out)
{
    if (step->function < BCAST || step->function == MATCH) {
        tally(step, member, size, out);
    } else if (step->function == ORDER) {
        for (size_t i = 0; i < step->count; i++)
            memcpy(out + i * sizeof(int), &(int){place(step, member, size, i)}, sizeof(int));
    } else {
        size_t count = model_out_bytes(step, size) / model_element_bytes(step);
        for (size_t i = 0; i < count; i++)
            store(step, out, i, result(step, member, size, i));
    }
}

/* A pair's padding is open, and so is whether its winning NaN keeps its payload. */
void model_normalise(const struct step *step, unsigned char *out)
{
    size_t bytes = model_element_bytes(step), used = width(step->type);
    for (size_t i = 0; has_pairs(step) && i < step->count; i++) {
        unsigned char *pair = out + i * bytes;
        struct element e;
        union real value = {0};
        memcpy(&value, pair, used);
        memcpy(&e.index, pair + bytes / 2, sizeof e.index);
        memset(pair + used, 0, bytes - used);
        memcpy(pair + bytes / 2, &e.index, sizeof e.index);
        if (is_nan(step->type, used == 4 ? value.bits32 : value.bits64)) {
            e.bits = from_real(step->type, NAN);
            store(step, out, i, e);
        }
    }
}
