/* Two nodes in a corner that only particular values, or an order of events, reach. */
#include "libpapers/internal.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(wanted, call) expect(__LINE__, call, wanted)
#define OK(call) EXPECT(PAPERS_OK, call)

static papers_t *job;
static int rank;

static void expect(int line, int64_t result, int64_t wanted)
{
    if (result == wanted)
        return;
    printf("rank %d, line %d: got %lld, not %lld\n", rank, line, (long long)result,
           (long long)wanted);
    exit(2);
}

enum { ALL_CELLS = 4096 };

/* Rank 0 gives the allocation up before rank 1 has come. */
static void late_cells(void)
{
    papers_t *pair;
    papers_cells_t *late = NULL, *next;
    OK(papers_split(job, 0, 0, &pair));
    if (rank == 0) {
        OK(papers_set_timeout(pair, 0.2));
        EXPECT(PAPERS_ETIMEDOUT, papers_cells_alloc(pair, 1, &late));
    }
    OK(papers_barrier(job));
    if (rank == 1)
        EXPECT(PAPERS_ELEFT, papers_cells_alloc(pair, 1, &late));
    OK(papers_cells_alloc(job, ALL_CELLS, &next));
    papers_close(pair);
}

static void absurd_count(void)
{
    papers_cells_t *cells;
    OK(papers_set_timeout(job, 10));
    for (int greedy = 0; greedy < 2; greedy++)
        EXPECT(PAPERS_EMISMATCH, papers_cells_alloc(job, rank == greedy ? SIZE_MAX : 1, &cells));
    EXPECT(PAPERS_ELIMIT, papers_cells_alloc(job, SIZE_MAX, &cells));
}

static void freed_cells(void)
{
    enum { ROUNDS = 50 };
    papers_t *alone;
    papers_cells_t *cells;
    OK(papers_split(job, rank, 0, &alone));
    for (int round = 0; round < ROUNDS; round++) {
        OK(papers_cells_alloc(job, ALL_CELLS, &cells));
        OK(papers_cells_free(cells));
        if (rank == 1) {
            OK(papers_cells_alloc(alone, ALL_CELLS, &cells));
            OK(papers_cells_free(cells));
        }
        OK(papers_barrier(job));
    }
    papers_close(alone);
}

/* Rank 0 never waits in the library after rank 1 has died with the window full. */
static void dead_reader(void)
{
    papers_signal_t signal;
    for (int i = 0; rank == 0 && i < papers_signal_window(job); i++) {
        OK(papers_signal_try(job, 1, 0));
        OK(papers_signal_poll(job, &signal));
    }
    OK(papers_barrier(job));
    if (rank == 1)
        raise(SIGKILL);
    double give_up_at = papers_time(job) + 10;
    int status;
    do
        status = papers_signal_try(job, 1, 0);
    while (status == PAPERS_EBUSY && papers_time(job) < give_up_at);
    OK(status);
}

static void *post_signal(void *request)
{
    OK(papers_signal_post(job, 1, 0, request));
    return NULL;
}

/* No call can pause between the two stores that take a signal, so this makes the first early. */
static void post_in_mid_take(const papers_signal_t *signal, void *request)
{
    pthread_t sender;
    if (signal->value == 0)
        return;
    atomic_fetch_add(&job->job->signals.offered, 1);
    OK(pthread_create(&sender, NULL, post_signal, request));
    OK(pthread_join(sender, NULL));
}

/* The window is full, and one thread sends while another is taking the oldest signal. */
static void half_taken(void)
{
    papers_request_t *request = NULL;
    papers_signal_t signal;
    for (int i = 0; rank == 0 && i < papers_signal_window(job); i++)
        OK(papers_signal_try(job, 1, i == 0));
    for (int i = 0; rank == 1 && i < papers_signal_window(job); i++)
        OK(papers_signal_wait(job, &signal));
    OK(papers_barrier(job));
    if (rank == 0) {
        OK(papers_signal_handle(job, 1, 1, post_in_mid_take, &request));
        OK(papers_signal_poll(job, NULL));
        EXPECT(true, request != NULL);
        OK(papers_wait(&request));
    }
    OK(papers_barrier(job));
}

/* A scalar has a fold of its own, which must give a vector's bits. */
static void scalars_fold_as_vectors(void)
{
    static int (*const folds[])(papers_t *, const void *, void *, size_t, papers_type_t,
                                papers_op_t) = {papers_reduce, papers_scan, papers_exscan};
    /* As floats: zero, the least, one, the greatest, infinity and two NaNs; then each negated. */
    static const uint64_t edges[2][7] = {
        {0, 1, 0x3F800000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FFFFFFF},
        {0, 1, 0x3FF0000000000000, 0x7FEFFFFFFFFFFFFF, 0x7FF0000000000000, 0x7FF0000000000001,
         0x7FFFFFFFFFFFFFFF}};
    enum { EDGES = 2 * 7 };
    for (papers_type_t type = PAPERS_I32; type <= PAPERS_F64; type++) {
        bool wide = type == PAPERS_I64 || type == PAPERS_U64 || type == PAPERS_F64;
        size_t bytes = wide ? 8 : 4;
        for (int pair = 0; pair < EDGES * EDGES; pair++) {
            int edge = rank == 0 ? pair / EDGES : pair % EDGES;
            uint64_t in[2] = {edges[wide][edge / 2] | (uint64_t)(edge % 2) << (8 * bytes - 1)};
            for (papers_op_t op = PAPERS_SUM; op <= PAPERS_MAX; op++) {
                for (size_t i = 0; i < sizeof folds / sizeof *folds; i++) {
                    int64_t vector[2], first = 0, scalar = 0;
                    OK(folds[i](job, in, vector, 2, type, op));
                    OK(folds[i](job, in, &scalar, 1, type, op));
                    memcpy(&first, vector, bytes);
                    EXPECT(first, scalar);
                }
            }
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } corners[] = {{"late-cells", late_cells},   {"absurd-count", absurd_count},
                   {"freed-cells", freed_cells}, {"dead-reader", dead_reader},
                   {"half-taken", half_taken},   {"scalars", scalars_fold_as_vectors}};
    OK(papers_open(&job, NULL));
    rank = papers_rank(job);
    for (size_t i = 0; argc == 2 && i < sizeof corners / sizeof corners[0]; i++) {
        if (strcmp(argv[1], corners[i].name) == 0) {
            corners[i].run();
            puts("passed");
        }
    }
    papers_close(job);
    return 0;
}
