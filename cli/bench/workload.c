#include "workload.h"

#include "mixed_calls.h"

#include <stdlib.h>
#include <string.h>

/* A batch's buffers stay in the cache, as a program's one buffer would. */
enum { BATCH_BYTES = 256 * 1024, SPOILT = 0xA5 };

const struct workload workloads[OPS] = {
    [OP_BARRIER] = {"barrier"},
    [OP_ANY] = {"any"},
    [OP_BCAST] = {"bcast", .takes_bytes = true},
    [OP_PUTGET] = {"putget", .takes_bytes = true},
    [OP_REDUCE] = {"reduce", .takes_bytes = true},
    [OP_SCAN] = {"scan", .takes_bytes = true},
    [OP_GATHER] = {"gather", .takes_bytes = true, .out_per_node = true},
    [OP_ALLTOALL] = {"alltoall", .takes_bytes = true, .in_per_node = true, .out_per_node = true},
    [OP_FETCHADD] = {"fetchadd", .fixed_bytes = 8},
    [OP_SIGNAL] = {"signal", .fixed_bytes = 8},
    [OP_EXSCAN] = {"exscan", .takes_bytes = true},
    [OP_ROOTREDUCE] = {"rootreduce", .takes_bytes = true},
    [OP_ROOTGATHER] = {"rootgather", .takes_bytes = true, .out_per_node = true},
    [OP_SCATTER] = {"scatter", .takes_bytes = true, .in_per_node = true},
    [OP_REDUCESCATTER] = {"reducescatter", .takes_bytes = true, .in_per_node = true},
    [OP_MIX] = {"mix", .fixed_bytes = 8},
};

int workload_find(const char *name)
{
    for (int op = 0; op < OPS; op++)
        if (strcasecmp(name, workloads[op].name) == 0)
            return op;
    return -1;
}

static bool is_sum(enum op op)
{
    return op == OP_REDUCE || op == OP_SCAN || op == OP_EXSCAN || op == OP_ROOTREDUCE ||
           op == OP_REDUCESCATTER;
}

/* Inputs differ by round, rank and place. The first n odd numbers add up to n * n. */
static uint64_t sum_below(const struct call *call, uint64_t ranks, size_t i)
{
    uint64_t seed = (call->round + 1) * 0x9E3779B97F4A7C15;
    /* Open MPI 4.1's 8- and 16-bit sums saturate, so there each element comes from one rank. */
    if (call->width < 2 && is_sum(call->op))
        return (call->round + i) % (uint64_t)call->nodes < ranks ? (seed + 2 * i) | 1 : 0;
    return seed * ranks * ranks + ranks * i * 0x01010101;
}

static uint64_t input_of(const struct call *call, uint64_t rank, size_t i)
{
    return sum_below(call, rank + 1, i) - sum_below(call, rank, i);
}

static uint64_t expected(const struct call *call, uint64_t rank, uint64_t size, size_t i)
{
    size_t count = call->count;
    switch (call->op) {
    case OP_ANY:
        return call->round & 1;
    case OP_MIX:
        return (uint64_t)((const struct mix_call *)call->in)->expected.i64;
    case OP_BCAST:
        return input_of(call, 0, i);
    case OP_PUTGET:
        return input_of(call, rank + 1 < size ? rank + 1 : 0, i);
    case OP_SCAN:
        return sum_below(call, rank + 1, i);
    case OP_EXSCAN:
        return sum_below(call, rank, i);
    case OP_GATHER:
    case OP_ROOTGATHER:
        return input_of(call, i / count, i % count);
    case OP_ALLTOALL:
        return input_of(call, i / count, rank * count + i % count);
    case OP_SIGNAL:
        return input_of(call, call->round % size, 0);
    case OP_SCATTER:
        return input_of(call, 0, rank * count + i);
    case OP_REDUCESCATTER:
        return sum_below(call, size, rank * count + i);
    default:
        return sum_below(call, size, i);
    }
}

static bool gets_answer(enum op op, int rank)
{
    if (op == OP_BCAST || op == OP_EXSCAN)
        return rank > 0;
    return rank == 0 || (op != OP_ROOTREDUCE && op != OP_ROOTGATHER);
}

static void store(void *vector, size_t i, int width, uint64_t value)
{
    if (width == 3)
        ((uint64_t *)vector)[i] = value;
    else if (width == 2)
        ((uint32_t *)vector)[i] = (uint32_t)value;
    else if (width == 1)
        ((uint16_t *)vector)[i] = (uint16_t)value;
    else
        ((uint8_t *)vector)[i] = (uint8_t)value;
}

static bool holds(const void *vector, size_t i, int width, uint64_t value)
{
    return width == 3   ? ((const uint64_t *)vector)[i] == value
           : width == 2 ? ((const uint32_t *)vector)[i] == (uint32_t)value
           : width == 1 ? ((const uint16_t *)vector)[i] == (uint16_t)value
                        : ((const uint8_t *)vector)[i] == (uint8_t)value;
}

int batch_open(struct batch *batch, struct backend *backend, enum op op, size_t bytes)
{
    const struct workload *workload = &workloads[op];
    bytes = op == OP_ANY ? sizeof(int) : bytes;
    int width = __builtin_ctzll(bytes | 8); /* the widest type that divides the size */
    size_t count = bytes >> width, nodes = (size_t)backend->size;
    batch->backend = backend;
    batch->memory = NULL;
    if (bytes > SIZE_MAX / 4 / nodes)
        return OUT_OF_MEMORY;
    batch->in_count = count * (workload->in_per_node ? nodes : 1);
    if (op == OP_MIX)
        batch->in_count = sizeof(struct mix_call) / bytes;
    batch->out_count = count * (workload->out_per_node ? nodes : 1);

    /* The box needs as much room for its output as for its input, even to reduce and scatter. */
    size_t longest = batch->in_count > batch->out_count ? batch->in_count : batch->out_count;
    size_t room = longest ? ((longest << width) + 7) / 8 * 8 : 8;
    size_t fitting = BATCH_BYTES / (2 * room);
    batch->capacity = fitting > BATCH_MAX ? BATCH_MAX : fitting < 1 ? 1 : (int)fitting;
    batch->memory = calloc((size_t)batch->capacity, 2 * room);
    if (!batch->memory)
        return OUT_OF_MEMORY;
    for (int i = 0; i < batch->capacity; i++) {
        unsigned char *in = batch->memory + (size_t)i * 2 * room;
        batch->calls[i] = (struct call){op, in, in + room, count, width, backend->size, 0};
    }
    return 0;
}

void batch_close(struct batch *batch)
{
    free(batch->memory);
}

void batch_fill(struct batch *batch, int calls, uint64_t round)
{
    uint64_t rank = (uint64_t)batch->backend->rank, size = (uint64_t)batch->backend->size;
    for (struct call *call = batch->calls; call < batch->calls + calls; call++) {
        call->round = round++;
        for (size_t i = 0; i < batch->in_count; i++)
            store(call->in, i, call->width, input_of(call, rank, i));
        if (call->op == OP_ANY)
            *(int *)call->in = (call->round & 1) && call->round / 2 % size == rank;
        if (call->op == OP_MIX)
            *(struct mix_call *)call->in =
                mix_draw(call->round, MIX_8_BYTE_KINDS, (int)rank, (int)size);
        memset(call->out, SPOILT, batch->out_count << call->width);
    }
}

/* Between them the nodes must have drawn each of the next tickets, and each node in rising order.
 */
static int check_tickets(const struct batch *batch, int calls)
{
    int64_t size = batch->backend->size, tickets = calls * size;
    int64_t first = (int64_t)batch->calls[0].round * size, previous = -1;
    double sum = 0;
    for (int i = 0; i < calls; i++) {
        int64_t ticket = *(int64_t *)batch->calls[i].out;
        if (ticket < first || ticket - first <= previous || ticket - first >= tickets)
            return WRONG_ANSWER;
        previous = ticket - first;
        sum += (double)previous;
    }
    int status = batch->backend->combine(&sum, 1, true);
    return status || 2 * (int64_t)sum == tickets * (tickets - 1) ? status : WRONG_ANSWER;
}

int batch_check(const struct batch *batch, int calls)
{
    const struct backend *backend = batch->backend;
    if (batch->calls[0].op == OP_FETCHADD)
        return check_tickets(batch, calls);
    if (!gets_answer(batch->calls[0].op, backend->rank))
        return 0;
    for (const struct call *call = batch->calls; call < batch->calls + calls; call++)
        for (size_t i = 0; i < batch->out_count; i++)
            if (!holds(call->out, i, call->width,
                       expected(call, (uint64_t)backend->rank, (uint64_t)backend->size, i)))
                return WRONG_ANSWER;
    return 0;
}
