/* A program that is linked with the shim, and calls libpapers itself too. */
#include <mpi.h>
#include <papers.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    papers_t *job;
    int from_mpi = 1, from_papers = 1;
    MPI_Init(&argc, &argv);
    int error = papers_open(&job, NULL);
    MPI_Allreduce(MPI_IN_PLACE, &from_mpi, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (!error)
        error = papers_reduce_one(job, &from_papers, PAPERS_SUM);
    printf("mpi=%d papers=%d %s\n", from_mpi, from_papers, error ? papers_strerror(error) : "");
    papers_close(job);
    MPI_Finalize();
    return error != 0;
}
