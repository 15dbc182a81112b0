/* Calls that differ between nodes, and bad arguments. */
#include "checked_call.h"

#include <math.h>

static void require_mismatch(papers_t *group, int result, int odd_one)
{
    EXPECT(PAPERS_EMISMATCH, result);
    REQUIRE(papers_error_ranks(NULL, 0) > 0);
    if (suite.rank == odd_one)
        REQUIRE(!is_blamed(odd_one));
    else
        require_only_blamed(odd_one);
    require_usable(group);
}

void case_mismatches(void)
{
    const size_t many = longest_vector() / 16;
    const struct step pairs[][2] = {
        {{.function = BARRIER}, {.function = ANY}},
        {{REDUCE, PAPERS_I64, PAPERS_SUM, 1, 0}, {.function = BARRIER}},
        {{.function = BARRIER}, {GATHER, PAPERS_U8, PAPERS_SUM, 0, 0}},
        {{.function = ANY}, {.function = ALL}},
        {{SCAN, PAPERS_I32, PAPERS_SUM, 1, 0}, {EXSCAN, PAPERS_I32, PAPERS_SUM, 1, 0}},
        {{REDUCE, PAPERS_I32, PAPERS_MIN, 1, 0}, {REDUCE, PAPERS_I32, PAPERS_MAX, 1, 0}},
        {{REDUCE, PAPERS_I32, PAPERS_MIN, 1, 0}, {REDUCE, PAPERS_U32, PAPERS_MIN, 1, 0}},
        {{PUTGET, PAPERS_U16, PAPERS_SUM, 2, 0}, {PUTGET, PAPERS_U32, PAPERS_SUM, 1, 0}},
        {{ALLTOALL, PAPERS_U8, PAPERS_SUM, 1, 0}, {ALLTOALL, PAPERS_U8, PAPERS_SUM, 0, 0}},
        {{GATHER, PAPERS_U8, PAPERS_SUM, 2, 0}, {GATHER, PAPERS_U8, PAPERS_SUM, 3, 0}},
        {{MATCH, PAPERS_U8, PAPERS_SUM, 1, 0}, {MATCH, PAPERS_U8, PAPERS_SUM, 257, 0}},
        {{BCAST, PAPERS_F64, PAPERS_SUM, many, 0}, {BCAST, PAPERS_F64, PAPERS_SUM, 1, 0}},
        {{SCAN, PAPERS_U64, PAPERS_XOR, many, 0}, {SCAN, PAPERS_U64, PAPERS_XOR, many + 1, 0}},
    };
    papers_t *copy = copy_of_job();
    for (int i = 0; i < 2 * LENGTH(pairs); i++) {
        uint64_t seed = mix(suite.seed, (uint64_t)i);
        papers_t *group = i % 2 ? copy : suite.job;
        int odd_one = pick(seed, 50, suite.size);
        struct step step = pairs[i / 2][suite.rank == odd_one];
        step.seed = seed;
        dawdle(seed);
        require_mismatch(group, call_result(group, step), odd_one);
    }
    int datum = 0;
    require_mismatch(copy, papers_bcast_one(copy, &datum, suite.rank == 1), 1);
    papers_close(copy);
}

#define REFUSED(call) EXPECT(PAPERS_EINVAL, call)

static void misuse_handles(papers_t *job)
{
    papers_t *part;
    uint64_t nobody[MASK_WORDS] = {0};
    REFUSED(papers_open(NULL, NULL));
    REFUSED(papers_rank(NULL));
    REFUSED(papers_size(NULL));
    REFUSED(papers_barrier(NULL));
    REFUSED(papers_job_rank(job, suite.size));
    REFUSED(papers_job_rank(job, -1));
    REFUSED(papers_node_status(job, suite.size));
    REFUSED(papers_set_timeout(job, NAN));
    REFUSED(papers_barrier_timeout(job, NAN));
    REFUSED(papers_barrier_post(job, NULL));
    REFUSED(papers_test(NULL));
    REFUSED(papers_wait(NULL));
    REFUSED(papers_wait_any(NULL, 1, &(int){0}));
    REFUSED(papers_wait_any(NULL, 0, NULL));
    REFUSED(papers_wait_until(job, NULL, NULL));
    REFUSED(papers_split(job, -2, 0, &part));
    REFUSED(papers_split(job, 0, 0, NULL));
    REFUSED(papers_subset(job, NULL, &part));
    REFUSED(papers_subset(job, nobody, &part));
    papers_close(NULL);
}

static void misuse_functions(papers_t *job)
{
    int64_t in[2] = {0}, out[2];
    uint64_t mask[MASK_WORDS];
    papers_request_t *request;
    REFUSED(papers_any(job, 1, NULL));
    REFUSED(papers_waitvec(job, 1, NULL));
    REFUSED(papers_vote(job, suite.size, mask));
    REFUSED(papers_vote(job, -2, mask));
    REFUSED(papers_bcast(job, in, 1, PAPERS_I64, suite.size));
    REFUSED(papers_bcast(job, in, 1, PAPERS_I64, -1));
    REFUSED(papers_bcast(job, NULL, 1, PAPERS_I64, 0));
    REFUSED(papers_scatter(job, in, out, 1, PAPERS_I64, suite.size));
    REFUSED(papers_scatter(job, NULL, out, 1, PAPERS_I64, suite.rank));
    REFUSED(papers_putget(job, in, out, 1, PAPERS_I64, suite.size));
    REFUSED(papers_gather(job, in, NULL, 1, PAPERS_I64));
    REFUSED(papers_gather(job, in, out, SIZE_MAX / 2, PAPERS_I64));
    REFUSED(papers_alltoall(job, NULL, out, 1, PAPERS_U8));
    REFUSED(papers_reduce(job, in, out, 1, (papers_type_t)TYPES, PAPERS_SUM));
    REFUSED(papers_reduce(job, in, out, 1, PAPERS_I64, (papers_op_t)OPERATORS));
    REFUSED(papers_reduce_post(job, in, NULL, 1, PAPERS_I64, PAPERS_SUM, &request));
    REFUSED(papers_order(job, in, NULL, 1, PAPERS_I64));
    REFUSED(papers_match(job, in, NULL, 1, PAPERS_I64));
    for (int op = PAPERS_AND; op <= PAPERS_LXOR; op++)
        REFUSED(papers_scan(job, in, out, 1, PAPERS_F64, (papers_op_t)op));
}

static void misuse_cells_and_signals(papers_t *job, papers_cells_t *two_cells)
{
    int64_t value;
    REFUSED(papers_cells_alloc(job, 1, NULL));
    REFUSED(papers_fetch_add(NULL, 0, 1, &value));
    REFUSED(papers_fetch_add(two_cells, 2, 1, &value));
    REFUSED(papers_store(two_cells, SIZE_MAX, 1));
    REFUSED(papers_fetch_op(two_cells, 0, (papers_fetch_t)(PAPERS_FETCH_SWAP + 1), 1, &value));
    REFUSED(papers_fetch_add_post(two_cells, 0, 1, &value, NULL));
    OK(papers_load(two_cells, 0, &value));
    EQUAL(value, 0);
    OK(papers_cells_free(NULL));
    REFUSED(papers_signal(NULL, 1, 1));
    REFUSED(papers_signal_wait(job, NULL));
    REFUSED(papers_signal_handle(job, 2, 1, NULL, NULL));
}

/* Only one node errs. Had any of its calls taken part, the sum at the end would mismatch. */
void case_bad_arguments(void)
{
    papers_cells_t *cells;
    OK(papers_cells_alloc(suite.job, 2, &cells));
    if (suite.rank == suite.size - 1) {
        misuse_handles(suite.job);
        misuse_functions(suite.job);
        misuse_cells_and_signals(suite.job, cells);
    }
    require_usable(suite.job);
    OK(papers_reduce(suite.job, NULL, NULL, 0, PAPERS_F32, PAPERS_SUM));
    OK(papers_cells_free(cells));
}
