/*
 * One node of a job that prints a cost file. Emulated times are exact, so one call of each kind is
 * enough, and each follows a different one, as in a program.
 */
#include "shim/box_timing.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIZES = 2, COUNT_MAX = 8 };
static const size_t counts[SIZES] = {1, COUNT_MAX};

static const char *const ops[TIMED_FUNCTIONS] = {"barrier", "any",    "bcast",   "reduce",
                                                 "scan",    "gather", "scatter", "alltoall"};

static int sizes_of(timed_function function)
{
    return function < TIMED_BCAST ? 1 : SIZES;
}

static void print_costs(papers_t *job, double seconds[TIMED_FUNCTIONS][SIZES])
{
    puts("op,bytes,nodes,median_us,path,box,timing,version");
    for (int function = 0; function < TIMED_FUNCTIONS; function++)
        for (int size = 0; size < sizes_of(function); size++)
            printf("%s,%zu,%d,%.1f,box,%s,%s,1\n", ops[function],
                   function < TIMED_BCAST ? 0 : counts[size] * sizeof(double), papers_size(job),
                   seconds[function][size] * 1e6, papers_box(job),
                   papers_is_emulated(job) ? "emulated" : "measured");
}

int main(void)
{
    static double in[COUNT_MAX * PAPERS_MAX_NODES], out[COUNT_MAX * PAPERS_MAX_NODES];
    double seconds[TIMED_FUNCTIONS][SIZES] = {{0}};
    papers_t *job;
    int error = papers_open(&job, NULL);
    if (!error) /* the first one arms the wires */
        error = papers_barrier(job);
    for (int function = 0; function < TIMED_FUNCTIONS; function++)
        for (int size = 0; size < sizes_of(function) && !error; size++)
            error = box_time(job, &(struct timed_call){function, counts[size], in, out}, 1,
                             &seconds[function][size]);
    if (!error)
        error = papers_reduce(job, seconds, seconds, (size_t)TIMED_FUNCTIONS * SIZES, PAPERS_F64,
                              PAPERS_MAX);
    if (error)
        fprintf(stderr, "cost_probe: %s\n", papers_strerror(error));
    else if (papers_rank(job) == 0)
        print_costs(job, seconds);
    papers_close(job);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
