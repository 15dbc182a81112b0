/*
 * The commonest ragged call has short blocks of predefined datatypes. Here those go straight into
 * the first round, and straight out of it. The round is the one that ragged.c would make, so the
 * others need not take this way, and the general one can carry on from it.
 */
#ifndef SHIM_SHORT_BLOCKS_H
#define SHIM_SHORT_BLOCKS_H

#include "call_forms.h"

enum { SHORT_RANKS_MAX = 16 };

struct short_side {
    int count;
    char *bases[SHORT_RANKS_MAX];
    size_t bytes[SHORT_RANKS_MAX], longest;
};

/* With no `layout` the side is one block. Returns false unless all are dense and fit `room`. */
INLINE bool list_short_blocks(struct short_side *blocks, const struct side *side,
                              const struct layout *layout, bool typed, int count, size_t room)
{
    blocks->count = count;
    blocks->longest = 0;
    if (count == 0)
        return true;
    if (!is_address(side->base) ||
        (layout && (!layout->counts || !layout->displacements || (typed && !layout->types))))
        return false;
    const struct basic *basic = typed ? NULL : basic_find(side->type);
    for (int i = 0; i < count; i++) {
        if (typed)
            basic = basic_find(layout->types[i]);
        uint64_t elements = (uint64_t)(layout ? layout_count(layout, i) : side->count);
        if (!basic || basic->size != basic->extent || elements > room)
            return false;
        MPI_Aint offset = layout ? layout_displacement(layout, i) * (typed ? 1 : basic->size) : 0;
        size_t bytes = blocks->bytes[i] = (size_t)elements * basic->size;
        blocks->bases[i] = (char *)side->base + offset;
        blocks->longest = bytes > blocks->longest ? bytes : blocks->longest;
    }
    return blocks->longest <= room;
}

/*
 * For an admitted call whose blocks have `room` in the box. Returns whether it is over. If not, it
 * may have made the first round, and set the collective's `first_round`.
 */
INLINE bool exchange_short_blocks(struct collective *collective, call_kind call,
                                  const struct arguments *arguments, size_t room)
{
    enum { HEADER = sizeof(struct ragged_header) };
    struct communicator *communicator = collective->communicator;
    struct call_queue *queue = &communicator->queue;
    int rank = communicator->rank, size = communicator->size, root = arguments->root;
    bool gathers = call == CALL_GATHERV, scatters = call == CALL_SCATTERV;
    bool typed = call == CALL_ALLTOALLW, has_all = !(gathers || scatters) || rank == root;
    size_t slot = ragged_first_slot(HEADER + room);
    struct short_side out, in;
    if (size > SHORT_RANKS_MAX || root < 0 || root >= size ||
        (!gathers && !arguments->send_layout) || (!scatters && !arguments->receive_layout) ||
        !list_short_blocks(&out, &arguments->send, gathers ? NULL : arguments->send_layout, typed,
                           gathers ? 1 : has_all * size, slot - HEADER) ||
        !list_short_blocks(&in, &arguments->receive, scatters ? NULL : arguments->receive_layout,
                           typed, scatters ? 1 : has_all * size, slot - HEADER) ||
        (has_all && out.bases[gathers ? 0 : rank] == in.bases[scatters ? 0 : rank]) ||
        !call_queue_enter(queue, collective->call) || slot * size > queue->sink_bytes)
        return false;

    char *sink = queue->sink, *sent = sink + (gathers ? rank * slot : 0);
    for (int i = 0; i < out.count; i++) {
        struct ragged_header header = {(uint16_t)out.bytes[i], (uint16_t)out.longest};
        memcpy(sent + i * slot, &header, HEADER);
        copy_bytes(sent + i * slot + HEADER, out.bases[i], out.bytes[i]);
    }
    queue->slot = slot;
    struct box_call round = {collective->call, root, sent, sink, .bytes = slot};
    bool posted = collective->request || (scatters ? has_all : !has_all);
    collective->first_round = posted ? call_queue_start(queue, communicator->group, size, round)
                                     : box_call_make(communicator->group, &round);
    if (UNLIKELY(collective->first_round))
        return false;

    for (int i = 0; i < (scatters ? 1 : size); i++) {
        struct ragged_header header = ragged_header_of(sink + i * slot);
        if (UNLIKELY(header.longest > slot - HEADER) ||
            (i < in.count && UNLIKELY(header.length != in.bytes[i])))
            return false;
    }
    for (int i = 0; i < in.count; i++)
        copy_bytes(in.bases[i], sink + i * slot + HEADER, in.bytes[i]);
    communicator->ragged_calls++;
    communicator_pass(communicator);
    return true;
}

#endif
