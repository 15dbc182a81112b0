/* A program for release 0.1.0, which programs.t builds against that release's headers. */
#include <afapi.h>
#include <papers_models.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (puts("wrong: " #condition), exit(1)))

static int count_call(void *calls)
{
    return ++*(int *)calls < 3 ? 0 : -1;
}

static int never(void *context)
{
    (void)context;
    return PAPERS_PENDING;
}

/* What follows the options in memory must not pass for fields that were added since. */
static papers_t *open_job(int *calls)
{
    struct {
        papers_options_t options;
        char after[64];
    } padded = {PAPERS_OPTIONS_INIT, {0}};
    papers_t *job;
    memset(padded.after, 0xff, sizeof padded.after);
    padded.options.timeout = 30;
    REQUIRE(papers_open_with(&job, &padded.options) == 0);

    REQUIRE(papers_set_progress(job, count_call, calls) == 0);
    REQUIRE(papers_wait_until(job, never, NULL) == PAPERS_ECANCELED && *calls == 3);
    REQUIRE(papers_set_progress(job, NULL, NULL) == 0);
    return job;
}

static void use_functions(papers_t *job, int rank, int size)
{
    double sum = rank + 0.5;
    int first;
    papers_request_t *request;
    PAPERS_LOC(float) best = {(float)-rank, rank};
    REQUIRE(papers_reduce_one(job, &sum, PAPERS_SUM) == 0 && sum == size * size / 2.0);
    REQUIRE(papers_reduce(job, &best, &best, 1, PAPERS_F32, PAPERS_MINLOC) == 0);
    REQUIRE(best.index == size - 1);
    REQUIRE(papers_first_post(job, rank > 0, &first, &request) == 0);
    REQUIRE(papers_wait(&request) == 0 && first == 1);
    REQUIRE(papers_bcast_one(job, &first, rank > 0) == PAPERS_EMISMATCH);
}

static void use_cells_and_signals(papers_t *job, int rank, int size)
{
    papers_cells_t *cells;
    papers_signal_t signal;
    int64_t highest;
    REQUIRE(papers_cells_alloc(job, 1, &cells) == 0);
    REQUIRE(papers_fetch_op(cells, 0, PAPERS_FETCH_MAX, rank, NULL) == 0);
    REQUIRE(papers_barrier(job) == 0);
    REQUIRE(papers_load(cells, 0, &highest) == 0 && highest == size - 1);
    REQUIRE(papers_cells_free(cells) == 0);

    REQUIRE(rank != 1 || papers_signal(job, 7, 42) == 0);
    REQUIRE(papers_signal_wait(job, &signal) == 0);
    REQUIRE(signal.sender == 1 && signal.code == 7 && signal.value == 42);
}

static void use_shared_object(papers_t *job, int rank)
{
    papers_shared_t *shared;
    char word[4] = "";
    REQUIRE(papers_shared_alloc(job, sizeof word, &shared) == 0);
    REQUIRE(rank != 0 || papers_shared_write(shared, 0, "old", sizeof word) == 0);
    REQUIRE(papers_barrier(job) == 0);
    REQUIRE(papers_shared_read(shared, 0, word, sizeof word) == 0 && strcmp(word, "old") == 0);
    REQUIRE(papers_shared_free(shared) == 0);
}

int main(void)
{
    int calls = 0;
    papers_t *job = open_job(&calls);
    int rank = papers_rank(job), size = papers_size(job);
    use_functions(job, rank, size);
    use_cells_and_signals(job, rank, size);
    use_shared_object(job, rank);
    papers_close(job);

    p_init();
    REQUIRE(NPROC == size && p_any(IPROC == 1));
    p_exit();
    if (rank == 0)
        printf("built for %s, runs on %s\n", PAPERS_VERSION, papers_version());
    return 0;
}
