/* A window's bytes, elements and locks, as operations on 64-bit cells. */
#include "window.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a cell's first bytes are its low ones");

/* The bytes of a range that lie in its first cell. */
struct piece {
    size_t cell, skip, bytes;
    bool whole;
};

static struct piece first_piece(const struct window *window, int rank, size_t offset, size_t bytes)
{
    const struct target *target = &window->targets[rank];
    size_t cell_bytes = (size_t)1 << target->cell_shift, skip = offset & (cell_bytes - 1);
    if (bytes > cell_bytes - skip)
        bytes = cell_bytes - skip;
    return (struct piece){target->data + (offset >> target->cell_shift), skip, bytes,
                          bytes == cell_bytes};
}

int cells_read(const struct window *window, int rank, size_t offset, void *out, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct piece piece = first_piece(window, rank, offset + done, bytes - done);
        int64_t value;
        int error = papers_load(window->cells, piece.cell, &value);
        if (error)
            return error;
        memcpy((char *)out + done, (char *)&value + piece.skip, piece.bytes);
        done += piece.bytes;
    }
    return 0;
}

/* Widens an integer so that unsigned comparison orders it. */
static uint64_t sort_key(const struct basic *basic, const void *element)
{
    uint64_t key = 0;
    memcpy(&key, element, (size_t)basic->size);
    return key ^ (uint64_t)basic->is_signed << (8 * basic->size - 1);
}

/* Changes a copy of an element as `update` says. */
static int apply(const struct update *update, void *element)
{
    const struct basic *basic = update->basic;
    if (update->op == MPI_NO_OP ||
        (update->expected && memcmp(element, update->expected, (size_t)basic->span) != 0))
        return 0;
    bool replace = update->op == MPI_REPLACE;
    if (basic->integer && (update->op == MPI_MIN || update->op == MPI_MAX)) {
        /* Not left to MPI, since MPICH 4.0 compares unsigned numbers as signed. */
        if ((sort_key(basic, update->operand) < sort_key(basic, element)) !=
            (update->op == MPI_MIN))
            return 0;
        replace = true;
    }
    if (replace) {
        basic_copy(basic, element, update->operand, 1);
        return 0;
    }
    alignas(max_align_t) char operand[ELEMENT_BYTES_MAX] = {0};
    basic_copy(basic, operand, update->operand, 1);
    return PMPI_Reduce_local(operand, element, 1, basic->handle, update->op) ? MPI_ERR_OP : 0;
}

/* Works on any element within one cell, and leaves the cell's other bytes alone. */
OUT_OF_LINE int update_by_retrying(const struct window *window, struct piece piece,
                                   const struct update *update)
{
    int64_t before, seen;
    int error = papers_load(window->cells, piece.cell, &seen);
    while (!error) {
        alignas(max_align_t) char element[ELEMENT_BYTES_MAX] = {0};
        int64_t after = before = seen;
        memcpy(element, (char *)&before + piece.skip, piece.bytes);
        error = apply(update, element);
        memcpy((char *)&after + piece.skip, element, piece.bytes);
        if (!error && after != before)
            error = papers_compare_swap(window->cells, piece.cell, before, after, &seen);
        if (seen == before)
            break;
    }
    if (!error)
        basic_copy(update->basic, update->old, (char *)&seen + piece.skip, 1);
    return error;
}

int cells_write(const struct window *window, int rank, size_t offset, const void *in, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct piece piece = first_piece(window, rank, offset + done, bytes - done);
        int64_t value = 0, old;
        memcpy(&value, (const char *)in + done, piece.bytes);
        int length = (int)piece.bytes;
        struct basic run = {.size = length, .span = length, .extent = length};
        struct update update = {&run, MPI_REPLACE, &value, NULL, &old};
        int error = piece.whole ? papers_store(window->cells, piece.cell, value)
                                : update_by_retrying(window, piece, &update);
        if (error)
            return error;
        done += piece.bytes;
    }
    return 0;
}

/*
 * The box's own operation for an element that fills its cell, or -1. A cell of four bytes gathers
 * carries in its upper half, which nobody reads but which would upset a comparison.
 */
static int native_operation(const struct update *update)
{
    const struct basic *basic = update->basic;
    MPI_Op op = update->op;
    if (op == MPI_REPLACE && basic->size == basic->span)
        return PAPERS_FETCH_SWAP;
    if (!basic->integer)
        return -1;
    if (op == MPI_SUM)
        return PAPERS_FETCH_ADD;
    if (op == MPI_BAND || op == MPI_BOR || op == MPI_BXOR)
        return op == MPI_BAND  ? PAPERS_FETCH_AND
               : op == MPI_BOR ? PAPERS_FETCH_OR
                               : PAPERS_FETCH_XOR;
    if (op == MPI_MIN && basic->size == 8)
        return basic->is_signed ? PAPERS_FETCH_MIN : PAPERS_FETCH_UMIN;
    if (op == MPI_MAX && basic->size == 8)
        return basic->is_signed ? PAPERS_FETCH_MAX : PAPERS_FETCH_UMAX;
    return -1;
}

INLINE int update_natively(const struct window *window, size_t cell, size_t bytes, int operation,
                           const struct update *update)
{
    int64_t operand = 0, expected, old;
    int error;
    memcpy(&operand, update->operand, bytes);
    if (update->expected) {
        memcpy(&expected, update->expected, sizeof expected);
        error = papers_compare_swap(window->cells, cell, expected, operand, &old);
    } else {
        error = papers_fetch_op(window->cells, cell, (papers_fetch_t)operation, operand, &old);
    }
    if (!error)
        memcpy(update->old, &old, bytes);
    return error;
}

/* MPI promises atomicity only among like elements, and all of those come this way too. */
OUT_OF_LINE int update_across_cells(const struct window *window, int rank, size_t offset,
                                    const struct update *update)
{
    alignas(max_align_t) char old[ELEMENT_BYTES_MAX] = {0}, element[ELEMENT_BYTES_MAX];
    size_t span = (size_t)update->basic->span;
    int error = cells_lock(window, WIDE_LOCK_CELL, true);
    if (error)
        return error;
    error = cells_read(window, rank, offset, old, span);
    memcpy(element, old, sizeof old);
    if (!error)
        error = apply(update, element);
    if (!error && memcmp(element, old, span) != 0)
        error = cells_write(window, rank, offset, element, span);
    basic_copy(update->basic, update->old, old, 1);
    int unlocked = cells_unlock(window, WIDE_LOCK_CELL, true);
    return error ? error : unlocked;
}

int cells_update(const struct window *window, int rank, size_t offset, const struct update *update)
{
    size_t span = (size_t)update->basic->span;
    struct piece piece = first_piece(window, rank, offset, span);
    if (piece.bytes < span)
        return update_across_cells(window, rank, offset, update);
    int operation = piece.whole && (span == 8 || !update->expected) ? native_operation(update) : -1;
    if (operation < 0)
        return update_by_retrying(window, piece, update);
    return span == 8 ? update_natively(window, piece.cell, 8, operation, update)
                     : update_natively(window, piece.cell, 4, operation, update);
}

struct awaited {
    papers_cells_t *cells;
    size_t cell;
    uint64_t mask, value;
};

static int has_come(void *context)
{
    const struct awaited *awaited = context;
    int64_t now;
    int error = papers_load(awaited->cells, awaited->cell, &now);
    return error ? error : ((uint64_t)now ^ awaited->value) & awaited->mask ? PAPERS_PENDING : 0;
}

int cells_await(const struct window *window, size_t cell, uint64_t mask, uint64_t value)
{
    struct awaited awaited = {window->cells, cell, mask, value};
    return papers_wait_until(window->group, has_come, &awaited);
}

/*
 * The first cell counts requests and the second releases: writers in the low half, readers in the
 * high one. A writer waits for everyone who asked before it, and a reader for the writers alone.
 */
static int64_t ticket(bool exclusive)
{
    return exclusive ? 1 : INT64_C(1) << 32;
}

int cells_lock(const struct window *window, size_t cell, bool exclusive)
{
    int64_t ahead;
    int error = papers_fetch_add(window->cells, cell, ticket(exclusive), &ahead);
    return error ? error
                 : cells_await(window, cell + 1, exclusive ? UINT64_MAX : UINT32_MAX,
                               (uint64_t)ahead);
}

int cells_unlock(const struct window *window, size_t cell, bool exclusive)
{
    return papers_fetch_add(window->cells, cell + 1, ticket(exclusive), NULL);
}
