/* The room for a queue's parts, and their way into the box and out of it. */
#include "communicator.h"
#include "kept_call.h"

#include <stdlib.h>
#include <string.h>

bool call_queue_grow_sink(struct call_queue *queue, size_t bytes)
{
    if (bytes > queue->sink_bytes) {
        free(queue->sink);
        queue->sink = calloc(1, bytes);
        queue->sink_bytes = queue->sink ? bytes : 0;
    }
    return queue->sink;
}

struct queued_call *call_queue_new_part(struct call_queue *queue, size_t bytes)
{
    free(queue->spare);
    queue->spare = calloc(1, sizeof *queue->spare + bytes);
    if (queue->spare) {
        queue->spare->posted = queue->spare->ahead = true;
        queue->spare->capacity = bytes;
    }
    return queue->spare;
}

int call_queue_start_barrier(struct call_queue *queue, papers_t *group)
{
    if (!shim.virtual_box) {
        int error = papers_barrier_post(group, &queue->request);
        return error ? error : PAPERS_PENDING;
    }
    /* There a function of data is as quick, and needs no request if the others are on time. */
    papers_post_if_slow(group, &queue->request);
    int status = papers_putget_one(group, &queue->flag, 0);
    papers_post_if_slow(group, NULL);
    return status;
}

outcome call_queue_deliver(struct communicator *communicator, char *parts)
{
    const struct queued_call *head = communicator->queue.head;
    if (!head->posted || !head->call.basic) {
        box_call_deliver(&head->call, parts, communicator->rank, communicator->size);
        return MPI_SUCCESS;
    }
    /* Folding calls MPI, and this may be the progress thread. */
    size_t bytes = head->call.bytes * communicator->size;
    if (!(head->result->parts = malloc(bytes)))
        return MPI_ERR_NO_MEM;
    memcpy(head->result->parts, parts, bytes);
    return MPI_SUCCESS;
}

void call_queue_free(struct call_queue *queue)
{
    for (struct kept_call *kept = queue->kept, *next; kept; kept = next) {
        next = kept->next;
        kept_call_free(kept);
    }
    kept_call_free(queue->arriving);
    free(queue->abandoned);
    free(queue->failure_text);
    free(queue->spare);
    free(queue->records);
    free(queue->sink);
    memset(queue, 0, sizeof *queue);
}
