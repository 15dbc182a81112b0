/* Linked into a program, it starts MPI so that the mpi driver can have no thread. */
#include <mpi.h>
#include <stdlib.h>

static void finish(void)
{
    MPI_Finalize();
}

__attribute__((constructor)) static void start(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SINGLE, &level);
    atexit(finish);
}
