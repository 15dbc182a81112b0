/* One sum on the world, and one on each pair of neighbours. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, one = 1, all = 0, both = 0, size;
    MPI_Comm pair;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &pair);
    MPI_Allreduce(&one, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&one, &both, 1, MPI_INT, MPI_SUM, pair);
    MPI_Comm_free(&pair);
    MPI_Finalize();
    return all != size || both != 2;
}
