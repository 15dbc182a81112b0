/* Sleeps for as many seconds as it is told, and now and then prints what its clocks show. */
#include "papers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LEAST_PERIOD INT64_C(37000000) /* which has nothing to do with that of the readings */

static void check(int status)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s\n", papers_strerror(status));
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    papers_t *job;
    papers_clock_status_t clock;
    int64_t start, span = (int64_t)(strtod(argv[argc - 1], NULL) * 1e9);
    int64_t period = LEAST_PERIOD + span / 200;

    setvbuf(stdout, NULL, _IOLBF, 0);
    check(papers_open(&job, NULL));
    check(papers_clock(job, &start));
    check(papers_reduce_one(job, &start, PAPERS_MAX));
    for (int64_t round = 1; (round - 1) * period < span; round++) {
        check(papers_sleep_until(job, start + round * period));
        check(papers_clock_status(job, &clock));
        printf("%d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", papers_rank(job), round,
               clock.time - clock.offset, clock.time, clock.error);
    }
    check(papers_barrier(job));
    papers_close(job);
    return 0;
}
