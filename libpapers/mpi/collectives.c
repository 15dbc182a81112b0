/*
 * The collectives that only move data. Ranks may describe the same bytes with different
 * datatypes, so the packed size alone picks the path.
 */
#include "collectives.h"
#include "communicator.h"
#include "datatype.h"

static inline bool describe(struct buffer *buffer, const struct side *side)
{
    return buffer_describe(buffer, side->base, side->count, side->type) == MPI_SUCCESS;
}

static outcome find_with_root(MPI_Comm comm, int root, struct communicator **found)
{
    outcome result = communicator_find(comm, found);
    return !result && (root < 0 || root >= (*found)->size) ? -WHY_ARGUMENTS : result;
}

/* Whether `one` is block number `block` of `all`. */
static bool aliased(const struct buffer *one, const struct buffer *all, int block)
{
    return one->type == all->type && one->count == all->count && one->base &&
           (uintptr_t)one->base == (uintptr_t)all->base + block * all->bytes;
}

/*
 * A rank whose two sides differ in size cannot take part, but the others may not know that. By
 * making a call unlike theirs, it sends them all to MPI.
 */
static outcome dissent(const struct communicator *communicator)
{
    int result = papers_barrier(communicator->group);
    return communicator_outcome(communicator, result ? result : PAPERS_EMISMATCH);
}

static int bcast_packed(struct communicator *communicator, const struct buffer *data, int root)
{
    void *packed = communicator_scratch(communicator, data->bytes);
    if (!packed)
        return PAPERS_ENOMEM;
    if (communicator->rank == root)
        buffer_pack(data, 0, 1, packed);
    int error = papers_bcast(communicator->group, packed, AS_VECTOR(data->bytes), root);
    if (!error && communicator->rank != root)
        buffer_unpack(data, 0, 1, packed);
    return error;
}

outcome offload_bcast(const struct side *data, int root, MPI_Comm comm)
{
    struct communicator *communicator;
    struct buffer buffer;
    outcome result = find_with_root(comm, root, &communicator);
    if (result)
        return result;
    if (!describe(&buffer, data))
        return -WHY_ARGUMENTS;
    result = communicator_admit(communicator, CALL_BCAST, buffer.bytes);
    if (result)
        return result;
    return communicator_outcome(communicator, buffer.dense
                                                  ? papers_bcast(communicator->group, buffer.base,
                                                                 AS_VECTOR(buffer.bytes), root)
                                                  : bcast_packed(communicator, &buffer, root));
}

/* The two sides of a gather or a scatter. Either may be absent on this rank, but not both. */
struct blocks {
    struct communicator *communicator;
    struct buffer own, all;
    bool has_own, has_all;
    size_t bytes; /* in one block */
};

static outcome admit_blocks(struct blocks *blocks, call_kind call, const struct side *own,
                            const struct side *all, int root, MPI_Comm comm)
{
    outcome result = find_with_root(comm, root, &blocks->communicator);
    if (result)
        return result;
    struct communicator *communicator = blocks->communicator;
    blocks->has_all = call == CALL_ALLGATHER || communicator->rank == root;
    blocks->has_own = !blocks->has_all || own->base != MPI_IN_PLACE;
    bool has_both = blocks->has_own && blocks->has_all;
    if ((blocks->has_own && !describe(&blocks->own, own)) ||
        (blocks->has_all && !describe(&blocks->all, all)) ||
        (has_both && ALIASING_IS_REFUSED &&
         aliased(&blocks->own, &blocks->all, communicator->rank)))
        return -WHY_ARGUMENTS;

    uint64_t bytes = blocks->has_own ? blocks->own.bytes : blocks->all.bytes;
    result = communicator_admit(communicator, call, bytes * communicator->size);
    if (result)
        return result;
    blocks->bytes = (size_t)bytes;
    return has_both && blocks->all.bytes != bytes ? dissent(communicator) : MPI_SUCCESS;
}

static int gather(const struct blocks *blocks)
{
    struct communicator *communicator = blocks->communicator;
    size_t bytes = blocks->bytes, total = bytes * communicator->size;
    bool direct = blocks->has_all && blocks->all.dense &&
                  (!blocks->has_own || (blocks->own.dense && !overlap(blocks->own.base, bytes,
                                                                      blocks->all.base, total)));
    char *out = direct ? blocks->all.base : communicator_scratch(communicator, total);
    if (!out)
        return PAPERS_ENOMEM;

    char *in = out + communicator->rank * bytes;
    if (blocks->has_own && blocks->own.dense)
        in = blocks->own.base;
    else if (blocks->has_own)
        buffer_pack(&blocks->own, 0, 1, in);
    else if (!direct)
        buffer_pack(&blocks->all, communicator->rank, 1, in);

    int error = papers_gather(communicator->group, in, out, AS_VECTOR(bytes));
    if (!error && blocks->has_all && !direct)
        buffer_unpack(&blocks->all, 0, communicator->size, out);
    return error;
}

outcome offload_gather(call_kind call, const struct side *send, const struct side *receive,
                       int root, MPI_Comm comm)
{
    struct blocks blocks;
    outcome result = admit_blocks(&blocks, call, send, receive, root, comm);
    return result ? result : communicator_outcome(blocks.communicator, gather(&blocks));
}

/* The root broadcasts every block, and each rank keeps its own. */
static int scatter(const struct blocks *blocks, int root)
{
    struct communicator *communicator = blocks->communicator;
    size_t total = blocks->bytes * communicator->size;
    char *packed = communicator_scratch(communicator, total);
    if (!packed)
        return PAPERS_ENOMEM;
    if (blocks->has_all)
        buffer_pack(&blocks->all, 0, communicator->size, packed);
    int error = papers_bcast(communicator->group, packed, AS_VECTOR(total), root);
    if (!error && blocks->has_own)
        buffer_unpack(&blocks->own, 0, 1, packed + communicator->rank * blocks->bytes);
    return error;
}

outcome offload_scatter(const struct side *send, const struct side *receive, int root,
                        MPI_Comm comm)
{
    struct blocks blocks;
    outcome result = admit_blocks(&blocks, CALL_SCATTER, receive, send, root, comm);
    return result ? result : communicator_outcome(blocks.communicator, scatter(&blocks, root));
}

static int alltoall(struct communicator *communicator, const struct buffer *in,
                    const struct buffer *out)
{
    size_t bytes = (size_t)out->bytes, total = bytes * communicator->size;
    if (in->dense && out->dense && !overlap(in->base, total, out->base, total))
        return papers_alltoall(communicator->group, in->base, out->base, AS_VECTOR(bytes));

    void *packed = communicator_scratch(communicator, total);
    if (!packed)
        return PAPERS_ENOMEM;
    buffer_pack(in, 0, communicator->size, packed);
    int error = papers_alltoall(communicator->group, packed, packed, AS_VECTOR(bytes));
    if (!error)
        buffer_unpack(out, 0, communicator->size, packed);
    return error;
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
        (!in_place && ALIASING_IS_REFUSED && aliased(&in, &out, 0)))
        return -WHY_ARGUMENTS;
    result = communicator_admit(communicator, CALL_ALLTOALL, in.bytes * communicator->size);
    if (result)
        return result;
    if (in.bytes != out.bytes)
        return dissent(communicator);
    return communicator_outcome(communicator, alltoall(communicator, &in, &out));
}
