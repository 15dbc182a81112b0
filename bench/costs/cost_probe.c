/*
 * One node of a job that prints a cost file. Each call follows a different one, as in a program,
 * and the middle one of three passes counts.
 */
#include "shim/box_timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZES = 2, PASSES = 3, COUNT_MAX = 8 };
static const size_t counts[SIZES] = {1, COUNT_MAX};

static const char *const ops[TIMED_FUNCTIONS] = {"barrier", "any",    "bcast",   "reduce",
                                                 "scan",    "gather", "scatter", "alltoall"};

static int sizes_of(timed_function function)
{
    return function < TIMED_BCAST ? 1 : SIZES;
}

static double median(const double of[PASSES])
{
    return fmax(fmin(of[0], of[1]), fmin(fmax(of[0], of[1]), of[2]));
}

static void print_costs(papers_t *job, double seconds[TIMED_FUNCTIONS][SIZES][PASSES])
{
    puts("op,bytes,nodes,median_us,path,box,timing,version");
    for (int function = 0; function < TIMED_FUNCTIONS; function++)
        for (int size = 0; size < sizes_of(function); size++)
            printf("%s,%zu,%d,%.1f,box,%s,%s,1\n", ops[function],
                   function < TIMED_BCAST ? 0 : counts[size] * sizeof(double), papers_size(job),
                   median(seconds[function][size]) * 1e6, papers_box(job),
                   papers_is_emulated(job) ? "emulated" : "measured");
}

int main(void)
{
    static double in[COUNT_MAX * PAPERS_MAX_NODES], out[COUNT_MAX * PAPERS_MAX_NODES];
    double seconds[TIMED_FUNCTIONS][SIZES][PASSES] = {{{0}}};
    papers_t *job;
    int error = papers_open(&job, NULL);
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < 2 && !error; i++) /* the last pass leaves the nodes far apart */
            error = papers_barrier(job);
        for (int function = 0; function < TIMED_FUNCTIONS; function++)
            for (int size = 0; size < sizes_of(function) && !error; size++)
                error = box_time(job, &(struct timed_call){function, counts[size], in, out}, 1,
                                 &seconds[function][size][pass]);
    }
    if (!error)
        error = papers_reduce(job, seconds, seconds, sizeof seconds / sizeof ***seconds, PAPERS_F64,
                              PAPERS_MAX);
    if (error)
        fprintf(stderr, "cost_probe: %s\n", papers_strerror(error));
    else if (papers_rank(job) == 0)
        print_costs(job, seconds);
    papers_close(job);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
