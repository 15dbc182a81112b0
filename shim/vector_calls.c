/* The v and w forms, in which each rank has a block of its own length. */
#include "short_blocks.h"

#include <inttypes.h>

enum { HEADER = sizeof(struct ragged_header) };

/* Returns false if MPI would refuse the arguments. It does not look at the type of an empty block.
 */
INLINE bool describe_blocks(struct buffer *blocks, const struct side *side,
                            const struct layout *layout, int size, bool typed)
{
    if (!layout->counts || !layout->displacements || (typed && !layout->types) ||
        side->base == MPI_IN_PLACE)
        return false;
    struct buffer element = {0};
    MPI_Aint lower, extent = 1;
    for (int i = 0; i < size; i++) {
        MPI_Count count = layout_count(layout, i);
        MPI_Datatype type = typed ? layout->types[i] : side->type;
        if (count == 0) {
            blocks[i] = (struct buffer){.dense = true};
            continue;
        }
        if (!typed && !element.count) {
            if (buffer_describe(&element, side->base, 1, type))
                return false;
            extent = (MPI_Aint)element.bytes;
            if (!element.dense)
                PMPI_Type_get_extent(type, &lower, &extent);
        }
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the base may be MPI_BOTTOM. */
        char *base = (char *)((uintptr_t)side->base + layout_displacement(layout, i) * extent);
        if (!typed && count > 0 && count <= INT32_MAX && element.bytes <= INT32_MAX)
            blocks[i] = (struct buffer){base, count, type, count * element.bytes, element.dense};
        else if (buffer_describe(&blocks[i], base, count, type))
            return false;
    }
    return true;
}

INLINE bool describe_own(struct buffer *own, const struct side *side)
{
    return buffer_describe(own, side->base, side->count, side->type) == MPI_SUCCESS;
}

/* Whether MPI would refuse a rank's two blocks for being one. */
INLINE bool are_aliased(const struct buffer *one, const struct buffer *other)
{
    return aliasing_is_refused && one->base == other->base && one->base &&
           one->type == other->type && one->bytes && other->bytes;
}

/* The blocks lie at the start of the scratch. This makes room for `bytes` more behind them. */
INLINE char *room_behind(const struct collective *collective, struct buffer **blocks, int count,
                         size_t bytes)
{
    size_t kept = count * sizeof **blocks;
    char *scratch = collective_scratch(collective, kept + bytes);
    *blocks = (struct buffer *)scratch;
    return scratch ? scratch + kept : NULL;
}

/* ---- Allgatherv: all ranks know all counts, so each block gets the room of the longest ---- */

static outcome deliver_padded(const struct delivery *delivery)
{
    for (int i = 0; i < delivery->parts; i++)
        if (delivery->blocks[i].bytes)
            buffer_unpack(&delivery->blocks[i], 0, 1, delivery->from + i * delivery->stride);
    return MPI_SUCCESS;
}

outcome offload_allgatherv(const struct arguments *arguments, struct request *request)
{
    struct collective collective;
    outcome result = collective_open(&collective, CALL_ALLGATHERV, arguments->comm, request);
    if (result)
        return result;
    int rank = collective.communicator->rank, size = collective.communicator->size;
    struct buffer *blocks, own;
    if (!room_behind(&collective, &blocks, size, 0))
        return collective_lacks_memory(&collective);
    bool in_place = arguments->send.base == MPI_IN_PLACE;
    if (!describe_blocks(blocks, &arguments->receive, arguments->receive_layout, size, false) ||
        (!in_place && (!describe_own(&own, &arguments->send) || own.bytes > blocks[rank].bytes ||
                       are_aliased(&own, &blocks[rank]))))
        return collective_refuse(&collective, WHY_ARGUMENTS);
    uint64_t longest = 0;
    for (int i = 0; i < size; i++)
        longest = blocks[i].bytes > longest ? blocks[i].bytes : longest;
    result = collective_admit(&collective, longest * size);
    if (result)
        return result;

    size_t stride = (size_t)longest;
    char *parts = room_behind(&collective, &blocks, size, stride * size);
    if (!parts)
        return collective_lacks_memory(&collective);
    char *in = parts + rank * stride;
    if (in_place ? blocks[rank].bytes > 0 : own.bytes < blocks[rank].bytes)
        buffer_pack(&blocks[rank], 0, 1, in);
    if (!in_place && own.bytes)
        buffer_pack(&own, 0, 1, in);
    struct delivery delivery;
    delivery_init(&delivery, deliver_padded, parts, stride, size);
    delivery.blocks = blocks;
    return collective_run(
        &collective, (struct box_call){CALL_ALLGATHER, 0, in, parts, .bytes = stride}, &delivery);
}

/* ---- Gatherv, Scatterv, Alltoallv and Alltoallw: see ragged.h ---- */

/* A side of no block, of one for the root, or of one for each rank. */
struct ragged_side {
    struct buffer *blocks;
    int count;
};

struct ragged_call {
    struct ragged_side out, in; /* what this rank sends, and what it receives */
    int root;
    size_t room;     /* for a block in the box */
    bool overwrites; /* it sends from where it receives */
};

INLINE bool describe_ragged(struct ragged_call *ragged, call_kind call, struct buffer *blocks,
                            const struct arguments *arguments, int rank, int size)
{
    const struct side *send = &arguments->send, *receive = &arguments->receive;
    if (call_nearest(call) == CALL_ALLTOALL) {
        bool typed = call == CALL_ALLTOALLW;
        ragged->overwrites = send->base == MPI_IN_PLACE;
        ragged->in = (struct ragged_side){blocks, size};
        ragged->out = (struct ragged_side){ragged->overwrites ? blocks : blocks + size, size};
        return describe_blocks(blocks, receive, arguments->receive_layout, size, typed) &&
               (ragged->overwrites ||
                (describe_blocks(blocks + size, send, arguments->send_layout, size, typed) &&
                 !(send->base == receive->base &&
                   arguments->send_layout->counts == arguments->receive_layout->counts &&
                   are_aliased(&blocks[rank], &blocks[size + rank]))));
    }
    bool gathers = call == CALL_GATHERV, is_root = rank == ragged->root;
    const struct side *own_side = gathers ? send : receive;
    struct buffer *own = blocks + size;
    *(gathers ? &ragged->out : &ragged->in) = (struct ragged_side){own, 1};
    *(gathers ? &ragged->in : &ragged->out) = (struct ragged_side){blocks, is_root ? size : 0};
    if (!is_root)
        return ragged->root >= 0 && ragged->root < size && describe_own(own, own_side);
    if (!describe_blocks(blocks, gathers ? receive : send,
                         gathers ? arguments->receive_layout : arguments->send_layout, size, false))
        return false;
    if (own_side->base != MPI_IN_PLACE)
        return describe_own(own, own_side) && !are_aliased(own, &blocks[rank]);
    *own = blocks[rank] = (struct buffer){.dense = true}; /* it is where it belongs */
    return true;
}

INLINE bool has_long_block(const struct ragged_call *ragged, struct ragged_side side)
{
    bool found = false;
    for (int i = 0; i < side.count; i++)
        found |= side.blocks[i].bytes > ragged->room;
    return found;
}

/* With `declines`, the headers alone go, and tell every rank to make the call in MPI. */
INLINE void pack_ragged(const struct ragged_call *ragged, char *packed, bool declines)
{
    const struct buffer *blocks = ragged->out.blocks;
    size_t longest = declines ? RAGGED_LONG : 0;
    for (int i = 0; i < ragged->out.count; i++)
        if (blocks[i].bytes <= ragged->room && blocks[i].bytes > longest)
            longest = (size_t)blocks[i].bytes;
    for (int i = 0; i < ragged->out.count; i++, packed += HEADER + ragged->room) {
        bool fits = !declines && blocks[i].bytes <= ragged->room;
        struct ragged_header header = {fits ? (uint16_t)blocks[i].bytes : RAGGED_LONG,
                                       (uint16_t)longest};
        memcpy(packed, &header, HEADER);
        if (fits && blocks[i].bytes)
            buffer_pack(&blocks[i], 0, 1, packed + HEADER);
    }
}

static struct long_blocks *start_long_blocks(const struct communicator *communicator,
                                             const struct ragged_call *ragged, int tag)
{
    struct long_blocks *started = long_blocks_new(communicator, tag);
    /* Each rank begins with its neighbour, so that they do not all send to one at once. */
    for (int turn = 1; started && turn <= ragged->out.count; turn++) {
        int i = (communicator->rank + turn) % ragged->out.count;
        if (ragged->out.blocks[i].bytes > ragged->room)
            long_blocks_send(started, &ragged->out.blocks[i],
                             ragged->out.count == 1 ? ragged->root : i, ragged->overwrites);
    }
    for (int i = 0; started && i < ragged->in.count; i++)
        if (ragged->in.blocks[i].bytes > ragged->room)
            long_blocks_receive(started, &ragged->in.blocks[i],
                                ragged->in.count == 1 ? ragged->root : i);
    return started;
}

/* As in a message, a block may be shorter than its room. */
static outcome deliver_block(const struct delivery *delivery, int i, size_t length)
{
    const struct buffer *block = &delivery->blocks[i];
    const char *data = delivery->from + i * delivery->stride + HEADER;
    bool awaits_message = block->bytes > delivery->stride - HEADER;
    if (length == RAGGED_LONG && awaits_message)
        return MPI_SUCCESS;
    if (length == RAGGED_LONG)
        long_blocks_discard(delivery->tag);
    if (length == RAGGED_LONG || length > block->bytes) {
        say("rank %d: a block that was sent to it is longer than its room of %" PRIu64 " bytes",
            world.rank, block->bytes);
        return MPI_ERR_TRUNCATE;
    }
    if (awaits_message)
        long_blocks_cancel(delivery->long_blocks, delivery->parts == 1 ? delivery->root : i);
    return length == 0 || buffer_unpack_part(block, 0, data, length) ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

static outcome deliver_ragged(const struct delivery *delivery)
{
    for (int i = 0; i < delivery->parts; i++)
        if (UNLIKELY(ragged_header_of(delivery->from + i * delivery->stride).longest ==
                     RAGGED_LONG))
            return -WHY_LONG;
    outcome result = MPI_SUCCESS;
    for (int i = 0; i < delivery->parts; i++) {
        const char *block = delivery->from + i * delivery->stride;
        size_t length = ragged_header_of(block).length;
        outcome error = MPI_SUCCESS;
        if (UNLIKELY(length != delivery->blocks[i].bytes) || UNLIKELY(length == RAGGED_LONG))
            error = deliver_block(delivery, i, length);
        else if (length)
            buffer_unpack(&delivery->blocks[i], 0, 1, block + HEADER);
        result = result ? result : error;
    }
    return result;
}

/* `packed` has room for a block from each rank and, behind those, for one to each. */
INLINE outcome exchange_ragged(const struct collective *collective,
                               const struct ragged_call *ragged, char *packed, bool has_long)
{
    struct communicator *communicator = collective->communicator;
    size_t stride = HEADER + ragged->room;
    bool sends_only = collective->call == CALL_SCATTER ? ragged->out.count : !ragged->in.count;
    struct queued_call *part = NULL;
    char *sent = packed + communicator->size * stride;
    if (sends_only && !(part = collective_part(collective, ragged->out.count * stride)))
        return collective_lacks_memory(collective);
    if (sends_only)
        sent = part->data;

    /* Where all ranks wait, they can all go to MPI, which may have a better way than messages. */
    bool declines = has_long && collective->call == CALL_ALLTOALL && !collective->request;
    pack_ragged(ragged, sent, declines);
    struct delivery delivery;
    delivery_init(&delivery, deliver_ragged, packed, stride, ragged->in.count);
    delivery.blocks = ragged->in.blocks;
    delivery.root = ragged->root;
    delivery.tag = long_blocks_tag(communicator, communicator->ragged_calls++);
    if (UNLIKELY(has_long) && !declines) {
        stats_blame(WHY_LONG);
        if (!(delivery.long_blocks = start_long_blocks(communicator, ragged, delivery.tag)))
            return collective_lacks_memory(collective);
    }
    struct box_call call = {
        collective->call,           ragged->root, ragged->out.count ? sent : NULL,
        sends_only ? NULL : packed, stride,       .ragged = true};
    if (!sends_only)
        return collective_run(collective, call, &delivery);
    if (ragged->in.count) { /* the root of a Scatterv keeps its own block */
        const char *own = sent + ragged->root * stride;
        size_t length = ragged_header_of(own).length;
        memcpy(packed, own, HEADER + (length == RAGGED_LONG ? 0 : length));
    }
    return collective_send(collective, part, call, &delivery);
}

INLINE outcome make_ragged(call_kind call, const struct arguments *arguments,
                           struct request *request)
{
    struct collective collective;
    outcome result = collective_open(&collective, call, arguments->comm, request);
    if (result)
        return result;
    const struct communicator *communicator = collective.communicator;
    int rank = communicator->rank, size = communicator->size;
    uint32_t room = communicator->limits[collective.made_as] / (uint32_t)size;
    struct ragged_call ragged = {.root = arguments->root,
                                 .room = room < RAGGED_BLOCK_MAX ? room : RAGGED_BLOCK_MAX};
    result = room ? collective_admit(&collective, room) : -WHY_LONG;
    if (result && result != OUTCOME_PENDING)
        return result;
    collective.first_round = NOT_MADE;
    if (!result && exchange_short_blocks(&collective, call, arguments, ragged.room))
        return MPI_SUCCESS;
    struct buffer *blocks;
    char *packed = room_behind(&collective, &blocks, 2 * size, (HEADER + ragged.room) * 2 * size);
    if (!packed)
        return collective_lacks_memory(&collective);
    if (!describe_ragged(&ragged, call, blocks, arguments, rank, size))
        return collective_refuse(&collective, WHY_ARGUMENTS);
    if (ragged.overwrites && request) /* a long block could not be sent to itself */
        blocks[rank] = (struct buffer){.dense = true};

    bool has_long = has_long_block(&ragged, ragged.out) || has_long_block(&ragged, ragged.in);
    if (result == OUTCOME_PENDING && has_long)
        request->why = WHY_LONG;
    return result ? result : exchange_ragged(&collective, &ragged, packed, has_long);
}

outcome offload_ragged(const struct arguments *arguments, struct request *request)
{
    switch (arguments->call) {
    case CALL_GATHERV:
        return make_ragged(CALL_GATHERV, arguments, request);
    case CALL_SCATTERV:
        return make_ragged(CALL_SCATTERV, arguments, request);
    case CALL_ALLTOALLV:
        return make_ragged(CALL_ALLTOALLV, arguments, request);
    default:
        return make_ragged(CALL_ALLTOALLW, arguments, request);
    }
}
