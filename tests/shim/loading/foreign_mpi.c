/* With -DLIBRARY, an MPI whose ABI no shim knows; else a program that uses it. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(double comm);

#ifdef LIBRARY
static int started;

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    started = 1;
    return 0;
}

int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));

int PMPI_Initialized(int *flag)
{
    *flag = started;
    return 0;
}

int MPI_Barrier(double comm)
{
    return printf("barrier on %g, started %d\n", comm, started) < 0;
}
#else
int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv) || MPI_Barrier(2.5);
}
#endif
