/*
 * A job to watch in `papers monitor`. In each round every node computes, and then waits at a
 * barrier. One node has four times the work, and every ten rounds that passes to the next.
 *
 *     papers run -n 4 build/examples/late [ROUNDS]
 */
#include "example.h"

#include <time.h>

#define WORK 0.15 /* seconds */

enum { TIMES_THE_WORK = 4, ROUNDS_A_TURN = 10, FIRST_LATE_NODE = 2 };

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void compute(double duration)
{
    for (double end = seconds() + duration; seconds() < end;)
        continue;
}

int main(int argc, char **argv)
{
    long rounds = number_argument(argc, argv, 1, 100, 1000000);
    papers_t *job;
    must(papers_open(&job, NULL));
    for (long round = 0; round < rounds; round++) {
        long late_node = (FIRST_LATE_NODE + round / ROUNDS_A_TURN) % papers_size(job);
        compute(papers_rank(job) == late_node ? TIMES_THE_WORK * WORK : WORK);
        must(papers_barrier(job));
    }
    papers_close(job);
    return EXIT_SUCCESS;
}
