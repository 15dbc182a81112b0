#include "suite.h"

#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void fail_at(const char *file, int line, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    report_failed(file, line, message);
}

void expect_at(const char *file, int line, const char *call, int result, int wanted)
{
    if (result != wanted)
        fail_at(file, line, "%s gave %d (%s), not %d", call, result, papers_strerror(result),
                wanted);
}

void equal_at(const char *file, int line, const char *what, int64_t value, int64_t wanted)
{
    if (value != wanted)
        fail_at(file, line, "%s is %" PRId64 ", not %" PRId64, what, value, wanted);
}

void *allocate(size_t bytes)
{
    void *memory = calloc(bytes ? bytes : 1, 1);
    REQUIRE(memory);
    return memory;
}

double real_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

uint64_t mix(uint64_t seed, uint64_t salt)
{
    uint64_t x = seed + (salt + 1) * UINT64_C(0x9E3779B97F4A7C15);
    for (int round = 0; round < 2; round++)
        x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return x ^ x >> 32;
}

void dawdle(uint64_t seed)
{
    int luck = pick(own_seed(seed), 1000, 32 * suite.size);
    if (luck < 2) {
        struct timespec nap = {.tv_nsec = 1000L << pick(own_seed(seed), 1001, 12)};
        nanosleep(&nap, NULL);
    } else if (luck < 6) {
        sched_yield();
    }
}

papers_t *copy_of_job(void)
{
    papers_t *copy;
    OK(papers_split(suite.job, 0, 0, &copy));
    return copy;
}

papers_t *lowest_ranks(int count)
{
    uint64_t mask[MASK_WORDS] = {0};
    for (int rank = 0; rank < count; rank++)
        add_rank(mask, rank);
    papers_t *group;
    OK(papers_subset(suite.job, mask, &group));
    EQUAL(papers_size(group), count);
    return group;
}

void require_agreement(papers_t *group, uint64_t value)
{
    uint64_t first = value;
    OK(papers_bcast_one(group, &first, 0));
    EQUAL(value, first);
}

void require_usable(papers_t *group)
{
    int sum = papers_rank(group) + 1, size = papers_size(group);
    OK(papers_reduce_one(group, &sum, PAPERS_SUM));
    EQUAL(sum, size * (size + 1) / 2);
}

bool is_blamed(int job_rank)
{
    int ranks[PAPERS_MAX_NODES];
    int count = papers_error_ranks(ranks, LENGTH(ranks));
    bool found = false;
    for (int i = 0; i < count; i++) {
        REQUIRE(i == 0 || ranks[i - 1] < ranks[i]);
        found |= ranks[i] == job_rank;
    }
    return found;
}

void require_only_blamed(int job_rank)
{
    EQUAL(papers_error_ranks(NULL, 0), 1);
    REQUIRE(is_blamed(job_rank));
}
