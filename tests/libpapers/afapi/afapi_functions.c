/* A translation unit of its own, so that it works only if the header keeps no state. */
#include "afapi_node.h"

#define EACH_NODE(node, mask)                                                                      \
    for (int(node) = 0; (node) < NPROC; (node)++)                                                  \
        if ((mask) >> (node)&1)

static const uint64_t ODD_NODES = UINT64_C(0xAAAAAAAAAAAAAAAA);

/* Values with ties and both signs, whose float sums and products are exact. */
static int value_of(int node)
{
    static const int values[] = {2, -1, 1, 2, -2};
    return values[node % 5];
}

static int last_of(uint64_t mask)
{
    return 63 - __builtin_clzll(mask);
}

static void check_flags(uint64_t mask)
{
    uint64_t odd = mask & ODD_NODES;
    int odd_count = __builtin_popcountll(odd), last = last_of(mask);
    p_wait();
    REQUIRE(p_any(IPROC % 2 * 8) == (odd != 0));
    REQUIRE(p_all(IPROC % 2) == (odd == mask));
    REQUIRE(p_waitvec(IPROC % 2) == odd);
    REQUIRE(p_count(IPROC % 2) == odd_count);
    REQUIRE(p_first(IPROC == last) == last);
    REQUIRE(p_first(1) == __builtin_ctzll(mask));
    REQUIRE(p_first(0) == NPROC);
    REQUIRE(p_quantify(0) == 0);
    REQUIRE(p_quantify(IPROC == last) == 1);
    REQUIRE(p_quantify(1) == (mask & (mask - 1) ? 2 : 1));
    REQUIRE(p_vote(IPROC % 2 ? last : NPROC) == (IPROC == last ? odd : 0));
    REQUIRE(p_voteCount(IPROC % 2 ? last : -1) == (IPROC == last ? odd_count : 0));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): D and Bits are type names. */

/* `fold` combines a and b, which are unions of a datum and its bits. */
#define CHECK_OPERATOR(name, field, fold)                                                          \
    do {                                                                                           \
        datum a = {0}, b, prefix = {0}, got;                                                       \
        EACH_NODE(node, mask)                                                                      \
        {                                                                                          \
            b.value = data[node];                                                                  \
            a.field = node == __builtin_ctzll(mask) ? b.field : (__typeof__(a.field))(fold);       \
            prefix = node == IPROC ? a : prefix;                                                   \
        }                                                                                          \
        got.value = p_reduce##name(data[IPROC]);                                                   \
        REQUIRE(got.bits == a.bits);                                                               \
        got.value = p_scan##name(data[IPROC]);                                                     \
        REQUIRE(got.bits == prefix.bits);                                                          \
    } while (0)

#define DEFINE_CHECK(T, D, Bits)                                                                   \
    static void check_##T(uint64_t mask)                                                           \
    {                                                                                              \
        typedef union {                                                                            \
            D value;                                                                               \
            Bits bits;                                                                             \
        } datum;                                                                                   \
        D data[64], all[64];                                                                       \
        for (int(node) = 0; node < 64; node++) {                                                   \
            data[node] = (D)value_of(node);                                                        \
            all[node] = 99;                                                                        \
        }                                                                                          \
        D own = data[IPROC];                                                                       \
        int last = last_of(mask), place = 0;                                                       \
        uint64_t same = 0;                                                                         \
        EACH_NODE(node, mask)                                                                      \
        {                                                                                          \
            place += data[node] < own || (data[node] == own && node < IPROC);                      \
            same |= (uint64_t)(data[node] == own) << node;                                         \
        }                                                                                          \
        REQUIRE((IPROC == last ? p_bcastPut##T((D)-3) : p_bcastGet##T()) == (D)-3);                \
        REQUIRE(p_putget##T(own, IPROC % 2 ? last : IPROC) == (IPROC % 2 ? data[last] : own));     \
        p_gather##T(all, own);                                                                     \
        for (int(node) = 0; node < 64; node++)                                                     \
            REQUIRE(all[node] == (mask >> node & 1 ? data[node] : 99));                            \
        REQUIRE(p_rank##T(own) == place);                                                          \
        REQUIRE(p_match##T(own) == same);                                                          \
        REQUIRE(p_matchCount##T(own) == __builtin_popcountll(same));                               \
        CHECK_OPERATOR(Add##T, value, a.value + b.value);                                          \
        CHECK_OPERATOR(Mul##T, value,                                                              \
                       IS_FLOAT(D) ? a.value *b.value : (D)(1ULL * a.bits * b.bits));              \
        CHECK_OPERATOR(Min##T, value, a.value < b.value ? a.value : b.value);                      \
        CHECK_OPERATOR(Max##T, value, a.value > b.value ? a.value : b.value);                      \
        CHECK_OPERATOR(And##T, bits, a.bits &b.bits);                                              \
        CHECK_OPERATOR(Or##T, bits, a.bits | b.bits);                                              \
    }

#define IS_FLOAT(D) ((D)0.5 != 0)

#define EACH_TYPE(X)                                                                               \
    X(8, int8_t, uint8_t)                                                                          \
    X(8u, uint8_t, uint8_t)                                                                        \
    X(16, int16_t, uint16_t)                                                                       \
    X(16u, uint16_t, uint16_t)                                                                     \
    X(32, int32_t, uint32_t)                                                                       \
    X(32u, uint32_t, uint32_t)                                                                     \
    X(64, int64_t, uint64_t)                                                                       \
    X(64u, uint64_t, uint64_t)                                                                     \
    X(32f, float, uint32_t)                                                                        \
    X(64f, double, uint64_t)

/* NOLINTEND(bugprone-macro-parentheses) */

EACH_TYPE(DEFINE_CHECK)

void check_functions(uint64_t mask)
{
    check_flags(mask);
#define RUN_CHECK(T, D, Bits) check_##T(mask);
    EACH_TYPE(RUN_CHECK)
}
