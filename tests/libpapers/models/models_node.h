/* The program that each node of a test job runs: `node CASE ROUNDS`. */
#ifndef TESTS_LIBPAPERS_MODELS_MODELS_NODE_H
#define TESTS_LIBPAPERS_MODELS_MODELS_NODE_H

#include "papers_models.h"

#include <stdbool.h>
#include <string.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

/* Each ends with an empty case. */
extern const struct test_case shared_cases[], crcw_cases[], message_cases[], lock_cases[],
    queue_cases[], control_cases[];

extern papers_t *job;
extern int rank, size, rounds;

/* Cells for a case to check the structures against, all 0 at first. */
enum { COUNTERS = 32 };
int64_t counter(int index, int64_t amount); /* adds, and gives the former value */
void await_counter(int index, int64_t least);

_Noreturn void fail(const char *file, int line, const char *what, long long got, long long wanted);

#define EQUAL(expression, wanted)                                                                  \
    do {                                                                                           \
        long long got_ = (long long)(expression), wanted_ = (long long)(wanted);                   \
        if (got_ != wanted_)                                                                       \
            fail(__FILE__, __LINE__, #expression, got_, wanted_);                                  \
    } while (0)
#define REQUIRE(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, 0)
#define FAILS(call, code, words)                                                                   \
    do {                                                                                           \
        EQUAL(call, code);                                                                         \
        REQUIRE(strstr(papers_strerror(code), words));                                             \
    } while (0)

/* Seeded by the rank. */
unsigned random_below(unsigned limit);
void random_delay(void);

/* Waits, taking signals, until `probe` gives `wanted`. */
void await_value(int (*probe)(void *), void *context, int wanted);

/* Whether the latest failure blames this node and no other. */
bool blames(int job_rank);

/* Reports this node as passed, and kills it. */
_Noreturn void die(void);

#endif
