/*
 * MPI's test and wait calls. While an Ibarrier is in the box a wait must poll, since MPI cannot see
 * its end. Otherwise they go straight to MPI.
 */
#include "ibarrier.h"
#include "progress_thread.h"

#include <sched.h>

enum { POLLS_BEFORE_YIELDING = 8 };

/* A test cannot sleep, so on a crowded core the ranks that have yet to arrive need this yield. */
static bool must_poll(unsigned *polls)
{
    if (++*polls > POLLS_BEFORE_YIELDING)
        sched_yield();
    return ibarriers_poll();
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    ibarriers_poll();
    return PMPI_Test(request, flag, status);
}

int MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    ibarriers_poll();
    return PMPI_Testall(count, requests, flag, statuses);
}

int MPI_Testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    ibarriers_poll();
    return PMPI_Testany(count, requests, index, flag, status);
}

int MPI_Testsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses)
{
    ibarriers_poll();
    return PMPI_Testsome(count, requests, done, indices, statuses);
}

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    ibarriers_poll();
    return PMPI_Request_get_status(request, flag, status);
}

#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
/* MPICH and the standard differ on `const` here, so the symbols get C names of their own. */
int status_of_all(int, MPI_Request[], int *, MPI_Status *) __asm__("MPI_Request_get_status_all");
int status_of_any(int, MPI_Request[], int *, int *,
                  MPI_Status *) __asm__("MPI_Request_get_status_any");
int status_of_some(int, MPI_Request[], int *, int[],
                   MPI_Status *) __asm__("MPI_Request_get_status_some");

int status_of_all(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    ibarriers_poll();
    return PMPI_Request_get_status_all(count, requests, flag, statuses);
}

int status_of_any(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    ibarriers_poll();
    return PMPI_Request_get_status_any(count, requests, index, flag, status);
}

int status_of_some(int count, MPI_Request requests[], int *done, int indices[],
                   MPI_Status *statuses)
{
    ibarriers_poll();
    return PMPI_Request_get_status_some(count, requests, done, indices, statuses);
}
#endif

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    for (unsigned polls = 0; must_poll(&polls);) {
        int done, error = PMPI_Test(request, &done, status);
        if (error || done)
            return error;
    }
    return PMPI_Wait(request, status);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    for (unsigned polls = 0; must_poll(&polls);) {
        int done, error = PMPI_Testall(count, requests, &done, statuses);
        if (error || done)
            return error;
    }
    return PMPI_Waitall(count, requests, statuses);
}

int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    for (unsigned polls = 0; must_poll(&polls);) {
        int done, error = PMPI_Testany(count, requests, index, &done, status);
        if (error || done)
            return error;
    }
    return PMPI_Waitany(count, requests, index, status);
}

int MPI_Waitsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses)
{
    for (unsigned polls = 0; must_poll(&polls);) {
        int error = PMPI_Testsome(count, requests, done, indices, statuses);
        if (error || *done != 0)
            return error;
    }
    return PMPI_Waitsome(count, requests, done, indices, statuses);
}

/* A part that has run ahead may have to be replayed in MPI, which the progress thread cannot do. */
static int await_message(int source, int tag, MPI_Comm comm)
{
    int found = 0, error = MPI_SUCCESS;
    for (unsigned polls = 0; !error && !found && queues_poll(); polls++) {
        if (polls > POLLS_BEFORE_YIELDING)
            sched_yield();
        error = PMPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
    }
    return error;
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    int error = await_message(source, tag, comm);
    return error ? error : PMPI_Recv(data, count, type, source, tag, comm, status);
}

int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    int error = await_message(source, tag, comm);
    return error ? error : PMPI_Probe(source, tag, comm, status);
}
