/*
 * The collectives that only move data. Ranks may describe the same bytes with different
 * datatypes, so the packed size alone picks the path.
 */
#include "collectives.h"
#include "communicator.h"
#include "devices.h"

#include <inttypes.h>

bool aliasing_is_refused;

void collectives_start(void)
{
#ifndef OPEN_MPI
    MPI_Comm alone;
    int number = 0;
    PMPI_Comm_dup(MPI_COMM_SELF, &alone);
    PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
    aliasing_is_refused = PMPI_Allreduce(&number, &number, 1, MPI_INT, MPI_SUM, alone);
    PMPI_Comm_free(&alone);
#endif
}

static inline bool describe(struct buffer *buffer, const struct side *side)
{
    return buffer_describe(buffer, side->base, side->count, side->type) == MPI_SUCCESS;
}

/* Whether MPI would refuse `one` for being block number `block` of `all`. */
static bool aliased(const struct buffer *one, const struct buffer *all, int block)
{
    return aliasing_is_refused && one->type == all->type && one->count == all->count && one->base &&
           (uintptr_t)one->base == (uintptr_t)all->base + block * all->bytes;
}

INLINE bool on_device(const struct buffer *buffer)
{
    return UNLIKELY(shim.devices) && devices_may_hold(buffer->base, buffer->type);
}

/* Posts `blocks` blocks of `data` as this rank's part. */
INLINE outcome send_blocks(struct communicator *communicator, call_kind call,
                           const struct buffer *data, int blocks, int root)
{
    size_t bytes = (size_t)data->bytes;
    struct queued_call *part = call_queue_part(&communicator->queue, bytes * blocks);
    if (UNLIKELY(!part))
        return communicator_raise(communicator, MPI_ERR_NO_MEM);
    buffer_pack(data, 0, blocks, part->data);
    return communicator_send(communicator, part,
                             (struct box_call){call, root, part->data,
                                               call == CALL_BCAST ? part->data : NULL,
                                               .bytes = bytes});
}

outcome offload_bcast(const struct side *data, int root, MPI_Comm comm)
{
    struct communicator *communicator;
    struct buffer buffer;
    outcome result = communicator_find(comm, &communicator);
    if (result)
        return result;
    if (root < 0 || root >= communicator->size || !describe(&buffer, data))
        return communicator_refuse(communicator, CALL_BCAST, WHY_ARGUMENTS);
    result = communicator_admit(communicator, CALL_BCAST, buffer.bytes);
    if (result)
        return result;
    if (communicator->rank == root)
        return send_blocks(communicator, CALL_BCAST, &buffer, 1, root);

    size_t bytes = (size_t)buffer.bytes;
    void *out = buffer.dense ? buffer.base : communicator_scratch(communicator, bytes);
    if (!out)
        return communicator_raise(communicator, MPI_ERR_NO_MEM);
    result =
        communicator_call(communicator, (struct box_call){CALL_BCAST, root, .out = out, bytes});
    if (!result && !buffer.dense)
        buffer_unpack(&buffer, 0, 1, out);
    return result;
}

/* The two sides of a gather or a scatter. Either may be absent on this rank, but not both. */
struct blocks {
    struct communicator *communicator;
    struct buffer own, all;
    bool has_own, has_all;
    size_t bytes; /* in one block, as it is sent */
};

INLINE outcome admit_blocks(struct blocks *blocks, call_kind call, const struct side *own,
                            const struct side *all, int root, MPI_Comm comm)
{
    outcome result = communicator_find(comm, &blocks->communicator);
    if (result)
        return result;
    struct communicator *communicator = blocks->communicator;
    blocks->has_all = call == CALL_ALLGATHER || communicator->rank == root;
    blocks->has_own = !blocks->has_all || own->base != MPI_IN_PLACE;
    if (root < 0 || root >= communicator->size ||
        (blocks->has_own && !describe(&blocks->own, own)) ||
        (blocks->has_all && !describe(&blocks->all, all)) ||
        (blocks->has_own && blocks->has_all &&
         aliased(&blocks->own, &blocks->all, communicator->rank)))
        return communicator_refuse(communicator, call, WHY_ARGUMENTS);

    bool by_all =
        blocks->has_all && (call == CALL_SCATTER || !blocks->has_own || blocks->own.bytes == 0);
    uint64_t bytes = by_all ? blocks->all.bytes : blocks->own.bytes;
    blocks->bytes = (size_t)bytes;
    return communicator_admit(communicator, call, bytes * communicator->size);
}

/* A root's two sides should be equally long, but MPI only minds if it has too little room. */
static outcome deliver_uneven(const struct blocks *blocks, call_kind call, const char *packed)
{
    const struct communicator *communicator = blocks->communicator;
    const struct buffer *room = call == CALL_GATHER ? &blocks->all : &blocks->own;
    if (room->bytes < blocks->bytes) {
        say("rank %d: the root of %s sends blocks of %zu bytes, but receives blocks of %" PRIu64,
            world.rank, call_name(call), blocks->bytes, room->bytes);
        return communicator_raise(communicator, MPI_ERR_TRUNCATE);
    }
    for (int i = 0; i < (call == CALL_GATHER ? communicator->size : 1); i++) {
        bool sent_nothing = call == CALL_GATHER && i == communicator->rank && !blocks->own.bytes;
        if (!sent_nothing &&
            !buffer_unpack_part(room, i, packed + i * blocks->bytes, blocks->bytes))
            return communicator_raise(communicator, MPI_ERR_NO_MEM);
    }
    return MPI_SUCCESS;
}

INLINE outcome gather(call_kind call, const struct side *send, const struct side *receive, int root,
                      MPI_Comm comm)
{
    struct blocks blocks;
    outcome result = admit_blocks(&blocks, call, send, receive, root, comm);
    if (result)
        return result;
    struct communicator *communicator = blocks.communicator;
    const struct buffer *own = blocks.has_own ? &blocks.own : NULL, *all = &blocks.all;
    if (!blocks.has_all)
        return send_blocks(communicator, CALL_GATHER, &blocks.own, 1, root);

    size_t bytes = blocks.bytes, total = bytes * communicator->size;
    bool uneven = own && own->bytes != all->bytes;
    if (call == CALL_ALLGATHER && (uneven || on_device(all) || (own && on_device(own))))
        return communicator_dissent(communicator, (struct box_call){call, .bytes = bytes});
    bool direct = !uneven && all->dense &&
                  (!own || (own->dense && !overlap(own->base, bytes, all->base, total)));
    char *out = direct ? all->base : communicator_scratch(communicator, total);
    if (!out)
        return communicator_raise(communicator, MPI_ERR_NO_MEM);

    char *in = out + communicator->rank * bytes;
    if (own && own->dense && own->bytes)
        in = own->base;
    else if (own && own->bytes)
        buffer_pack(own, 0, 1, in);
    else if (!own && !direct)
        buffer_pack(all, communicator->rank, 1, in);

    result =
        communicator_call(communicator, (struct box_call){call, root, in, out, .bytes = bytes});
    if (!result && uneven)
        return deliver_uneven(&blocks, call, out);
    if (!result && !direct)
        buffer_unpack(all, 0, communicator->size, out);
    return result;
}

outcome offload_gather(const struct side *send, const struct side *receive, int root, MPI_Comm comm)
{
    return gather(CALL_GATHER, send, receive, root, comm);
}

outcome offload_allgather(const struct side *send, const struct side *receive, MPI_Comm comm)
{
    return gather(CALL_ALLGATHER, send, receive, 0, comm);
}

outcome offload_scatter(const struct side *send, const struct side *receive, int root,
                        MPI_Comm comm)
{
    struct blocks blocks;
    outcome result = admit_blocks(&blocks, CALL_SCATTER, receive, send, root, comm);
    if (result)
        return result;
    struct communicator *communicator = blocks.communicator;
    bool direct = blocks.has_own && blocks.own.dense && blocks.own.bytes == blocks.bytes;
    char *own = direct ? blocks.own.base : communicator_scratch(communicator, blocks.bytes);
    if (!own)
        return communicator_raise(communicator, MPI_ERR_NO_MEM);

    if (blocks.has_all) {
        result = send_blocks(communicator, CALL_SCATTER, &blocks.all, communicator->size, root);
        if (result || !blocks.has_own || !blocks.own.bytes)
            return result;
        buffer_pack(&blocks.all, root, 1, own);
        if (blocks.own.bytes != blocks.bytes)
            return deliver_uneven(&blocks, CALL_SCATTER, own);
    } else {
        result = communicator_call(
            communicator, (struct box_call){CALL_SCATTER, root, own, own, .bytes = blocks.bytes});
    }
    if (!result && !direct)
        buffer_unpack(&blocks.own, 0, 1, own);
    return result;
}

outcome offload_alltoall(const struct side *send, const struct side *receive, MPI_Comm comm)
{
    struct communicator *communicator;
    struct buffer in, out;
    outcome result = communicator_find(comm, &communicator);
    if (result)
        return result;
    bool in_place = send->base == MPI_IN_PLACE;
    if (!describe(&out, receive) || !describe(&in, in_place ? receive : send) ||
        (!in_place && aliased(&in, &out, 0)))
        return communicator_refuse(communicator, CALL_ALLTOALL, WHY_ARGUMENTS);
    result = communicator_admit(communicator, CALL_ALLTOALL, in.bytes * communicator->size);
    if (result)
        return result;

    struct box_call call = {CALL_ALLTOALL, 0, in.base, out.base, .bytes = (size_t)in.bytes};
    size_t total = call.bytes * communicator->size;
    if (on_device(&in) || on_device(&out) || in.bytes != out.bytes)
        return communicator_dissent(communicator, call);
    bool direct = in.dense && out.dense && !overlap(in.base, total, out.base, total);
    if (!direct) {
        call.in = call.out = communicator_scratch(communicator, total);
        if (!call.out)
            return communicator_raise(communicator, MPI_ERR_NO_MEM);
        buffer_pack(&in, 0, communicator->size, call.out);
    }
    result = communicator_call(communicator, call);
    if (!result && !direct)
        buffer_unpack(&out, 0, communicator->size, call.out);
    return result;
}
