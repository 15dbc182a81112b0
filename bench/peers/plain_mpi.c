/* The same operations through plain MPI. The argument is the implementation's name. */
#include "mix.h"

#include <mpi.h>
#include <stdlib.h>

static int rank, size;
static double in, *out;

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void reduce(void)
{
    MPI_Allreduce(&in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void long_reduce(void)
{
    MPI_Allreduce(long_in, long_out, LONG_VECTOR, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void putget(void)
{
    MPI_Sendrecv(&in, 1, MPI_DOUBLE, (rank + 1) % size, 0, out, 1, MPI_DOUBLE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void gather(void)
{
    MPI_Allgather(&in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, MPI_COMM_WORLD);
}

DEFINE_MPI_MIX(mix, MPI)

static double largest(double value)
{
    double result;
    MPI_Allreduce(&value, &result, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return result;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    out = calloc((size_t)size, sizeof *out);
    const char *who = argc > 1 ? argv[1] : "mpi";
    const struct contender contenders[] = {
        {who, "barrier", barrier}, {who, "reduce", reduce}, {who, "putget", putget},
        {who, "gather", gather},   {who, "mix", mix},       {who, "sum-64k", long_reduce}};
    const struct track track = {rank, size, largest};
    mix_start(&track);
    race(&track, contenders, sizeof contenders / sizeof contenders[0]);
    free(out);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
