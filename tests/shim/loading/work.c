/* Calls that every tool and the shim must see. A program, or a plug-in for plugin_host.c. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef BOTH_NAMES
#define WAIT(...) (PMPI_Barrier(MPI_COMM_WORLD), PMPI_Wait(__VA_ARGS__))
#else
#define WAIT MPI_Wait
#endif

int work(void)
{
    int size, sum = 1;
    MPI_Request request;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Ibarrier. */
    WAIT(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    return sum != size;
}

int begin(void)
{
    return MPI_Init(NULL, NULL);
}

int end(void)
{
    return MPI_Finalize();
}

/* Only rank 0 works through the library, so the job hangs if its calls take another way. */
static int work_in(const char *path)
{
    int rank, mode = getenv("DEEP") ? RTLD_NOW | RTLD_DEEPBIND : RTLD_LAZY;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0)
        return work();
    void *library = dlopen(path, mode);
    int (*function)(void) = library ? dlsym(library, "work") : NULL;
    if (!function)
        fprintf(stderr, "%s\n", dlerror());
    return !function || function();
}

int main(int argc, char **argv)
{
    return begin() || (argc > 1 ? work_in(argv[1]) : work()) || end();
}
