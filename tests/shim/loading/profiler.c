/*
 * A PMPI tool that prints each call that it sees. WAIT_ONLY leaves it one function. With
 * EARLY_WAIT, its constructor takes MPI's wait from that expression. ON_HEAP keeps it there.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define SAW() dprintf(1, "tool saw %s\n", __func__)
#define BY_DLSYM dlsym(RTLD_NEXT, "PMPI_Wait")

#ifdef EARLY_WAIT
static int (*volatile *place)(MPI_Request *, MPI_Status *);
#define real_wait (*place)

__attribute__((constructor)) static void look_up(void)
{
#ifdef ON_HEAP
    place = malloc(sizeof *place);
#else
    static int (*volatile variable)(MPI_Request *, MPI_Status *);
    place = &variable;
#endif
    real_wait = EARLY_WAIT;
}
#else
#define real_wait PMPI_Wait
#endif

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    SAW();
    return real_wait(request, status);
}

#ifndef WAIT_ONLY
int MPI_Init(int *argc, char ***argv)
{
    int level;
    SAW();
    return PMPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, &level);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    SAW();
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

/* The shim leaves this one alone. */
int MPI_Comm_size(MPI_Comm comm, int *size)
{
    SAW();
    return PMPI_Comm_size(comm, size);
}
#endif
