#include "any_call.h"

#include <stdlib.h>

enum { UNTOUCHED = 0x7EEEEEEE };

static unsigned mix(unsigned seed, int a, int b)
{
    uint64_t x = (seed * UINT64_C(1000003) + a) * 1000003 + b;
    x *= UINT64_C(0x9E3779B97F4A7C15);
    return (unsigned)((x ^ x >> 29) * UINT64_C(0xBF58476D1CE4E5B9) >> 32);
}

/* A number's halves are a and b of the map a * x + b. Composing maps is not commutative. */
static unsigned compose(unsigned first, unsigned then)
{
    return (first >> 16) * (then >> 16) << 16 | (((then >> 16) * first + then) & 0xFFFF);
}

static void compose_each(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(*type, &lower, &extent);
    for (int i = 0, stride = (int)extent / 4; i < *count * stride; i += stride)
        ((unsigned *)inout)[i] = compose(((unsigned *)in)[i], ((unsigned *)inout)[i]);
}

static bool is_one_of(const struct any_call *call, enum collective one, enum collective other)
{
    return call->collective == one || call->collective == other;
}

static bool reduces(const struct any_call *call)
{
    return call->collective >= ANY_REDUCE;
}

static bool gathers(const struct any_call *call)
{
    return is_one_of(call, ANY_GATHER, ANY_GATHERV) ||
           is_one_of(call, ANY_ALLGATHER, ANY_ALLGATHERV);
}

static bool scatters(const struct any_call *call)
{
    return is_one_of(call, ANY_SCATTER, ANY_SCATTERV);
}

/* Whether a rank has a block of its own for each other. */
static bool deals(const struct any_call *call)
{
    return scatters(call) || call->collective == ANY_ALLTOALL ||
           is_one_of(call, ANY_ALLTOALLV, ANY_ALLTOALLW) ||
           call->collective >= ANY_REDUCE_SCATTER_BLOCK;
}

static int count_between(const struct any_call *call, int from, int to)
{
    int key = call->collective == ANY_SCATTERV || call->collective == ANY_REDUCE_SCATTER ? to
              : is_one_of(call, ANY_GATHERV, ANY_ALLGATHERV)                             ? from
              : !is_one_of(call, ANY_ALLTOALLV, ANY_ALLTOALLW)                           ? -1
              : call->in_place ? (1 << from | 1 << to)
                               : from * RANKS_MAX + to;
    if (key < 0)
        return call->most;
    unsigned draw = mix(call->seed, key, 1);
    return draw % 3 ? (int)(draw / 3 % (call->most + 1)) : call->most > 0 && draw / 3 % 2;
}

static unsigned number(const struct any_call *call, int from, int to, int i)
{
    return mix(call->seed + call->round, from * RANKS_MAX + (deals(call) ? to : 0), i) | 1 << 16;
}

/* The v forms have their blocks in reverse, with gaps. */
static void lay_out(const struct any_call *call, const int *counts, int *at, int *bytes_at,
                    int stride)
{
    bool has_gaps = call->collective >= ANY_GATHERV && call->collective <= ANY_ALLTOALLW;
    for (int turn = 0, next = 0; turn < call->size; turn++) {
        int i = has_gaps ? call->size - 1 - turn : turn;
        at[i] = next;
        bytes_at[i] = next * stride * 4;
        next += counts[i] + has_gaps;
    }
}

static size_t buffer_length(const struct any_call *call)
{
    return (size_t)2 * (call->most + 1) * call->size;
}

/* Whether the call takes this rank's numbers from its receive buffer. */
static bool sends_from_out(const struct any_call *call)
{
    bool rooted = is_one_of(call, ANY_GATHER, ANY_GATHERV) || call->collective == ANY_REDUCE;
    if (call->collective == ANY_BCAST)
        return call->rank == call->root;
    return call->in_place && !scatters(call) && (!rooted || call->rank == call->root);
}

void any_call_refill(struct any_call *call)
{
    call->round++;
    for (size_t i = 0; i < buffer_length(call); i++)
        call->in[i] = call->out[i] = UNTOUCHED;
    bool from_out = sends_from_out(call);
    unsigned *buffer = from_out ? call->out : call->in;
    size_t stride = from_out ? call->out_stride : call->in_stride;
    for (int to = 0; to < (deals(call) ? call->size : 1); to++) {
        int at = !deals(call) ? (from_out && gathers(call) ? call->out_at[call->rank] : 0)
                 : from_out && !reduces(call) ? call->out_at[to]
                                              : call->in_at[to];
        for (int i = 0; i < call->in_counts[to]; i++)
            buffer[(at + i) * stride] = number(call, call->rank, to, i);
    }
}

static MPI_Datatype strided(int stride)
{
    MPI_Datatype type = MPI_UNSIGNED;
    if (stride > 1) {
        MPI_Type_create_resized(MPI_UNSIGNED, 0, (MPI_Aint)4 * stride, &type);
        MPI_Type_commit(&type);
    }
    return type;
}

#define IN_FORM(blocking, nonblocking, ...)                                                        \
    REQUIRE(MPI_SUCCESS == (call->form == BLOCKING ? MPI_##blocking(__VA_ARGS__)                   \
                            : call->form == NONBLOCKING                                            \
                                ? MPI_##nonblocking(__VA_ARGS__, request)                          \
                                : INIT(blocking)(__VA_ARGS__, MPI_INFO_NULL, request)));           \
    break

static void call_mpi(struct any_call *call, MPI_Op op, MPI_Request *request)
{
    MPI_Datatype in_type = call->in_types[0], out_type = call->out_types[0];
    MPI_Comm comm = call->comm;
    int root = call->root, most = call->most;
    bool is_root = call->rank == root;
    const void *in = sends_from_out(call) ? MPI_IN_PLACE : call->in;
    void *out = call->out, *out_at_root = is_root ? out : unreadable;
    const void *in_at_root = is_root ? in : unreadable;
    void *own_out = call->in_place && is_root ? MPI_IN_PLACE : out;
    switch (call->collective) {
    case ANY_BARRIER:
        IN_FORM(Barrier, Ibarrier, comm);
    case ANY_BCAST:
        IN_FORM(Bcast, Ibcast, out, most, out_type, root, comm);
    case ANY_GATHER:
        IN_FORM(Gather, Igather, in, most, in_type, out_at_root, most, out_type, root, comm);
    case ANY_SCATTER:
        IN_FORM(Scatter, Iscatter, in_at_root, most, in_type, own_out, most, out_type, root, comm);
    case ANY_ALLGATHER:
        IN_FORM(Allgather, Iallgather, in, most, in_type, out, most, out_type, comm);
    case ANY_ALLTOALL:
        IN_FORM(Alltoall, Ialltoall, in, most, in_type, out, most, out_type, comm);
    case ANY_GATHERV:
        IN_FORM(Gatherv, Igatherv, in, call->in_counts[0], in_type, out_at_root,
                is_root ? call->out_counts : NULL, is_root ? call->out_at : NULL, out_type, root,
                comm);
    case ANY_SCATTERV:
        IN_FORM(Scatterv, Iscatterv, in_at_root, is_root ? call->in_counts : NULL,
                is_root ? call->in_at : NULL, in_type, own_out, call->out_counts[0], out_type, root,
                comm);
    case ANY_ALLGATHERV:
        IN_FORM(Allgatherv, Iallgatherv, in, call->in_counts[0], in_type, out, call->out_counts,
                call->out_at, out_type, comm);
    case ANY_ALLTOALLV:
        IN_FORM(Alltoallv, Ialltoallv, in, call->in_counts, call->in_at, in_type, out,
                call->out_counts, call->out_at, out_type, comm);
    case ANY_ALLTOALLW:
        IN_FORM(Alltoallw, Ialltoallw, in, call->in_counts, call->in_bytes_at, call->in_types, out,
                call->out_counts, call->out_bytes_at, call->out_types, comm);
    case ANY_REDUCE:
        IN_FORM(Reduce, Ireduce, in, out_at_root, most, in_type, op, root, comm);
    case ANY_ALLREDUCE:
        IN_FORM(Allreduce, Iallreduce, in, out, most, in_type, op, comm);
    case ANY_SCAN:
        IN_FORM(Scan, Iscan, in, out, most, in_type, op, comm);
    case ANY_EXSCAN:
        IN_FORM(Exscan, Iexscan, in, out, most, in_type, op, comm);
    case ANY_REDUCE_SCATTER_BLOCK:
        IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, in, out, most, in_type, op, comm);
    default:
        IN_FORM(Reduce_scatter, Ireduce_scatter, in, out, call->in_counts, in_type, op, comm);
    }
}

void any_call_make(struct any_call *call, MPI_Request *request)
{
    int rank = call->rank = rank_in(call->comm), size = call->size = size_of(call->comm);
    call->in_place = mix(call->seed, 0, 2) % 3 == 0;
    call->composes = reduces(call) && mix(call->seed, 0, 3) % 2;
    call->in_stride = 1 + (int)(mix(call->seed, rank, 4) % 2);
    call->out_stride = 1 + (int)(mix(call->seed, rank, 5) % 2);
    if (reduces(call))
        call->in_stride = call->out_stride = 1 + (call->composes && mix(call->seed, 0, 4) % 2);
    MPI_Datatype in_type = strided(call->in_stride), out_type = strided(call->out_stride);
    for (int i = 0; i < size; i++) {
        call->in_counts[i] = count_between(call, rank, i);
        call->out_counts[i] = count_between(call, i, rank);
        call->in_types[i] = in_type;
        call->out_types[i] = out_type;
    }
    lay_out(call, call->in_counts, call->in_at, call->in_bytes_at, call->in_stride);
    lay_out(call, call->out_counts, call->out_at, call->out_bytes_at, call->out_stride);
    call->in = malloc(buffer_length(call) * sizeof *call->in);
    call->out = malloc(buffer_length(call) * sizeof *call->out);
    any_call_refill(call);

    MPI_Op op = MPI_SUM;
    if (call->composes)
        MPI_Op_create(compose_each, 0, &op);
    *request = MPI_REQUEST_NULL;
    call_mpi(call, op, request);
    if (call->composes)
        MPI_Op_free(&op);
    if (call->in_stride > 1)
        MPI_Type_free(&in_type);
    if (call->out_stride > 1)
        MPI_Type_free(&out_type);
}

static void check_reduction(const struct any_call *call)
{
    int ranks = is_one_of(call, ANY_SCAN, ANY_EXSCAN) ? call->rank + (call->collective == ANY_SCAN)
                                                      : call->size;
    if (ranks == 0 || (call->collective == ANY_REDUCE && call->rank != call->root))
        return;
    for (int i = 0; i < call->out_counts[0]; i++) {
        unsigned result = number(call, 0, call->rank, i);
        for (int from = 1; from < ranks; from++) {
            unsigned next = number(call, from, call->rank, i);
            result = call->composes ? compose(result, next) : result + next;
        }
        REQUIRE(call->out[(size_t)i * call->out_stride] == result);
        REQUIRE(call->out_stride == 1 || call->out[2 * i + 1] == UNTOUCHED);
    }
}

void any_call_check(const struct any_call *call)
{
    bool is_root = call->rank == call->root,
         from_root = scatters(call) || call->collective == ANY_BCAST;
    if (reduces(call))
        check_reduction(call);
    if (reduces(call) || call->collective == ANY_BARRIER ||
        (is_one_of(call, ANY_GATHER, ANY_GATHERV) && !is_root) ||
        (scatters(call) && is_root && call->in_place))
        return;
    size_t written = 0, expected = 0;
    for (int block = 0; block < (from_root ? 1 : call->size); block++) {
        int from = from_root ? call->root : block, at = from_root ? 0 : call->out_at[block];
        for (int i = 0; i < call->out_counts[from]; i++, expected++)
            REQUIRE(call->out[(size_t)(at + i) * call->out_stride] ==
                    number(call, from, call->rank, i));
    }
    for (size_t i = 0; i < buffer_length(call); i++)
        written += call->out[i] != UNTOUCHED;
    REQUIRE(written == expected);
}

void any_call_free(struct any_call *call)
{
    free(call->in);
    free(call->out);
}

void any_call_run(struct any_call call)
{
    MPI_Request request;
    any_call_make(&call, &request);
    for (int starts = 0; starts < (call.form == PERSISTENT ? 2 : 1); starts++) {
        if (call.form == PERSISTENT) {
            any_call_refill(&call);
            MPI_Start(&request);
        }
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know these calls. */
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        any_call_check(&call);
    }
    REQUIRE((request != MPI_REQUEST_NULL) == (call.form == PERSISTENT));
    if (call.form == PERSISTENT)
        MPI_Request_free(&request);
    any_call_free(&call);
}
