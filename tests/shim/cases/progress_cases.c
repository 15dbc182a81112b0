/* Ibarrier, and MPI's progress rule. Where the rule is broken, these hang. */
#include "shim_cases.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONG_MESSAGE = 1 << 20, WAYS = 9 };

static void complete(int way, MPI_Request *request)
{
    MPI_Status status;
    int done = 0, index;
    while (*request != MPI_REQUEST_NULL) {
        if (way == 0 || (way == 8 && done))
            MPI_Wait(request, &status);
        else if (way == 1)
            MPI_Waitall(1, request, &status);
        else if (way == 2)
            MPI_Waitany(1, request, &index, &status);
        else if (way == 3)
            MPI_Waitsome(1, request, &done, &index, &status);
        else if (way == 4)
            MPI_Test(request, &done, &status);
        else if (way == 5)
            MPI_Testall(1, request, &done, &status);
        else if (way == 6)
            MPI_Testany(1, request, &index, &done, &status);
        else if (way == 7)
            MPI_Testsome(1, request, &done, &index, &status);
        else
            MPI_Request_get_status(*request, &done, &status);
        if (way >= 4)
            nap(1e-4);
    }
}

/* Rank 0 holds the last rank back with a message, so its own barrier cannot have ended before. */
static void ibarrier_waits(MPI_Comm comm)
{
    int rank = rank_in(comm), last = size_of(comm) - 1, early = 0;
    for (int way = 0; way < WAYS; way += comm == MPI_COMM_WORLD ? 1 : WAYS) {
        MPI_Request request;
        if (rank == last)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Ibarrier(comm, &request);
        if (rank == 0) {
            MPI_Test(&request, &early, MPI_STATUS_IGNORE);
            REQUIRE(!early);
            MPI_Send(NULL, 0, MPI_INT, last, 0, comm);
        }
        if (way % 2)
            require_sum_of_ranks(comm);
        complete(way, &request);
    }
}

void case_ibarrier(void)
{
    on_each_communicator(ibarrier_waits);

    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Ibarrier(comm, &request);
    MPI_Comm_free(&comm);
    complete(0, &request);
}

/* Rank 0 posts its barriers before anyone else, and then sits in a receive until they are over. */
void case_ibarrier_progress(void)
{
    for (int count = 1; count <= 5; count += 4) {
        MPI_Request requests[5];
        MPI_Status statuses[5];
        if (world_rank == 1)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            MPI_Ibarrier(MPI_COMM_WORLD, &requests[i]);
        if (world_rank == 0)
            MPI_Sendrecv(NULL, 0, MPI_INT, 1, 0, NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, statuses);
        MPI_Waitall(count, requests, statuses);
        if (world_rank == 1)
            MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

/* Scattered, so that the receiver cannot fetch it alone. */
static MPI_Datatype long_message(char **memory)
{
    MPI_Datatype type;
    *memory = calloc(2, LONG_MESSAGE);
    MPI_Type_vector(LONG_MESSAGE / 64, 64, 128, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    return type;
}

/* An unreceived message waits on the world meanwhile, where it would stop a probe from driving. */
void case_send_progress(void)
{
    char *memory;
    MPI_Datatype type = long_message(&memory);
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank == 0) {
        MPI_Probe(1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Isend(memory, 1, type, 1, 0, MPI_COMM_WORLD, &request);
    } else if (world_rank == 1) {
        MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
        MPI_Recv(memory, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    complete(0, &request);
    if (world_rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    free(memory);
}

void case_rma_progress(void)
{
    int64_t *counter, one = 1, old = -1;
    MPI_Win win;
    MPI_Alloc_mem(sizeof *counter, MPI_INFO_NULL, &counter);
    *counter = 0;
    MPI_Win_create(counter, sizeof *counter, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int i = 0; i < 3 && world_rank == 1; i++) {
        nap(0.01);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, 0, MPI_SUM, win);
        MPI_Win_unlock(0, win);
        REQUIRE(old == i);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&win);
    MPI_Free_mem(counter);
}

/* Rank 0 must acknowledge a synchronous send, but comes last to every collective. */
void case_progress_without_waiting(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank == 0)
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    nap(0.01);
    if (world_rank == 1)
        MPI_Issend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; !done;) {
        if (world_rank == 0)
            nap(2e-4);
        if (world_rank == 1)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Bcast(&done, 1, MPI_INT, 1, MPI_COMM_WORLD);
    }
    complete(0, &request);
}

/* Rank 0 leaves a collective and makes no call at all until rank 1, once out too, signals it. */
void case_release(void)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, SIGURG);
    int sleeper = getpid(), arrived;
    pthread_sigmask(SIG_BLOCK, &wake, NULL);
    if (world_rank == 0)
        nap(0.02);
    MPI_Bcast(&sleeper, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (world_rank == 0)
        sigwait(&wake, &arrived);
    if (world_rank == 1)
        REQUIRE(tgkill(sleeper, sleeper, SIGURG) == 0);
}
