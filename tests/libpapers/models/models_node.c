#include "models_node.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

papers_t *job;
int rank, size, rounds;

static papers_cells_t *counters;

int64_t counter(int index, int64_t amount)
{
    int64_t old;
    OK(papers_fetch_add(counters, (size_t)index, amount, &old));
    return old;
}

struct awaited {
    int (*probe)(void *);
    void *context;
    int wanted;
};

static int has_value(void *context)
{
    const struct awaited *awaited = context;
    return awaited->probe(awaited->context) == awaited->wanted ? 0 : PAPERS_PENDING;
}

void await_value(int (*probe)(void *), void *context, int wanted)
{
    OK(papers_wait_until(job, has_value, &(struct awaited){probe, context, wanted}));
}

static int counter_reached(void *context)
{
    const int64_t *index_and_least = context;
    return counter((int)index_and_least[0], 0) >= index_and_least[1];
}

void await_counter(int index, int64_t least)
{
    await_value(counter_reached, (int64_t[]){index, least}, true);
}

void fail(const char *file, int line, const char *what, long long got, long long wanted)
{
    printf("%s:%d: on rank %d, %s is %lld, not %lld%s%s\n", file, line, rank, what, got, wanted,
           got < 0 ? ": " : "", got < 0 ? papers_strerror((int)got) : "");
    exit(EXIT_FAILURE);
}

unsigned random_below(unsigned limit)
{
    static _Thread_local uint64_t state;
    state = state * UINT64_C(6364136223846793005) + 2 * (uint64_t)rank + 1442695041;
    return (unsigned)(state >> 33) % limit;
}

void random_delay(void)
{
    unsigned choice = random_below(16);
    if (choice == 0)
        usleep(random_below(200));
    else if (choice < 3)
        sched_yield();
}

bool blames(int job_rank)
{
    int blamed = -1;
    return papers_error_ranks(&blamed, 1) == 1 && blamed == job_rank;
}

static void report(void)
{
    printf("rank %d passed\n", rank);
    fflush(stdout);
}

void die(void)
{
    report();
    raise(SIGKILL);
    abort();
}

static const struct test_case *find_case(const char *name)
{
    const struct test_case *const lists[] = {shared_cases, crcw_cases,  message_cases,
                                             lock_cases,   queue_cases, control_cases};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct test_case *test = lists[i]; test->name; test++)
            if (strcmp(test->name, name) == 0)
                return test;
    return NULL;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    const struct test_case *test = find_case(argv[1]);
    REQUIRE(test);
    rounds = (int)strtol(argv[2], NULL, 10);
    OK(papers_open(&job, NULL));
    rank = papers_rank(job);
    size = papers_size(job);
    OK(papers_cells_alloc(job, COUNTERS, &counters));
    test->run();
    papers_close(job);
    report();
    return 0;
}
