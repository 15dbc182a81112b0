/* Fetch&Add cells, on the processor's own atomic instructions. */
#include "shm.h"

/* Neighbours lie in different cache lines, so that a lock's words do not slow each other. */
static _Atomic uint64_t *cell_at(struct segment *segment, int index)
{
    enum { PER_LINE = 8, LINES = SHM_CELLS / PER_LINE };
    return &segment->cells[(unsigned)index % LINES * PER_LINE + (unsigned)index / LINES];
}

uint64_t shm_cell(struct segment *segment, const struct operation *operation)
{
    _Atomic uint64_t *cell = cell_at(segment, operation->cell.index);
    uint64_t operand = operation->cell.operand;
    if (operation->cell.op == PAPERS_FETCH_ADD)
        return atomic_fetch_add(cell, operand);
    uint64_t old = atomic_load(cell);
    if (operation->cell.op == CELL_LOAD)
        return old;
    while (!atomic_compare_exchange_weak(
        cell, &old, cell_apply(operation->cell.op, old, operand, operation->cell.expected)))
        continue;
    return old;
}

static int claim(struct segment *segment, struct operation *operation)
{
    int count = operation->cells.count;
    int first = cells_claim(segment->cells_taken, SHM_CELLS, count);
    if (first < 0)
        return fault_set(PAPERS_ELIMIT, "the box has no %d free cells in a row", count);
    for (int i = first; i < first + count; i++)
        atomic_store(cell_at(segment, i), 0);
    operation->result = (uint64_t)first;
    return 0;
}

int shm_allocate_cells(struct shm_box *box, struct operation *operation)
{
    int status = PAPERS_PENDING;
    pthread_mutex_lock(&box->lock);
    if (segment_try_lock(&box->file)) {
        status = 0;
        if (operation->kind == OPERATION_CELLS_ALLOC)
            status = claim(box->segment, operation);
        else
            cells_release(box->segment->cells_taken, operation->cells.first,
                          operation->cells.count);
        segment_unlock(&box->file);
    }
    pthread_mutex_unlock(&box->lock);
    return status;
}
