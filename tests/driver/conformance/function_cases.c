/* The queries, barriers and aggregate functions, on the whole job. */
#include "checked_call.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void case_queries(void)
{
    const char *box = getenv("PAPERS_BOX");
    REQUIRE(strcmp(papers_box(suite.job), box ? box : "shm") == 0);
    REQUIRE(strcmp(papers_version(), PAPERS_VERSION) == 0);
    EQUAL(papers_is_emulated(suite.job), strncmp(papers_box(suite.job), "emu", 3) == 0);

    double before = papers_time(suite.job);
    int *ranks = allocate((size_t)suite.size * sizeof *ranks);
    OK(papers_gather_one(suite.job, &suite.rank, ranks));
    for (int rank = 0; rank < suite.size; rank++) {
        EQUAL(ranks[rank], rank);
        EQUAL(papers_job_rank(suite.job, rank), rank);
        OK(papers_node_status(suite.job, rank));
    }
    free(ranks);
    REQUIRE(papers_time(suite.job) >= before);

    for (int code = PAPERS_ESYS - 1; code <= PAPERS_PENDING + 1; code++)
        REQUIRE(strlen(papers_strerror(code)) > 0);
}

static void any_barrier(uint64_t seed)
{
    if (pick(own_seed(seed), 0, 4) == 0)
        OK(papers_barrier_timeout(suite.job, 3600));
    else
        call_check(suite.job, (struct step){.function = BARRIER, .seed = seed});
}

/* Arrivals are counted in a cell, so an early release shows as a count that is too low. */
void case_barriers(void)
{
    papers_cells_t *arrivals;
    OK(papers_cells_alloc(suite.job, 1, &arrivals));
    for (int round = 1; round <= 32 * suite.scale; round++) {
        uint64_t seed = mix(suite.seed, (uint64_t)round);
        int64_t seen;
        dawdle(seed);
        OK(papers_fetch_add(arrivals, 0, 1, NULL));
        if (round % 2)
            any_barrier(seed);
        else
            call_check(suite.job, random_step(seed));
        OK(papers_load(arrivals, 0, &seen));
        REQUIRE(seen >= (int64_t)round * suite.size && seen < (int64_t)(round + 1) * suite.size);
    }
    OK(papers_cells_free(arrivals));

    /* Enough in a row for an 8-bit counter to wrap. */
    for (int round = 0; round < 260 * suite.scale; round++)
        OK(papers_barrier(suite.job));
    require_usable(suite.job);
}

static void check_unless_thinned(struct step step)
{
    if (pick(step.seed, 32, suite.thin) == 0)
        call_check(suite.job, step);
}

static void check_variants(enum function function, uint64_t seed)
{
    for (int type = 0; type < TYPES; type++) {
        for (int op = 0; op < (function >= REDUCE ? OPERATORS : 2); op++) {
            struct step step = {function, (papers_type_t)type, (papers_op_t)op, 1,
                                mix(seed, type * OPERATORS + op)};
            if (pick(step.seed, 30, 3) > 0)
                step.count = 2 + (size_t)pick(step.seed, 31, 5);
            if (model_allows(step.type, step.op))
                check_unless_thinned(step);
        }
    }
}

void case_functions(void)
{
    for (int round = 0; round < (suite.scale + 3) / 4; round++)
        for (int function = ANY; function < FUNCTIONS; function++)
            check_variants((enum function)function, mix(suite.seed, round * FUNCTIONS + function));
}

/* Boxes cut vectors near powers of two, less a header, so lengths cluster there. */
void case_lengths(void)
{
    for (int function = BCAST; function < FUNCTIONS; function++) {
        uint64_t seed = mix(suite.seed, (uint64_t)function);
        for (size_t bytes = 0; bytes <= longest_vector(); bytes = bytes ? 2 * bytes : 16) {
            int tries = bytes <= 1024 ? (suite.scale + 1) / 2 : 1;
            while (tries-- > 0) {
                struct step step = random_step(seed = mix(seed, 0));
                step.function = (enum function)function;
                size_t near = bytes ? bytes + 8 - (size_t)pick(seed, 30, 25) : 0;
                check_unless_thinned(with_length(step, near));
            }
        }
    }
}

void case_scalars(void)
{
    int rank = suite.rank, size = suite.size, place;
    uint64_t mask[MASK_WORDS] = {0}, same_parity[MASK_WORDS] = {0};

    double half = rank + 0.5;
    OK(papers_bcast_one(suite.job, &half, size - 1));
    REQUIRE(half == size - 0.5);
    /* In place, at the start of the root's vectors and at its own place among them. */
    for (int own = 0; own<size; own += size> 1 ? size - 1 : 1) {
        int64_t *squares = allocate((size_t)size * sizeof *squares);
        for (int member = 0; member < size; member++)
            squares[member] = rank == size - 1 ? member * member : -1;
        OK(papers_scatter_one(suite.job, squares, &squares[own], size - 1));
        EQUAL(squares[own], rank * rank);
        free(squares);
    }
    short neighbour = (short)-rank;
    OK(papers_putget_one(suite.job, &neighbour, (rank + 1) % size));
    EQUAL(neighbour, -((rank + 1) % size));
    long long lowest = -rank;
    OK(papers_reduce_one(suite.job, &lowest, PAPERS_MIN));
    EQUAL(lowest, 1 - size);
    unsigned highest = rank == 0 ? UINT32_MAX : 1;
    OK(papers_reduce_one(suite.job, &highest, PAPERS_MAX));
    EQUAL(highest, UINT32_MAX);
    float up_to = 1;
    OK(papers_scan_one(suite.job, &up_to, PAPERS_SUM));
    REQUIRE(up_to == (float)(rank + 1));
    unsigned long below = 2;
    OK(papers_exscan_one(suite.job, &below, PAPERS_SUM));
    EQUAL(below, 2 * rank);
    long falling = -rank;
    OK(papers_order_one(suite.job, &falling, &place));
    EQUAL(place, size - 1 - rank);
    signed char parity = (signed char)(rank % 2);
    OK(papers_match_one(suite.job, &parity, mask));
    for (int other = rank % 2; other < size; other += 2)
        add_rank(same_parity, other);
    REQUIRE(memcmp(mask, same_parity, sizeof mask) == 0);
}

/* The last node puts `odd` and the others `usual`; gives the bits of the result. */
static uint64_t reduce_doubles(double usual, double odd, papers_op_t op)
{
    uint64_t bits;
    OK(papers_reduce(suite.job, suite.rank == suite.size - 1 ? &odd : &usual, &bits, 1, PAPERS_F64,
                     op));
    return bits;
}

/* Answers written out, so that they do not rest on the model. */
void case_extremes(void)
{
    const uint64_t quiet_nan = UINT64_C(0x7FF8000000000000), minus_zero = UINT64_C(1) << 63;
    const uint64_t infinity = UINT64_C(0x7FF0000000000000);
    bool is_last = suite.rank == suite.size - 1;

    for (int op = PAPERS_SUM; op <= PAPERS_MAX; op++)
        EQUAL(reduce_doubles(1, -NAN, (papers_op_t)op), quiet_nan);
    EQUAL(reduce_doubles(0.0, -0.0, PAPERS_MIN), minus_zero);
    EQUAL(reduce_doubles(-0.0, 0.0, PAPERS_MAX), 0);
    EQUAL(reduce_doubles(-0.0, -0.0, PAPERS_SUM), minus_zero);
    EQUAL(reduce_doubles(DBL_TRUE_MIN, DBL_TRUE_MIN, PAPERS_SUM), suite.size);
    if (suite.size > 1) {
        EQUAL(reduce_doubles(DBL_MAX, DBL_MAX, PAPERS_SUM), infinity);
        EQUAL(reduce_doubles(INFINITY, -INFINITY, PAPERS_SUM), quiet_nan);
        EQUAL(reduce_doubles(INFINITY, 0, PAPERS_PROD), quiet_nan);
        int64_t sum = is_last ? INT64_MAX : suite.rank == 0;
        OK(papers_reduce_one(suite.job, &sum, PAPERS_SUM));
        EQUAL(sum, INT64_MIN);
        int8_t product = (int8_t)(is_last ? INT8_MIN : -1);
        OK(papers_reduce_one(suite.job, &product, PAPERS_PROD));
        EQUAL(product, INT8_MIN);
    }
    /* One after another, since a box answers a repeated call by a shorter way. */
    const float terms[] = {FLT_TRUE_MIN, 1.5F, FLT_TRUE_MIN, -0.0F, FLT_MAX, -INFINITY, -3};
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++) {
        float sum = terms[i];
        OK(papers_reduce_one(suite.job, &sum, PAPERS_SUM));
        REQUIRE(sum == terms[i] * (float)suite.size && !signbit(sum) == !signbit(terms[i]));
    }

    PAPERS_LOC(double) best[] = {{is_last ? NAN : -INFINITY, suite.rank}, {7, -suite.rank}};
    OK(papers_reduce(suite.job, best, best, 2, PAPERS_F64, PAPERS_MINLOC));
    REQUIRE(isnan(best[0].value) && best[0].index == suite.size - 1);
    REQUIRE(best[1].value == 7 && best[1].index == 1 - suite.size);

    PAPERS_LOC(int16_t) below = {5, suite.rank};
    OK(papers_exscan(suite.job, &below, &below, 1, PAPERS_I16, PAPERS_MAXLOC));
    EQUAL(below.value, suite.rank == 0 ? INT16_MIN : 5);
    EQUAL(below.index, suite.rank == 0 ? INT32_MAX : 0);

    int places[2];
    float keys[] = {suite.rank % 2 ? -0.0F : 0.0F, suite.rank == 0 ? -NAN : INFINITY};
    OK(papers_order(suite.job, keys, places, 2, PAPERS_F32));
    EQUAL(places[0], suite.rank);
    EQUAL(places[1], (suite.rank + suite.size - 1) % suite.size);
}

static double term(int rank, int position)
{
    return (1 + pick(mix(suite.seed, (uint64_t)rank), (uint64_t)position, 1000000)) / 7e5;
}

/* Sums that round, so that their bits tell the order of the fold, which delays must not change. */
static uint64_t digest_of_sums(uint64_t delay_seed)
{
    enum { TERMS = 12 };
    double sums[TERMS], prefixes[TERMS];
    float singles[TERMS];
    for (int i = 0; i < TERMS; i++)
        singles[i] = (float)(sums[i] = prefixes[i] = term(suite.rank, i));
    dawdle(delay_seed);
    OK(papers_reduce(suite.job, sums, sums, TERMS, PAPERS_F64, PAPERS_SUM));
    OK(papers_reduce(suite.job, singles, singles, TERMS, PAPERS_F32, PAPERS_SUM));
    OK(papers_scan(suite.job, prefixes, prefixes, TERMS, PAPERS_F64, PAPERS_SUM));

    uint64_t shared = 0, own = (uint64_t)suite.rank;
    for (int i = 0; i < TERMS; i++) {
        double total = 0, slack = suite.rank_order ? 0 : suite.size * DBL_EPSILON;
        for (int rank = 0; rank < suite.size; rank++) {
            total += term(rank, i);
            REQUIRE(rank != suite.rank || fabs(prefixes[i] - total) <= slack * total);
        }
        REQUIRE(fabs(sums[i] - total) <= slack * total);
        REQUIRE(fabs(singles[i] - total) <= (float)suite.size * FLT_EPSILON * total);
        uint64_t bits[3];
        memcpy(bits, (double[]){sums[i], singles[i], prefixes[i]}, sizeof bits);
        shared = mix(mix(shared, bits[0]), bits[1]);
        own = mix(own, bits[2]);
    }
    require_agreement(suite.job, shared);
    OK(papers_reduce_one(suite.job, &own, PAPERS_XOR));
    return mix(shared, own);
}

void case_float_bits(void)
{
    uint64_t digest = digest_of_sums(0);
    for (int round = 1; round <= 2 * suite.scale; round++)
        EQUAL(digest_of_sums((uint64_t)round), digest);
    if (suite.rank == 0)
        printf("digest %016" PRIx64 "\n", digest);
}
