/* Put, Get and the accumulates on a window in the box. Each is complete when it returns. */
#include "window.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int check_epoch(const struct window *window, int rank)
{
    if (rank < 0 || rank >= window->size)
        return MPI_ERR_RANK;
    const struct target *target = &window->targets[rank];
    return target->lock || target->started || window->fenced ? 0 : MPI_ERR_RMA_SYNC;
}

static int check_operator(const struct basic *basic, MPI_Op op)
{
    if (basic->size == 0 || basic->extent > ELEMENT_BYTES_MAX)
        return MPI_ERR_TYPE;
    if (op == MPI_REPLACE || op == MPI_NO_OP)
        return 0;
    int box_op = operator_find(op);
    return box_op >= 0 && basic->legal_ops >> box_op & 1 ? 0 : MPI_ERR_OP;
}

/* Finds the byte at `displacement`, if the bytes from `low` up to `high` beyond it are inside. */
static int locate(const struct target *target, MPI_Aint displacement, int64_t low, int64_t high,
                  int64_t *offset)
{
    if (displacement < 0)
        return MPI_ERR_DISP;
    bool outside = __builtin_mul_overflow(displacement, target->unit, offset) || low < -*offset ||
                   high > target->bytes - *offset;
    return outside ? MPI_ERR_RMA_RANGE : 0;
}

static int atomic(const struct window *window, int rank, MPI_Aint displacement, MPI_Datatype type,
                  struct update *update)
{
    struct basic rare;
    struct buffer checked;
    int error = check_epoch(window, rank);
    if (error)
        return error;
    if (!update->old || (!update->operand && update->op != MPI_NO_OP))
        return MPI_ERR_ARG;
    update->basic = basic_find(type);
    if (!update->basic) {
        error = buffer_describe(&checked, update->old, 1, type);
        if (error)
            return error;
        basic_of(type, &rare);
        if (rare.handle != type)
            return MPI_ERR_TYPE;
        update->basic = &rare;
    }
    int64_t offset;
    error = check_operator(update->basic, update->op);
    if (!error)
        error = locate(&window->targets[rank], displacement, 0, update->basic->span, &offset);
    if (!error)
        error = cells_update(window, rank, (size_t)offset, update);
    update->basic = NULL;
    return error;
}

outcome offload_atomic(MPI_Win win, int rank, MPI_Aint displacement, MPI_Datatype type,
                       struct update *update)
{
    const struct window *window = window_find(win);
    if (!window)
        return -WHY_PLAIN_WINDOW;
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return window_outcome(window, atomic(window, rank, displacement, type, update));
}

/* An access of any datatypes, as packed bytes and the place in the window of each. */
struct transfer {
    const struct window *window;
    const struct access *access;
    struct buffer origin, result, target;
    bool writes;
    int64_t offset;
    size_t bytes;
    uint16_t *places; /* NULL if they run on from `offset` */
    unsigned char *sent, *fetched;
};

static int describe_sides(struct transfer *transfer)
{
    const struct access *access = transfer->access;
    const struct side *origin = access->origin, *result = access->result;
    transfer->writes = origin && access->op != MPI_NO_OP;
    if (!result && !transfer->writes)
        return MPI_ERR_OP;
    int error = buffer_describe(&transfer->target, transfer, access->count, access->type);
    if (!error && transfer->writes)
        error = buffer_describe(&transfer->origin, origin->base, origin->count, origin->type);
    if (!error && result)
        error = buffer_describe(&transfer->result, result->base, result->count, result->type);
    if (error)
        return error;
    if (transfer->origin.bytes > transfer->target.bytes ||
        (result && transfer->result.bytes < transfer->target.bytes))
        return MPI_ERR_TRUNCATE;
    transfer->bytes = (size_t)(result ? transfer->target.bytes : transfer->origin.bytes);
    return 0;
}

static int check_range(struct transfer *transfer)
{
    const struct access *access = transfer->access;
    MPI_Count lower, extent, first, span;
    int64_t stride;
    PMPI_Type_get_extent_x(access->type, &lower, &extent);
    PMPI_Type_get_true_extent_x(access->type, &first, &span);
    if (__builtin_mul_overflow(access->count - 1, extent, &stride) || stride > WINDOW_BYTES_MAX ||
        stride < -WINDOW_BYTES_MAX || transfer->target.bytes > LIMIT_MAX)
        return MPI_ERR_RMA_RANGE;
    if (transfer->result.bytes > INT_MAX && !transfer->result.dense)
        return MPI_ERR_COUNT;
    return locate(&transfer->window->targets[access->rank], access->displacement,
                  first + (stride < 0 ? stride : 0), first + span + (stride > 0 ? stride : 0),
                  &transfer->offset);
}

/* Packing a stand-in window whose bytes spell their own places shows where a datatype reaches. */
static void map_places(struct transfer *transfer)
{
    unsigned char stand_in[WINDOW_BYTES_MAX], *digits = transfer->fetched;
    struct buffer target = transfer->target;
    target.base = (char *)stand_in + transfer->offset;
    for (int shift = 0; shift <= 8; shift += 8) {
        for (int place = 0; place < transfer->window->targets[transfer->access->rank].bytes;
             place++)
            stand_in[place] = (unsigned char)(place >> shift);
        buffer_pack(&target, 0, 1, digits);
        for (size_t i = 0; i < transfer->bytes; i++)
            transfer->places[i] |= (uint16_t)(digits[i] << shift);
    }
}

static size_t place_of(const struct transfer *transfer, size_t byte)
{
    return transfer->places ? transfer->places[byte] : (size_t)transfer->offset + byte;
}

static int copy_runs(const struct transfer *transfer)
{
    int rank = transfer->access->rank, error = 0;
    for (size_t at = 0, run; at < transfer->bytes && !error; at += run) {
        size_t place = place_of(transfer, at);
        for (run = 1; at + run < transfer->bytes && place_of(transfer, at + run) == place + run;)
            run++;
        error = transfer->writes
                    ? cells_write(transfer->window, rank, place, transfer->sent + at, run)
                    : cells_read(transfer->window, rank, place, transfer->fetched + at, run);
    }
    return error;
}

static int update_elements(const struct transfer *transfer)
{
    const struct access *access = transfer->access;
    struct basic basic;
    basic_of(access->type, &basic);
    int error = check_operator(&basic, access->op);
    if (!error && transfer->bytes % (size_t)basic.size != 0)
        error = MPI_ERR_TYPE;
    for (size_t at = 0; at < transfer->bytes && !error; at += (size_t)basic.size) {
        char operand[ELEMENT_BYTES_MAX] = {0}, old[ELEMENT_BYTES_MAX] = {0};
        MPI_Op op = at < transfer->origin.bytes ? access->op : MPI_NO_OP;
        size_t place = place_of(transfer, at);
        if (place + (size_t)basic.span > (size_t)transfer->window->targets[access->rank].bytes)
            return MPI_ERR_TYPE; /* a mixture of predefined datatypes */
        basic_unpack(&basic, operand, transfer->sent + at);
        error = cells_update(transfer->window, access->rank, place,
                             &(struct update){&basic, op, operand, NULL, old});
        basic_pack(&basic, transfer->fetched + at, old);
    }
    return error;
}

static int carry_out(struct transfer *transfer)
{
    const struct buffer *result = &transfer->result;
    if (transfer->places)
        map_places(transfer);
    if (transfer->origin.bytes)
        buffer_pack(&transfer->origin, 0, 1, transfer->sent);
    if (!result->dense && result->bytes > transfer->bytes) /* its tail must stay as it is */
        buffer_pack(result, 0, 1, transfer->fetched);

    int error = transfer->access->atomic ? update_elements(transfer) : copy_runs(transfer);
    if (error || !result->bytes)
        return error;
    if (result->dense)
        memcpy(result->base, transfer->fetched, transfer->bytes);
    else
        buffer_unpack(result, 0, 1, transfer->fetched);
    return 0;
}

static int perform(const struct window *window, const struct access *access)
{
    struct transfer transfer = {.window = window, .access = access};
    if (access->rank == MPI_PROC_NULL)
        return 0;
    int error = check_epoch(window, access->rank);
    if (!error)
        error = describe_sides(&transfer);
    if (error || transfer.bytes == 0)
        return error;
    error = check_range(&transfer);
    if (error)
        return error;

    size_t bytes = (size_t)transfer.target.bytes;
    size_t fetched =
        access->result && !transfer.result.dense ? (size_t)transfer.result.bytes : bytes;
    uint16_t *room = calloc(1, bytes * sizeof *room + bytes + fetched);
    if (!room)
        return MPI_ERR_NO_MEM;
    transfer.places = transfer.target.dense ? NULL : room;
    transfer.sent = (unsigned char *)(room + bytes);
    transfer.fetched = transfer.sent + bytes;
    error = carry_out(&transfer);
    free(room);
    return error;
}

outcome offload_access(MPI_Win win, const struct access *access)
{
    const struct window *window = window_find(win);
    return window ? window_outcome(window, perform(window, access)) : -WHY_PLAIN_WINDOW;
}

outcome offload_request_access(MPI_Win win, const struct access *access, MPI_Request *request)
{
    const struct window *window = window_find(win);
    if (window && !request)
        return window_outcome(window, MPI_ERR_ARG);
    outcome result = offload_access(win, access);
    /* A send to nobody makes a request that is complete. */
    return result ? result : PMPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, shim.quiet, request);
}
