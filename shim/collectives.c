/*
 * The collectives that only move data. Ranks may describe the same bytes with different
 * datatypes, so the packed size alone picks the path.
 */
#include "call_forms.h"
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

static outcome deliver_unpacked(const struct delivery *delivery)
{
    buffer_unpack(&delivery->to, 0, delivery->parts, delivery->from);
    return MPI_SUCCESS;
}

/* A root's two sides should be equally long, but MPI only minds if it has too little room. */
static outcome deliver_uneven(const struct delivery *delivery)
{
    if (delivery->to.bytes < delivery->stride) {
        say("rank %d: the root of a gather or scatter sends blocks of %zu bytes, but receives "
            "blocks of %" PRIu64,
            world.rank, delivery->stride, delivery->to.bytes);
        return MPI_ERR_TRUNCATE;
    }
    for (int i = 0; i < delivery->parts; i++)
        if (i != delivery->skipped &&
            !buffer_unpack_part(&delivery->to, i, delivery->from + i * delivery->stride,
                                delivery->stride))
            return MPI_ERR_NO_MEM;
    return MPI_SUCCESS;
}

/* Unpacks `blocks` blocks of `bytes` each. */
INLINE void plan_unpacking(struct delivery *delivery, const struct buffer *to, int blocks,
                           void *from, size_t bytes)
{
    delivery_init(delivery, to->bytes == bytes ? deliver_unpacked : deliver_uneven, from, bytes,
                  blocks);
    delivery->to = *to;
    delivery->skipped = -1;
}

/* Makes a call whose `out` is `to` itself if that is `direct`, and otherwise its packed form. */
INLINE outcome receive_blocks(const struct collective *collective, struct box_call call,
                              const struct buffer *to, int blocks, bool direct)
{
    if (LIKELY(direct))
        return collective_run(collective, call, NULL);
    struct delivery delivery;
    plan_unpacking(&delivery, to, blocks, call.out, call.bytes);
    return collective_run(collective, call, &delivery);
}

/* Posts `blocks` blocks of `data` as this rank's part. */
INLINE outcome send_blocks(const struct collective *collective, const struct buffer *data,
                           int blocks, int root)
{
    size_t bytes = (size_t)data->bytes;
    struct queued_call *part = collective_part(collective, bytes * blocks);
    if (UNLIKELY(!part))
        return collective_lacks_memory(collective);
    buffer_pack(data, 0, blocks, part->data);
    call_kind call = collective->call;
    return collective_send(collective, part,
                           (struct box_call){call, root, part->data,
                                             call == CALL_BCAST ? part->data : NULL,
                                             .bytes = bytes},
                           NULL);
}

outcome offload_barrier(const struct arguments *arguments, struct request *request)
{
    struct collective collective;
    outcome result = collective_open(&collective, CALL_BARRIER, arguments->comm, request);
    if (!result)
        result = collective_admit(&collective, 1);
    if (result)
        return result;
    return collective_run(&collective,
                          (struct box_call){.call = request ? CALL_IBARRIER : CALL_BARRIER}, NULL);
}

INLINE outcome broadcast(const struct arguments *arguments, struct request *request)
{
    struct collective collective;
    struct buffer buffer;
    outcome result = collective_open(&collective, CALL_BCAST, arguments->comm, request);
    if (result)
        return result;
    int root = arguments->root;
    if (root < 0 || root >= collective.communicator->size || !describe(&buffer, &arguments->send))
        return collective_refuse(&collective, WHY_ARGUMENTS);
    result = collective_admit(&collective, buffer.bytes);
    if (result)
        return result;
    if (collective.communicator->rank == root)
        return send_blocks(&collective, &buffer, 1, root);

    size_t bytes = (size_t)buffer.bytes;
    void *out = buffer.dense ? buffer.base : collective_scratch(&collective, bytes);
    if (!out)
        return collective_lacks_memory(&collective);
    return receive_blocks(&collective, (struct box_call){CALL_BCAST, root, .out = out, bytes},
                          &buffer, 1, buffer.dense);
}

outcome offload_bcast(const struct arguments *arguments, struct request *request)
{
    return BY_FORM(request, broadcast, arguments);
}

/* The two sides of a gather or a scatter. Either may be absent on this rank, but not both. */
struct blocks {
    struct buffer own, all;
    bool has_own, has_all;
    size_t bytes; /* in one block, as it is sent */
};

INLINE outcome admit_blocks(const struct collective *collective, struct blocks *blocks,
                            const struct side *own, const struct side *all, int root)
{
    const struct communicator *communicator = collective->communicator;
    blocks->has_all = collective->call == CALL_ALLGATHER || communicator->rank == root;
    blocks->has_own = !blocks->has_all || own->base != MPI_IN_PLACE;
    if (root < 0 || root >= communicator->size ||
        (blocks->has_own && !describe(&blocks->own, own)) ||
        (blocks->has_all && !describe(&blocks->all, all)) ||
        (blocks->has_own && blocks->has_all &&
         aliased(&blocks->own, &blocks->all, communicator->rank)))
        return collective_refuse(collective, WHY_ARGUMENTS);

    bool by_all = blocks->has_all &&
                  (collective->call == CALL_SCATTER || !blocks->has_own || blocks->own.bytes == 0);
    uint64_t bytes = by_all ? blocks->all.bytes : blocks->own.bytes;
    blocks->bytes = (size_t)bytes;
    return collective_admit(collective, bytes * communicator->size);
}

/* For a call that only MPI can make. One with a request has no way to take the others along. */
INLINE outcome dissent(const struct collective *collective, size_t bytes)
{
    return collective->request
               ? collective_refuse(collective, WHY_ARGUMENTS)
               : communicator_dissent(collective->communicator,
                                      (struct box_call){collective->call, .bytes = bytes});
}

INLINE outcome gather(call_kind call, const struct arguments *arguments, struct request *request)
{
    struct collective collective;
    struct blocks blocks;
    int root = arguments->root;
    outcome result = collective_open(&collective, call, arguments->comm, request);
    if (!result)
        result = admit_blocks(&collective, &blocks, &arguments->send, &arguments->receive, root);
    if (result)
        return result;
    const struct buffer *own = blocks.has_own ? &blocks.own : NULL, *all = &blocks.all;
    if (!blocks.has_all)
        return send_blocks(&collective, &blocks.own, 1, root);

    int rank = collective.communicator->rank, size = collective.communicator->size;
    size_t bytes = blocks.bytes, total = bytes * size;
    bool uneven = own && own->bytes != all->bytes;
    if (call == CALL_ALLGATHER && (uneven || on_device(all) || (own && on_device(own))))
        return dissent(&collective, bytes);
    bool direct = !uneven && all->dense &&
                  (!own || (own->dense && !overlap(own->base, bytes, all->base, total)));
    char *out = direct ? all->base : collective_scratch(&collective, total);
    if (!out)
        return collective_lacks_memory(&collective);

    char *in = out + rank * bytes;
    if (own && own->dense && own->bytes)
        in = own->base;
    else if (own && own->bytes)
        buffer_pack(own, 0, 1, in);
    else if (!own && !direct)
        buffer_pack(all, rank, 1, in);

    struct box_call in_box = {call, root, in, out, .bytes = bytes};
    if (LIKELY(!own || own->bytes))
        return receive_blocks(&collective, in_box, all, size, direct);
    struct delivery delivery;
    plan_unpacking(&delivery, all, size, out, bytes);
    delivery.deliver = deliver_uneven;
    delivery.skipped = rank;
    return collective_run(&collective, in_box, &delivery);
}

outcome offload_gather(const struct arguments *arguments, struct request *request)
{
    return BY_FORM(request, gather, CALL_GATHER, arguments);
}

outcome offload_allgather(const struct arguments *arguments, struct request *request)
{
    return gather(CALL_ALLGATHER, arguments, request);
}

INLINE outcome scatter(const struct arguments *arguments, struct request *request)
{
    struct collective collective;
    struct blocks blocks;
    int root = arguments->root;
    outcome result = collective_open(&collective, CALL_SCATTER, arguments->comm, request);
    if (!result)
        result = admit_blocks(&collective, &blocks, &arguments->receive, &arguments->send, root);
    if (result)
        return result;
    int size = collective.communicator->size;
    if (blocks.has_all && (!blocks.has_own || !blocks.own.bytes))
        return send_blocks(&collective, &blocks.all, size, root);

    bool direct = blocks.own.dense && blocks.own.bytes == blocks.bytes;
    char *own = direct ? blocks.own.base : collective_scratch(&collective, blocks.bytes);
    if (!own)
        return collective_lacks_memory(&collective);
    if (!blocks.has_all)
        return receive_blocks(
            &collective, (struct box_call){CALL_SCATTER, root, own, own, .bytes = blocks.bytes},
            &blocks.own, 1, direct);

    /* The root's own block may lie over another's, so it is written last. */
    result = send_blocks(&collective, &blocks.all, size, root);
    if (result)
        return result;
    buffer_pack(&blocks.all, root, 1, own);
    if (direct)
        return MPI_SUCCESS;
    struct delivery delivery;
    plan_unpacking(&delivery, &blocks.own, 1, own, blocks.bytes);
    return collective_end(&collective, MPI_SUCCESS, &delivery);
}

outcome offload_scatter(const struct arguments *arguments, struct request *request)
{
    return BY_FORM(request, scatter, arguments);
}

outcome offload_alltoall(const struct arguments *arguments, struct request *request)
{
    struct collective collective;
    struct buffer in, out;
    outcome result = collective_open(&collective, CALL_ALLTOALL, arguments->comm, request);
    if (result)
        return result;
    int size = collective.communicator->size;
    bool in_place = arguments->send.base == MPI_IN_PLACE;
    if (!describe(&out, &arguments->receive) ||
        !describe(&in, in_place ? &arguments->receive : &arguments->send) ||
        (!in_place && aliased(&in, &out, 0)))
        return collective_refuse(&collective, WHY_ARGUMENTS);
    result = collective_admit(&collective, in.bytes * size);
    if (result)
        return result;

    struct box_call call = {CALL_ALLTOALL, 0, in.base, out.base, .bytes = (size_t)in.bytes};
    size_t total = call.bytes * size;
    if (on_device(&in) || on_device(&out) || in.bytes != out.bytes)
        return dissent(&collective, call.bytes);
    bool direct = in.dense && out.dense && !overlap(in.base, total, out.base, total);
    if (!direct) {
        call.in = call.out = collective_scratch(&collective, total);
        if (!call.out)
            return collective_lacks_memory(&collective);
        buffer_pack(&in, 0, size, call.out);
    }
    return receive_blocks(&collective, call, &out, size, direct);
}
