/*
 * An Ibarrier is a queued call behind a generalized request, which completion.c completes from
 * within MPI's test and wait calls.
 */
#include "ibarrier.h"
#include "communicator.h"
#include "progress_thread.h"

#include <pthread.h>
#include <stdlib.h>

struct ibarrier {
    MPI_Request request;
    atomic_int outcome;
    struct late_ranks *late; /* set before the outcome, if the box did not wait for some ranks */
    struct ibarrier *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held in a wait */
static struct ibarrier *unfinished;
static atomic_int unfinished_count;

static int query(void *state, MPI_Status *status)
{
    const struct ibarrier *barrier = state;
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
    return barrier->outcome;
}

static int discard(void *state)
{
    free(((struct ibarrier *)state)->late);
    free(state);
    return MPI_SUCCESS;
}

static int refuse_cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_ERR_REQUEST;
}

outcome offload_ibarrier(MPI_Comm comm, MPI_Request *request)
{
    struct communicator *communicator;
    outcome result = communicator_find(comm, &communicator);
    if (result)
        return result;
    if (!request)
        return -WHY_ARGUMENTS;
    result = communicator_expect_group(communicator);
    if (result)
        return result;

    struct queued_call *part = call_queue_part(&communicator->queue, 0);
    struct ibarrier *barrier = part ? malloc(sizeof *barrier) : NULL;
    if (!barrier)
        return communicator_raise(communicator, MPI_ERR_NO_MEM);
    atomic_init(&barrier->outcome, OUTCOME_PENDING);
    barrier->late = NULL;
    result = PMPI_Grequest_start(query, discard, refuse_cancel, barrier, &barrier->request);
    if (result) {
        free(barrier);
        return result;
    }
    *request = barrier->request;
    pthread_mutex_lock(&lock);
    barrier->next = unfinished;
    unfinished = barrier;
    unfinished_count++;
    pthread_mutex_unlock(&lock);

    part->call = (struct box_call){.call = CALL_IBARRIER};
    part->outcome = &barrier->outcome;
    part->late = &barrier->late;
    call_queue_enter(&communicator->queue, CALL_IBARRIER);
    return communicator_post(communicator, part, NOT_MADE);
}

bool ibarriers_poll(void)
{
    queues_poll();
    if (unfinished_count == 0)
        return false;
    pthread_mutex_lock(&lock);
    for (struct ibarrier **link = &unfinished; *link;) {
        struct ibarrier *barrier = *link;
        if (barrier->outcome == OUTCOME_PENDING ||
            (barrier->late && !late_ranks_have_come(barrier->late))) {
            link = &barrier->next;
            continue;
        }
        *link = barrier->next;
        PMPI_Grequest_complete(barrier->request); /* from here on, MPI may free `barrier` */
        unfinished_count--;
    }
    bool left = unfinished;
    pthread_mutex_unlock(&lock);
    return left;
}
