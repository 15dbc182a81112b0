/* A node that checks the common clock. */
#include "papers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)
#define REQUIRE(fact) require(fact, #fact, __LINE__)

static papers_t *job;

static void require(bool holds, const char *fact, int line)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d, line %d: %s\n", papers_rank(job), line, fact);
    exit(EXIT_FAILURE);
}

static papers_clock_status_t look(void)
{
    papers_clock_status_t status;
    int failure = papers_clock_status(job, &status);
    require(failure == 0, papers_strerror(failure), __LINE__);
    return status;
}

static int64_t now(void)
{
    int64_t time;
    REQUIRE(papers_clock(job, &time) == 0);
    return time;
}

/* Nobody leaves a collective call before the last has entered it, by anybody's clock. */
static void causality(void)
{
    for (int round = 0; round < 200; round++) {
        papers_clock_status_t before = look();
        int64_t entered = before.time - before.error;
        REQUIRE(papers_reduce_one(job, &entered, PAPERS_MAX) == 0);
        papers_clock_status_t after = look();
        REQUIRE(after.time + after.error >= entered);
        REQUIRE(after.error >= 0 && after.error < 1000 * MS);
    }
    if (papers_rank(job) == papers_size(job) - 1)
        printf("offset %.0f s\n", (double)look().offset / 1e9);
}

static _Atomic int64_t latest;

static void *watch_clock(void *unused)
{
    for (int64_t end = now() + (papers_is_emulated(job) ? 3 : 100) * MS, time = 0; time < end;) {
        int64_t before = latest;
        time = now();
        REQUIRE(time >= before);
        latest = time;
    }
    return unused;
}

static void threads(void)
{
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, watch_clock, NULL) == 0);
    watch_clock(NULL);
    pthread_join(other, NULL);
}

static void cancel(const papers_signal_t *signal, void *context)
{
    (void)signal, (void)context;
    now();
    papers_interrupt();
}

static void sleeps(void)
{
    for (int64_t span = 1000; span < 100 * MS; span *= 7) {
        int64_t until = now() + span;
        REQUIRE(papers_sleep_until(job, until) == 0);
        REQUIRE(now() >= until);
    }
    REQUIRE(papers_sleep_until(job, INT64_MIN) == 0);

    REQUIRE(papers_signal_handle(job, 1, 1, cancel, NULL) == 0);
    REQUIRE(papers_barrier(job) == 0);
    if (papers_rank(job) == 0) {
        REQUIRE(papers_set_timeout(job, 0.01) == 0);
        REQUIRE(papers_sleep_until(job, now() + 100 * MS) == 0);
        REQUIRE(papers_set_timeout(job, PAPERS_FOREVER) == 0);
        REQUIRE(papers_signal_handle(job, 1, 1, NULL, NULL) == 0);
        REQUIRE(papers_signal(job, 1, 0) == 0);
    } else {
        REQUIRE(papers_sleep_until(job, INT64_MAX) == PAPERS_ECANCELED);
    }
}

static void misuse(void)
{
    int64_t time;
    REQUIRE(papers_clock(NULL, &time) == PAPERS_EINVAL);
    REQUIRE(papers_clock(job, NULL) == PAPERS_EINVAL);
    REQUIRE(papers_clock_status(job, NULL) == PAPERS_EINVAL);
    REQUIRE(papers_sleep_until(NULL, 0) == PAPERS_EINVAL);
    now();
    pid_t child = fork();
    if (child == 0)
        _exit(papers_clock(job, &time) != PAPERS_ESTATE);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* Rank 0 makes no call until the last rank has used the clock, and made the file. */
static void busy(const char *file)
{
    if (papers_rank(job) == 0) {
        while (access(file, F_OK) != 0)
            usleep(10000);
    } else if (papers_rank(job) == papers_size(job) - 1) {
        REQUIRE(papers_sleep_until(job, now() + 20 * MS) == 0);
        REQUIRE(fclose(fopen(file, "w")) == 0);
    }
    causality();
}

int main(int argc, char **argv)
{
    int failure = papers_open(&job, NULL);
    require(failure == 0, papers_strerror(failure), __LINE__);
    if (argc == 3 && strcmp(argv[1], "busy") == 0) {
        busy(argv[2]);
    } else {
        causality();
        threads();
        misuse();
        sleeps();
    }
    papers_close(job);
    return 0;
}
