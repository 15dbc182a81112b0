/* The self-scheduled loop and the bounded queue. */
#include "models_node.h"

#include <stdlib.h>

enum { DONE, PUT, GOT };

static void require_each_once(uint8_t *times, size_t count)
{
    OK(papers_reduce(job, times, times, count, PAPERS_U8, PAPERS_SUM));
    for (size_t i = 0; i < count; i++)
        EQUAL(times[i], 1);
    free(times);
}

static uint8_t *zeros(size_t count)
{
    uint8_t *times = calloc(count + 1, 1);
    REQUIRE(times);
    return times;
}

static void run_loop(size_t count, size_t chunk)
{
    papers_loop_t *loop;
    OK(papers_loop_alloc(job, count, chunk, &loop));
    uint8_t *times = zeros(count);
    size_t first, end = 0, reached = 0;
    int result;
    while ((result = papers_loop_next(loop, &first, &end)) == 1) {
        REQUIRE(first >= reached && first < end && end <= count);
        REQUIRE(end - first == chunk || end == count);
        for (reached = first; reached < end; reached++)
            times[reached]++;
        random_delay();
    }
    OK(result);
    OK(papers_loop_next(loop, &first, &end));
    OK(papers_loop_free(loop));
    require_each_once(times, count);
}

static void loop_covers(void)
{
    run_loop((size_t)rounds * 4, 1);
    run_loop((size_t)rounds * 7 + 3, 7);
    run_loop(0, 1);
    run_loop(5, SIZE_MAX);

    papers_loop_t *loop;
    FAILS(papers_loop_alloc(job, 5, 0, &loop), PAPERS_EINVAL, "chunk");
    FAILS(papers_loop_alloc(job, 5, 1 + (size_t)rank, &loop), PAPERS_EMISMATCH, "chunk");
}

/* A node that dies with a chunk holds nobody up, and the survivors learn of it at the end. */
static void loop_dead(void)
{
    papers_loop_t *loop;
    size_t first, end, claimed = 0;
    OK(papers_loop_alloc(job, 5, 1, &loop));
    if (rank == 1)
        EQUAL(papers_loop_next(loop, &first, &end), 1);
    OK(papers_barrier(job));
    if (rank == 1)
        die();
    while (papers_loop_next(loop, &first, &end) == 1)
        EQUAL(first, ++claimed);
    EQUAL(claimed, 4);
    EQUAL(papers_loop_free(loop), PAPERS_EDEAD);
}

static papers_queue_t *make_queue(size_t capacity)
{
    papers_queue_t *queue;
    OK(papers_queue_alloc(job, capacity, &queue));
    return queue;
}

/* Both try first now and then, to mix the two kinds of call. */
static void put(papers_queue_t *queue, int64_t item)
{
    int result = random_below(3) ? PAPERS_PENDING : papers_queue_put_try(queue, item);
    OK(result == PAPERS_PENDING ? papers_queue_put(queue, item) : result);
}

static int64_t get(papers_queue_t *queue)
{
    int64_t item = -1;
    int result = random_below(3) ? PAPERS_PENDING : papers_queue_get_try(queue, &item);
    OK(result == PAPERS_PENDING ? papers_queue_get(queue, &item) : result);
    return item;
}

/* Even ranks produce and odd ranks consume. */
static void producers_and_consumers(size_t capacity)
{
    EQUAL(size, 4);
    papers_queue_t *queue = make_queue(capacity);
    size_t total = 2 * (size_t)rounds;
    uint8_t *times = zeros(total);
    int64_t latest[2] = {-1, -1};
    for (int round = 0; round < rounds; round++) {
        random_delay();
        if (rank % 2 == 0) {
            put(queue, 2 * round + rank / 2);
            int64_t puts = counter(PUT, 1) + 1;
            REQUIRE(puts - counter(GOT, 0) <= (int64_t)capacity);
        } else {
            counter(GOT, 1);
            int64_t item = get(queue);
            REQUIRE(item >= 0 && item < (int64_t)total && item > latest[item % 2]);
            latest[item % 2] = item;
            times[item]++;
        }
    }
    OK(papers_queue_free(queue));
    require_each_once(times, total);
}

static void queue_delivers(void)
{
    producers_and_consumers(1);
    producers_and_consumers(3);
}

static void queue_bounds(void)
{
    papers_queue_t *queue = make_queue(3);
    const int64_t items[] = {INT64_MIN, 0, INT64_MAX};
    int64_t item;
    for (int i = 0; i < 3; i++) {
        if (rank == i % size)
            OK(papers_queue_put_try(queue, items[i]));
        OK(papers_barrier(job));
    }
    EQUAL(papers_queue_put_try(queue, 4), PAPERS_PENDING);
    for (int i = 0; i < 3; i++) {
        OK(papers_barrier(job));
        if (rank == (i + 1) % size)
            EQUAL(get(queue), items[i]);
    }
    OK(papers_barrier(job));
    EQUAL(papers_queue_get_try(queue, &item), PAPERS_PENDING);
    FAILS(papers_queue_get(queue, NULL), PAPERS_EINVAL, "papers_queue_get");
    OK(papers_queue_free(queue));

    FAILS(papers_queue_alloc(job, 0, &queue), PAPERS_EINVAL, "capacity");
    EQUAL(papers_queue_alloc(job, SIZE_MAX, &queue), PAPERS_ELIMIT);
    EQUAL(papers_queue_alloc(job, 1 << 24, &queue), PAPERS_ELIMIT);
    EQUAL(papers_queue_alloc(job, 1 + (size_t)rank, &queue), PAPERS_EMISMATCH);
    REQUIRE(!queue);
}

/* One item goes round. The others never pause until rank 0 has had it often enough. */
static void queue_starvation(void)
{
    papers_queue_t *queue = make_queue(1);
    if (rank == 0)
        put(queue, 42);
    for (int round = 0; rank == 0 ? round < 1 + rounds / 4 : !counter(DONE, 0); round++) {
        EQUAL(get(queue), 42);
        random_delay();
        put(queue, 42);
    }
    counter(DONE, rank == 0);
    OK(papers_queue_free(queue));
}

static void queue_dead(void)
{
    papers_queue_t *queue = make_queue(2);
    int64_t item;
    if (rank == 1) {
        put(queue, 7);
        die();
    }
    EQUAL(get(queue), 7);
    FAILS(papers_queue_get(queue, &item), PAPERS_EDEAD, "rank 1");
    EQUAL(papers_queue_free(queue), PAPERS_EDEAD);
}

const struct test_case queue_cases[] = {{"loop-covers", loop_covers},
                                        {"loop-dead", loop_dead},
                                        {"queue-delivers", queue_delivers},
                                        {"queue-bounds", queue_bounds},
                                        {"queue-starvation", queue_starvation},
                                        {"queue-dead", queue_dead},
                                        {0}};
