#include "ragged.h"

#include "communicator.h"

/* Copies blocks, as far as each is filled and a slot holds it. */
INLINE void copy_blocks(char *to, size_t to_stride, const char *from, size_t from_stride,
                        int blocks, size_t slot)
{
    enum { HEADER = sizeof(struct ragged_header) };
    for (int i = 0; i < blocks; i++, to += to_stride, from += from_stride) {
        size_t length = ragged_header_of(from).length;
        length = length == RAGGED_LONG ? 0 : length < slot - HEADER ? length : slot - HEADER;
        memcpy(to, from, HEADER);
        copy_bytes(to + HEADER, from + HEADER, length);
    }
}

int ragged_round(struct communicator *communicator, const struct box_call *call, bool posted)
{
    struct call_queue *queue = &communicator->queue;
    int size = communicator->size;
    size_t slot = queue->slot;
    if (UNLIKELY(slot * size > queue->sink_bytes) && !call_queue_grow_sink(queue, slot * size))
        return PAPERS_ENOMEM;
    bool gathers = call->call == CALL_GATHER;
    char *in = queue->sink + (gathers ? communicator->rank * slot : 0);
    if (call->in)
        copy_blocks(in, slot, call->in, call->bytes, gathers ? 1 : size, slot);
    struct box_call round = {gathers                      ? CALL_GATHER
                             : call->call == CALL_SCATTER ? CALL_SCATTER
                                                          : CALL_ALLTOALL,
                             call->root, in, queue->sink, .bytes = slot};
    return posted ? call_queue_start(queue, communicator->group, size, round)
                  : box_call_make(communicator->group, &round);
}

bool ragged_settle(struct communicator *communicator, const struct box_call *call)
{
    struct call_queue *queue = &communicator->queue;
    int blocks = call->call == CALL_SCATTER ? 1 : communicator->size;
    size_t longest = 0;
    for (int i = 0; i < blocks; i++) {
        size_t length = ragged_header_of(queue->sink + i * queue->slot).longest;
        longest = length > longest ? length : longest;
    }
    size_t needed = sizeof(struct ragged_header) + longest;
    if (needed > queue->slot && needed <= call->bytes) {
        queue->slot = needed;
        return false;
    }
    if (call->out)
        copy_blocks(call->out, call->bytes, queue->sink, queue->slot, blocks, queue->slot);
    return true;
}

int ragged_make(struct communicator *communicator, const struct box_call *call, bool posted,
                int status)
{
    if (status == NOT_MADE) {
        if (!call_queue_enter(&communicator->queue, call->call))
            return NOT_MADE;
        communicator->queue.slot = ragged_first_slot(call->bytes);
        status = ragged_round(communicator, call, posted);
    }
    while (!status && !ragged_settle(communicator, call))
        status = ragged_round(communicator, call, posted);
    if (!status)
        communicator_pass(communicator);
    return status;
}
