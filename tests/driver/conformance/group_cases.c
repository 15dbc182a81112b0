#include "checked_call.h"

/* The odd half stands still until the even half is done, which it could not be if it needed them.
 */
static void check_disjoint(void)
{
    papers_t *half;
    int parity = suite.rank % 2;
    OK(papers_split(suite.job, parity ? INT32_MAX : 0, INT32_MAX - suite.rank, &half));
    EQUAL(papers_size(half), (suite.size + 1 - parity) / 2);
    EQUAL(papers_rank(half), papers_size(half) - 1 - suite.rank / 2);
    if (parity)
        OK(papers_barrier(suite.job));
    for (int i = 0; i < 4 + 3 * parity; i++)
        call_check(half, random_step(mix(suite.seed, 2 * i + parity)));
    if (!parity)
        OK(papers_barrier(suite.job));
    papers_close(half);
}

/* Each node shares a group with either neighbour, and has a call in flight on both. */
static void check_overlapping(void)
{
    papers_t *pairs[2] = {NULL, NULL};
    struct call *calls[2] = {NULL, NULL};
    for (int turn = 0; turn < 2; turn++) {
        int side = (suite.rank + turn) % 2;
        int low = suite.rank - 1 + side;
        if (low < 0 || low + 1 == suite.size)
            continue;
        uint64_t mask[MASK_WORDS] = {0};
        add_rank(mask, low);
        add_rank(mask, low + 1);
        OK(papers_subset(suite.job, mask, &pairs[side]));
        EQUAL(papers_rank(pairs[side]), 1 - side);
    }
    for (int side = 1; side >= 0; side--) {
        uint64_t seed = mix(suite.seed, (uint64_t)suite.rank + (uint64_t)side);
        if (pairs[side])
            calls[side] = call_begin(pairs[side], random_step(seed), true);
    }
    for (int side = 0; side < 2; side++) {
        call_end(calls[side]);
        papers_close(pairs[side]);
    }
}

static void check_outlives_parent(void)
{
    papers_t *parent = copy_of_job(), *child;
    OK(papers_split(parent, 0, suite.rank == 0 ? INT32_MAX : INT32_MIN, &child));
    papers_close(parent);
    EQUAL(papers_rank(child), (suite.rank + suite.size - 1) % suite.size);
    require_usable(child);
    papers_close(child);
}

void case_groups(void)
{
    check_disjoint();
    check_overlapping();
    check_outlives_parent();

    papers_t *none = suite.job;
    OK(papers_split(suite.job, PAPERS_NO_COLOUR, 0, &none));
    REQUIRE(none == NULL);
}

static void close_all(papers_t **groups)
{
    for (int i = 0; i < PAPERS_MAX_GROUPS; i++)
        papers_close(groups[i]);
    OK(papers_barrier(suite.job));
}

static void check_all_full(void)
{
    papers_t *groups[PAPERS_MAX_GROUPS], *extra;
    struct call *calls[PAPERS_MAX_GROUPS];
    for (int i = 0; i < PAPERS_MAX_GROUPS; i++)
        groups[i] = copy_of_job();
    EXPECT(PAPERS_ELIMIT, papers_split(suite.job, 0, 0, &extra));

    /* All are busy at once, and each node starts them in an order of its own. */
    for (int i = 0; i < PAPERS_MAX_GROUPS; i++) {
        int which = (i + 11 * suite.rank) % PAPERS_MAX_GROUPS;
        calls[i] = call_begin(groups[which], random_step(mix(suite.seed, (uint64_t)which)), true);
    }
    for (int i = 0; i < PAPERS_MAX_GROUPS; i++)
        call_end(calls[i]);

    papers_close(groups[7]);
    OK(papers_barrier(suite.job));
    groups[7] = copy_of_job();
    require_usable(groups[7]);
    close_all(groups);
}

static void check_one_full(void)
{
    papers_t *groups[PAPERS_MAX_GROUPS] = {NULL}, *extra;
    uint64_t everyone[MASK_WORDS] = {0};
    for (int rank = 0; rank < suite.size; rank++)
        add_rank(everyone, rank);
    for (int i = 0; i < PAPERS_MAX_GROUPS && suite.rank == 0; i++)
        groups[i] = lowest_ranks(1);
    EXPECT(PAPERS_ELIMIT, papers_split(suite.job, 0, 0, &extra));
    EXPECT(PAPERS_ELIMIT, papers_subset(suite.job, everyone, &extra));
    close_all(groups);
}

void case_group_limit(void)
{
    check_all_full();
    check_one_full();

    /* The same members again and again: nothing of an old group may reach its successor. */
    for (int round = 0; round < 8 * suite.scale; round++) {
        uint64_t seed = mix(suite.seed, (uint64_t)round);
        papers_t *group = round % 4 == 0 ? copy_of_job() : lowest_ranks(suite.size);
        call_check(group, random_step(seed));
        dawdle(seed);
        papers_close(group);
    }
}
