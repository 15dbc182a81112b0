/* What the cases share. Every node runs every case; the first broken promise ends the node. */
#ifndef TESTS_DRIVER_CONFORMANCE_SUITE_H
#define TESTS_DRIVER_CONFORMANCE_SUITE_H

#include <papers.h>

#include <stdbool.h>

enum { MASK_WORDS = PAPERS_MASK_WORDS(PAPERS_MAX_NODES) };

struct suite {
    papers_t *job;
    int rank, size;
    int scale;            /* 1 suits a box that does some hundreds of operations a second */
    int thin;             /* the two longest cases make one call in this many */
    uint64_t seed;        /* the same on every node, and different for each case */
    double death_seconds; /* the time allowed to report a death */
    bool fatal_death;     /* the launcher ends the whole job when a node dies */
    bool rank_order;      /* the box folds floating point by rank */
};

extern struct suite suite;

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void expect_at(const char *file, int line, const char *call, int result, int wanted);
void equal_at(const char *file, int line, const char *what, int64_t value, int64_t wanted);

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define REQUIRE(condition) ((condition) ? (void)0 : FAIL("false: %s", #condition))
#define EXPECT(wanted, call) expect_at(__FILE__, __LINE__, #call, call, wanted)
#define OK(call) EXPECT(PAPERS_OK, call)
#define EQUAL(value, wanted)                                                                       \
    equal_at(__FILE__, __LINE__, #value, (int64_t)(value), (int64_t)(wanted))
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* Each program's own way to tell its wrapper how the running case went on this node. */
void report_passed(void);
_Noreturn void report_failed(const char *file, int line, const char *message);

void *allocate(size_t bytes); /* zeroed */
double real_seconds(void);

/* All randomness is a pure function of the seed, so any node can work out any other's choices. */
uint64_t mix(uint64_t seed, uint64_t salt);

static inline int pick(uint64_t seed, uint64_t salt, int choices)
{
    return (int)(mix(seed, salt) % (uint64_t)choices);
}

static inline uint64_t own_seed(uint64_t seed)
{
    return mix(~seed, (uint64_t)suite.rank);
}

static inline void add_rank(uint64_t *mask, int rank)
{
    mask[rank / 64] |= UINT64_C(1) << rank % 64;
}

/* Sometimes yields or sleeps, differently on each node. */
void dawdle(uint64_t seed);

/* Collective. A new group of the whole job. */
papers_t *copy_of_job(void);

/* A new group of the ranks below `count`, which alone call. */
papers_t *lowest_ranks(int count);

/* Collective. These fail unless every member has the same value, and the group sums rightly. */
void require_agreement(papers_t *group, uint64_t value);
void require_usable(papers_t *group);

/* Whether the latest failure names this job rank; and a check that it names no other. */
bool is_blamed(int job_rank);
void require_only_blamed(int job_rank);

void case_queries(void);
void case_barriers(void);
void case_functions(void);
void case_lengths(void);
void case_scalars(void);
void case_extremes(void);
void case_float_bits(void);
void case_programs(void);
void case_threads(void);
void case_groups(void);
void case_group_limit(void);
void case_cell_operations(void);
void case_hot_spot(void);
void case_cell_limit(void);
void case_signal_order(void);
void case_signal_window(void);
void case_signal_handlers(void);
void case_requests(void);
void case_timeouts(void);
void case_progress(void);
void case_mismatches(void);
void case_bad_arguments(void);
void case_leave_group(void);
void case_leave_job(void);
void case_death(void);
void case_abandon(void);

#endif
