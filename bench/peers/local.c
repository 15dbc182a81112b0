/* libpapers beside the floor, pthread_barrier and Concurrency Kit, in the same processes. */
#include "floor.h"
#include "mix.h"

#include <ck_barrier.h>
#include <papers.h>

#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES_MAX = 256 };

static struct shared {
    alignas(128) pthread_barrier_t posix;
    alignas(128) ck_barrier_centralized_t kit;
} * shared;

static papers_t *job;
static int rank, size;

static void must(int status)
{
    if (status) {
        fprintf(stderr, "bench: %s\n", papers_strerror(status));
        exit(EXIT_FAILURE);
    }
}

static void posix_barrier(void)
{
    pthread_barrier_wait(&shared->posix);
}

static void kit_barrier(void)
{
    static ck_barrier_centralized_state_t state = CK_BARRIER_CENTRALIZED_STATE_INITIALIZER;
    ck_barrier_centralized(&shared->kit, &state, (unsigned)size);
}

static double in, out[NODES_MAX];

static void our_barrier(void)
{
    must(papers_barrier(job));
}

static void our_reduce(void)
{
    must(papers_reduce(job, &in, out, 1, PAPERS_F64, PAPERS_SUM));
}

static void our_long_reduce(void)
{
    must(papers_reduce(job, long_in, long_out, LONG_VECTOR, PAPERS_F64, PAPERS_SUM));
}

static void our_putget(void)
{
    must(papers_putget(job, &in, out, 1, PAPERS_F64, rank ? rank - 1 : size - 1));
}

static void our_gather(void)
{
    must(papers_gather(job, &in, out, 1, PAPERS_F64));
}

static void our_mix(void)
{
    const struct mix_call *call = mix_next();
    union mix_value answer;
    must(mix_on_box(job, call, &answer, mix_gathered));
    mix_check(call, answer);
}

static double largest(double value)
{
    must(papers_reduce_one(job, &value, PAPERS_MAX));
    return value;
}

static void share_memory(const struct track *track)
{
    shared = track_share(track, sizeof *shared);
    if (rank == 0) {
        pthread_barrierattr_t between_processes;
        pthread_barrierattr_init(&between_processes);
        pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
        pthread_barrier_init(&shared->posix, &between_processes, (unsigned)size);
    }
    our_barrier();
}

/* The argument is the number of cores. */
int main(int argc, char **argv)
{
    must(papers_open(&job, "shm"));
    rank = papers_rank(job);
    size = papers_size(job);
    const struct track track = {rank, size, largest};
    floor_start(&track, argc > 1 && size > strtol(argv[1], NULL, 10));
    share_memory(&track);
    mix_start(&track);

    const struct contender close_race[] = {
        {"floor", "barrier", floor_barrier}, {"papers", "barrier", our_barrier},
        {"papers", "reduce", our_reduce},    {"papers", "putget", our_putget},
        {"papers", "gather", our_gather},    {"papers", "mix", our_mix}};
    race(&track, close_race, sizeof close_race / sizeof close_race[0]);
    race(&track, &(struct contender){"papers", "sum-64k", our_long_reduce}, 1);
    /* Apart, since sleeping and endless spinning each upset the scheduler for whoever is next. */
    race(&track, &(struct contender){"pthread", "barrier", posix_barrier}, 1);
    race(&track, &(struct contender){"ck", "barrier", kit_barrier}, 1);
    papers_close(job);
    return EXIT_SUCCESS;
}
