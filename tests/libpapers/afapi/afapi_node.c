/* One node of afapi.t. Its arguments name a scenario, and a number of rounds. */
#include "afapi_node.h"

#include <string.h>
#include <unistd.h>

static int rounds, latest_fault;

static uint64_t everyone(void)
{
    return UINT64_MAX >> (64 - NPROC);
}

static uint64_t next_random(void)
{
    static uint64_t x = 88172645463325252;
    x ^= x << 13;
    x ^= x >> 7;
    return x ^= x << 17;
}

static void functions(void)
{
    check_functions(everyone());
    uint64_t chosen = p_waitvec(IPROC % 3 != 0);
    p_enqueue(IPROC % 3 ? chosen : ~chosen);
    check_functions(IPROC % 3 ? chosen : everyone() & ~chosen);
}

static void meet(uint64_t mask, uint64_t round)
{
    REQUIRE(p_waitvec(1) == mask);
    REQUIRE(p_reduceMax64u(round) == round);
}

/* Some rounds only the members enqueue, and some only those whose mask is another. */
static void masks(void)
{
    uint64_t current = everyone();
    for (int round = 0; round < rounds; round++) {
        uint64_t mask = next_random() & everyone();
        int is_member = (int)(mask >> IPROC & 1);
        if (round % 3 == 0 || (is_member && (round % 3 == 1 || mask != current)))
            p_enqueue(current = mask);
        if (is_member)
            meet(mask, (uint64_t)round);
    }
}

/* The console meets each node in turn, and each of those keeps its mask. */
static void star(void)
{
    for (int round = 0; round < rounds; round++) {
        for (int node = 1; node < NPROC; node++) {
            uint64_t pair = UINT64_C(1) << node | 1;
            if (IPROC == CPROC || (IPROC == node && round == 0))
                p_enqueue(pair);
            if (IPROC == CPROC || IPROC == node)
                meet(pair, (uint64_t)round);
        }
    }
}

static void note_fault(int code, const char *message)
{
    REQUIRE(strlen(message) > 0);
    latest_fault = code;
}

static void require_fault(int code)
{
    REQUIRE(latest_fault == code);
    latest_fault = 0;
}

static void faults(void)
{
    REQUIRE(p_init() == PAPERS_ESTATE);
    REQUIRE(p_onFault(note_fault) == NULL);
    REQUIRE(p_bcastGet32() == 0);
    require_fault(PAPERS_EMISMATCH);
    REQUIRE(p_bcastPut8(5) == 0);
    require_fault(PAPERS_EMISMATCH);
    REQUIRE((IPROC ? p_reduceAdd32(1) : p_reduceMax32(1)) == 0);
    require_fault(PAPERS_EMISMATCH);
    REQUIRE(p_putget16(1, NPROC) == 0);
    require_fault(PAPERS_EINVAL);
    p_gather8(NULL, 1);
    require_fault(PAPERS_EINVAL);
    p_enqueue(0);
    REQUIRE(p_first(1) == NPROC);
    require_fault(PAPERS_ESTATE);

    /* A node that has really left must not be taken for one that only dropped a cached group. */
    p_enqueue(3);
    if (IPROC < 2)
        meet(3, 0);
    if (IPROC == 0) {
        p_wait();
        require_fault(PAPERS_ELEFT);
    }
    p_exit();
    p_wait();
    require_fault(PAPERS_ESTATE);
    REQUIRE(p_onFault(NULL) == note_fault);
}

/* Node 0 gives a call on a mask up. A second job, with no timeout, orders the events. */
static void late(void)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    char name[64];
    papers_t *side;
    snprintf(name, sizeof name, "side-%d", (int)getppid());
    options.job = name;
    options.timeout = PAPERS_FOREVER;
    REQUIRE(papers_open_with(&side, &options) == 0);
    p_onFault(note_fault);
    p_enqueue(3);
    if (IPROC < 2)
        REQUIRE(p_count(1) == 2);
    if (IPROC == 0) {
        p_count(1);
        require_fault(PAPERS_ETIMEDOUT);
    }
    REQUIRE(papers_barrier(side) == 0);
    if (IPROC == 1)
        REQUIRE(p_count(1) == 2);
    if (IPROC < 2)
        REQUIRE(p_reduceAdd32(IPROC + 1) == 3 && latest_fault == 0);
    REQUIRE(papers_barrier(side) == 0);
    papers_close(side);
}

static void unhandled(void)
{
    p_bcastGet64f();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"functions", functions}, {"masks", masks}, {"star", star}, {"faults", faults},
                     {"unhandled", unhandled}, {"late", late},   {NULL, NULL}};
    REQUIRE(argc > 1 && NPROC == 0 && IPROC == -1);
    rounds = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
    int error = p_init();
    if (error) {
        fprintf(stderr, "p_init: %s\n", papers_strerror(error));
        return 3;
    }
    for (int i = 0; scenarios[i].name; i++) {
        if (strcmp(scenarios[i].name, argv[1]) == 0) {
            scenarios[i].run();
            puts("finished");
        }
    }
    p_exit();
    return 0;
}
