#include "kept_call.h"

#include "communicator.h"

#include <stdlib.h>
#include <string.h>

struct kept_call *kept_call_new(const struct communicator *communicator,
                                const struct call_record *record, int job_rank)
{
    size_t copies = call_is_scan(record->call)    ? 0
                    : record->call == CALL_REDUCE ? (size_t)communicator->size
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
    char *own = kept->data + (call_is_broadcast(record->call) ? 0 : communicator->rank * bytes);
    return (struct box_call){record->call == CALL_REDUCE ? CALL_ALLGATHER : record->call,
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
    if (call->call == CALL_IBARRIER) {
        late_ranks_notify(kept->late);
        queue->head->result->late = kept->late;
        kept->late = NULL;
        return MPI_SUCCESS;
    }
    if (call_is_broadcast(call->call)) {
        memcpy(call->out, kept->data, call->bytes);
        return MPI_SUCCESS;
    }
    memcpy(kept->data + communicator->rank * call->bytes, call->in, call->bytes);
    if (!kept->late)
        return call_queue_deliver(communicator, kept->data);
    late_ranks_set_call(kept->late, call, kept->data);
    queue->late = kept->late;
    kept->late = NULL;
    return MPI_SUCCESS;
}
