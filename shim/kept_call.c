#include "kept_call.h"

#include "communicator.h"

#include <stdlib.h>
#include <string.h>

struct kept_call *kept_call_new(const struct communicator *communicator,
                                const struct call_record *record, int job_rank)
{
    size_t copies = record_is_blocking_scan(record)   ? 0
                    : call_is_reduction(record->call) ? (size_t)communicator->size
                                                      : 1;
    size_t size = sizeof(struct kept_call) + copies * record->length;
    struct kept_call *kept = calloc(1, size);
    if (kept)
        *kept = (struct kept_call){.record = *record, .job_rank = job_rank, .size = size};
    return kept;
}

struct box_call kept_call_in_box(const struct communicator *communicator, struct kept_call *kept)
{
    const struct call_record *record = &kept->record;
    size_t bytes = record->length / call_blocks(record->call, communicator->size);
    bool in_place = call_is_broadcast(record->call) || record->call == CALL_ALLTOALL;
    char *own = kept->data + (in_place ? 0 : communicator->rank * bytes);
    return (struct box_call){call_is_reduction(record->call) ? CALL_ALLGATHER : record->call,
                             record->root, own, kept->data, .bytes = bytes};
}

void kept_call_free(struct kept_call *kept)
{
    if (kept)
        free(kept->late);
    free(kept);
}

outcome kept_call_deliver(struct communicator *communicator, struct kept_call *kept)
{
    struct call_queue *queue = &communicator->queue;
    const struct box_call *call = &queue->head->call;
    if (call_is_broadcast(call->call)) {
        memcpy(call->out, kept->data, call->bytes);
        return MPI_SUCCESS;
    }
    size_t own = communicator->rank * call->bytes;
    if (call->bytes)
        memcpy(kept->data + own, (const char *)call->in + (call->call == CALL_ALLTOALL ? own : 0),
               call->bytes);
    struct late_ranks *late = kept->late;
    if (!late)
        return call_queue_deliver(communicator, kept->data);
    kept->late = NULL;
    late_ranks_set_call(late, call, kept->data);
    if (!record_has_request(&kept->record)) {
        queue->late = late;
        return MPI_SUCCESS;
    }
    outcome result = late_ranks_send(late);
    if (queue->head->ahead)
        free(late);
    else
        queue->head->result->late = late;
    return result;
}
