/*
 * Requests, timeouts and the progress callback. A late node is held at a barrier of the job while
 * the others wait for it on a copy, so nothing here depends on how fast anybody is.
 */
#include "checked_call.h"

#include <string.h>
#include <unistd.h>

static const double BRIEFLY = 0.01;

static void let_late_nodes_go(void)
{
    OK(papers_barrier(suite.job));
}

/* Rank 0 enters the second group's sum long before the first's. */
static void check_wait_any(void)
{
    papers_t *first = copy_of_job(), *second = copy_of_job();
    papers_request_t *requests[3] = {NULL};
    int early = 1, late = 2, index = 7;
    OK(papers_wait_any(requests, 3, &index));
    EQUAL(index, -1);

    if (suite.rank != 0)
        OK(papers_reduce_post(first, &late, &late, 1, PAPERS_I32, PAPERS_SUM, &requests[0]));
    OK(papers_reduce_post(second, &early, &early, 1, PAPERS_I32, PAPERS_SUM, &requests[2]));
    OK(papers_wait_any(requests, 3, &index));
    REQUIRE(index == 2 && !requests[2] && early == suite.size);
    if (suite.rank != 0) {
        OK(papers_set_timeout(first, BRIEFLY));
        EXPECT(PAPERS_ETIMEDOUT, papers_wait_any(requests, 3, &index));
        REQUIRE(index == -1 && requests[0] && is_blamed(0));
        OK(papers_set_timeout(first, PAPERS_FOREVER));
    }
    let_late_nodes_go();
    if (suite.rank == 0)
        OK(papers_reduce_post(first, &late, &late, 1, PAPERS_I32, PAPERS_SUM, &requests[0]));
    OK(papers_wait_any(requests, 3, &index));
    REQUIRE(index == 0 && late == 2 * suite.size);

    /* A request that fails is named too. */
    OK(papers_bcast_post(first, &late, 1, PAPERS_I32, suite.rank > 0, &requests[1]));
    EXPECT(PAPERS_EMISMATCH, papers_wait_any(requests, 3, &index));
    REQUIRE(index == 1 && !requests[1]);
    papers_close(first);
    papers_close(second);
}

/* Rank 0 comes late, so the others' calls must return, and keep what they were passed by value. */
static void check_post_if_slow(void)
{
    papers_t *group = copy_of_job();
    papers_request_t *counting = NULL, *summing = NULL;
    int count = 0, sum = 2;
    if (suite.rank == 0) {
        let_late_nodes_go();
        OK(papers_count(group, 1, &count));
        OK(papers_reduce_one(group, &sum, PAPERS_SUM));
    } else {
        OK(papers_post_if_slow(group, &counting));
        EXPECT(PAPERS_PENDING, papers_count(group, 1, &count));
        OK(papers_post_if_slow(group, &summing));
        EXPECT(PAPERS_PENDING, papers_reduce_one(group, &sum, PAPERS_SUM));
        REQUIRE(counting && summing && counting != summing);
        EXPECT(PAPERS_ETIMEDOUT, papers_barrier_timeout(group, 0));
        let_late_nodes_go();
    }
    OK(papers_barrier(group));
    OK(papers_wait(&summing));
    OK(papers_wait(&counting));
    REQUIRE(count == suite.size && sum == 2 * suite.size);

    /* These make aggregate calls of their own, which they must see to the end. */
    papers_t *part;
    papers_cells_t *cells;
    if (suite.rank == 0)
        usleep(10000);
    OK(papers_split(group, 0, 0, &part));
    OK(papers_cells_alloc(group, 1, &cells));
    OK(papers_cells_free(cells));
    REQUIRE(!summing);
    papers_close(part);
    OK(papers_post_if_slow(group, NULL));
    require_usable(group);
    papers_close(group);
}

void case_requests(void)
{
    enum { QUEUED = 12 };
    papers_t *group = copy_of_job();
    papers_request_t *request = NULL;
    struct call *calls[QUEUED];
    OK(papers_test(&request));
    OK(papers_wait(&request));

    if (suite.rank == 0)
        let_late_nodes_go();
    OK(papers_barrier_post(group, &request));
    for (int i = 0; i < QUEUED; i++)
        calls[i] = call_begin(group, random_step(mix(suite.seed, (uint64_t)i)), true);
    if (suite.rank != 0) {
        EXPECT(PAPERS_PENDING, papers_test(&request));
        EXPECT(PAPERS_ETIMEDOUT, papers_wait_timeout(&request, BRIEFLY));
        REQUIRE(request != NULL && is_blamed(0));
        let_late_nodes_go();
    }

    /* A blocking call runs after all of those, so by its end they are done. */
    require_usable(group);
    OK(papers_test(&request));
    for (int i = QUEUED - 1; i >= 0; i--)
        call_end(calls[i]);

    /* Rank 0 waits elsewhere, and its long vector must move on all the same. */
    struct step sum = {REDUCE, PAPERS_U32, PAPERS_SUM, longest_vector() / 8, suite.seed};
    struct call *call = call_begin(group, sum, true);
    if (suite.rank == 0)
        OK(papers_barrier(suite.job));
    call_end(call);
    if (suite.rank != 0)
        OK(papers_barrier(suite.job));
    papers_close(group);
    check_wait_any();
    check_post_if_slow();
}

/* The odd ranks are late. Even ones may be slow too, but in time only the late are missing. */
static void check_missing_named(papers_t *group)
{
    if (suite.rank % 2 == 0) {
        EXPECT(PAPERS_ETIMEDOUT, papers_barrier_timeout(group, 0));
        do {
            double start = real_seconds();
            EXPECT(PAPERS_ETIMEDOUT, papers_barrier_timeout(group, BRIEFLY));
            REQUIRE(real_seconds() - start >= 0.9 * BRIEFLY);
            REQUIRE(is_blamed(1) && is_blamed(suite.size / 2 * 2 - 1));
        } while (papers_error_ranks(NULL, 0) > suite.size / 2);
        for (int rank = 0; rank < suite.size; rank++)
            EQUAL(is_blamed(rank), rank % 2);
        REQUIRE(strstr(papers_strerror(PAPERS_ETIMEDOUT), " 1"));
    }
    let_late_nodes_go();

    /* However often a node timed out, it arrived once. */
    OK(papers_barrier(group));
    require_usable(group);
}

static int never(void *context)
{
    (void)context;
    return PAPERS_PENDING;
}

static void check_giving_up(papers_t *parent)
{
    papers_t *child;
    OK(papers_split(parent, 0, 0, &child));
    if (suite.rank == 0) {
        papers_signal_t signal;
        int sum = 1;
        OK(papers_set_timeout(child, BRIEFLY));
        EXPECT(PAPERS_ETIMEDOUT, papers_wait_until(child, never, NULL));
        EXPECT(PAPERS_ETIMEDOUT, papers_signal_wait(child, &signal));
        EXPECT(PAPERS_ETIMEDOUT, papers_reduce_one(child, &sum, PAPERS_SUM));
        REQUIRE(is_blamed(suite.size - 1));
        EXPECT(PAPERS_ESTATE, papers_barrier(child));
    }
    let_late_nodes_go();

    /* Rank 0 had to leave. The call that it gave up on may still end well; the next cannot. */
    if (suite.rank != 0) {
        int sum = 1, result = papers_reduce_one(child, &sum, PAPERS_SUM);
        if (result == PAPERS_OK) {
            EQUAL(sum, suite.size);
            result = papers_barrier(child);
        }
        EXPECT(PAPERS_ELEFT, result);
        REQUIRE(is_blamed(0));
    }
    OK(papers_barrier(suite.job));
    papers_close(child);
}

void case_timeouts(void)
{
    papers_t *group = copy_of_job();
    check_missing_named(group);
    check_giving_up(group);
    papers_close(group);

    /* The questions that each timeout asks the box must not hold the release back for ever. */
    for (int round = 0; round < 3; round++)
        while (papers_barrier_timeout(suite.job, 0) == PAPERS_ETIMEDOUT)
            continue;
    require_usable(suite.job);
}

/* Asks for both ways of going on, and then ends the wait. */
static int count_down(void *context)
{
    int *left = context;
    return --*left > 0 ? *left % 2 : -1;
}

static int third_time(void *context)
{
    return ++*(int *)context == 3 ? 42 : PAPERS_PENDING;
}

void case_progress(void)
{
    papers_t *group = copy_of_job();
    papers_request_t *request = NULL;
    int left = 5, looks = 0, count = 0;
    if (suite.rank == 0) {
        OK(papers_set_progress(suite.job, count_down, &left));
        EXPECT(PAPERS_ECANCELED, papers_barrier(group));
        EQUAL(left, 0);
        left = 5;
        EXPECT(PAPERS_ECANCELED, papers_wait_until(group, never, NULL));
        EQUAL(left, 0);
        OK(papers_set_progress(suite.job, NULL, NULL));
    }
    let_late_nodes_go();
    OK(papers_barrier(group));

    if (suite.rank == 0) {
        left = 5;
        OK(papers_count_post(group, 1, &count, &request));
        OK(papers_set_progress(suite.job, count_down, &left));
        EXPECT(PAPERS_ECANCELED, papers_wait(&request));
        OK(papers_set_progress(suite.job, NULL, NULL));
    }
    let_late_nodes_go();
    OK(suite.rank == 0 ? papers_wait(&request) : papers_count(group, 1, &count));
    EQUAL(count, suite.size);

    EXPECT(42, papers_wait_until(group, third_time, &looks));
    papers_close(group);
}
