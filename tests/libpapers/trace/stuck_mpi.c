/* As stuck.c, in MPI. */
#include <mpi.h>

#include <unistd.h>

int main(void)
{
    int rank, sum;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 3; round++)
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        pause();
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
