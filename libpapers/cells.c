/* Fetch&Add cells: handles on them, and the operations. */
#include "internal.h"

#include <limits.h>
#include <stdlib.h>

enum { BEYOND_ANY_BOX = UINT16_MAX };

struct papers_cells {
    papers_t *group;
    papers_cells_t *next;
    int first, count;
};

static int run_allocator(papers_t *group, operation_kind kind, int *first, int count)
{
    papers_request_t request;
    request_prepare(&request, group, kind);
    request.operation.cells.first = *first;
    request.operation.cells.count = count;
    int status = request_run(&request);
    if (status == 0 && kind == OPERATION_CELLS_ALLOC)
        *first = (int)request.operation.result;
    return status;
}

/* Nothing is taken from the box until every member has come, since one may give up waiting. */
static int agree_on_count(papers_t *group, int count, bool have_handle)
{
    int32_t said[] = {count, -count, have_handle};
    int status = BLOCKING(group, papers_reduce(group, said, said, 3, PAPERS_I32, PAPERS_MIN));
    if (status == 0 && said[0] != -said[1])
        return fault_set(PAPERS_EMISMATCH,
                         "the nodes asked for different counts of cells, from %d to %d", said[0],
                         -said[1]);
    if (status == 0 && !said[2])
        return fault_set(PAPERS_ENOMEM, "a member could not allocate the cells: out of memory");
    return status;
}

/* The first member asks the box, and everybody learns its answer. */
static int claim(papers_t *group, int count, int *first)
{
    int status = group->rank == 0 ? run_allocator(group, OPERATION_CELLS_ALLOC, first, count) : 0;
    if (status && status != PAPERS_ELIMIT)
        return group_give_up(group, status);
    bool claimed = group->rank == 0 && status == 0;
    *first = status ? -1 : *first;
    status = BLOCKING(group, papers_bcast(group, first, 1, PAPERS_I32, 0));
    if (status == 0)
        return *first < 0 ? fault_set(PAPERS_ELIMIT, "the box has no %d free cells in a row", count)
                          : 0;
    /* After a timeout the others can still finish the broadcast, and then use the cells. */
    if (claimed && wait_was_ended(status)) {
        orphans_add(group, *first, count, true);
    } else if (claimed) {
        struct fault cause = *fault_latest();
        run_allocator(group, OPERATION_CELLS_FREE, first, count);
        fault_restore(&cause);
    }
    return status;
}

static int claim_or_reclaim(papers_t *group, int count, int *first)
{
    int status = claim(group, count, first);
    if (status != PAPERS_ELIMIT)
        return status;
    bool reclaimed = false;
    status = orphans_reclaim(group, &reclaimed);
    return status ? status : reclaimed ? claim(group, count, first) : PAPERS_ELIMIT;
}

int papers_cells_alloc(papers_t *group, size_t count, papers_cells_t **cells)
{
    if (cells)
        *cells = NULL;
    if (!group || !cells)
        return fault_null(group ? "cells" : "group");
    if (count == 0)
        return fault_set(PAPERS_EINVAL, "the count of cells is 0");

    papers_cells_t *handle = malloc(sizeof *handle);
    int first = 0;
    int asked = count < BEYOND_ANY_BOX ? (int)count : BEYOND_ANY_BOX;
    int status = agree_on_count(group, asked, handle != NULL);
    if (status == 0)
        status = asked == BEYOND_ANY_BOX ? fault_set(PAPERS_ELIMIT, "no box has %zu cells", count)
                                         : claim_or_reclaim(group, asked, &first);
    if (status || !handle) {
        free(handle);
        return status;
    }
    *handle = (papers_cells_t){group, group->cells, first, (int)count};
    group->cells = *cells = handle;
    return 0;
}

static int cell_queue_is_empty(void *job)
{
    return atomic_load(&((struct job *)job)->cell_queue.busy) ? PAPERS_PENDING : 0;
}

/* All wait until the box has the cells back, since any may ask for them next in another group. */
int cells_give_back(papers_t *group, int first, int count)
{
    int status = group->rank == 0 ? run_allocator(group, OPERATION_CELLS_FREE, &first, count) : 0;
    /* Not papers_barrier(), which would resume one that has timed out. */
    return status ? group_give_up(group, status) : BLOCKING(group, papers_any(group, 0, &(int){0}));
}

int papers_cells_free(papers_cells_t *cells)
{
    if (!cells)
        return 0;
    papers_t *group = cells->group;
    int32_t first[2] = {cells->first, -cells->first};
    int status = group_give_up(group, papers_wait_until(group, cell_queue_is_empty, group->job));
    bool idle = status == 0;
    if (status == 0)
        status = BLOCKING(group, papers_reduce(group, first, first, 2, PAPERS_I32, PAPERS_MIN));
    if (status == 0 && first[0] != -first[1])
        status = fault_set(PAPERS_EMISMATCH, "the nodes freed different cells");
    bool returning = status == 0;
    if (returning)
        status = cells_give_back(group, cells->first, cells->count);
    /* Only the first member is sure what became of a free that all may have entered. */
    if (status && idle && !(returning && group->rank == 0))
        orphans_add(group, cells->first, cells->count,
                    group->rank == 0 || !(returning || wait_was_ended(status)));

    papers_cells_t **place = &group->cells;
    while (*place != cells)
        place = &(*place)->next;
    *place = cells->next;
    free(cells);
    return status;
}

void cells_drop(papers_t *group)
{
    for (papers_cells_t *each = group->cells, *next; each; each = next) {
        next = each->next;
        orphans_add(group, each->first, each->count, true);
        free(each);
    }
}

/* In place of a place for the request: run the call now. */
static papers_request_t *blocking;

struct cell_call {
    int op;
    int64_t operand, expected;
    int64_t *old;
};

INLINE int submit(papers_cells_t *cells, size_t index, struct cell_call call,
                  papers_request_t **posted)
{
    if (!cells)
        return fault_null("cells");
    if (index >= (size_t)cells->count)
        return fault_set(PAPERS_EINVAL, "cell %zu is outside the %d allocated", index,
                         cells->count);
    if (call.op < 0)
        return fault_set(PAPERS_EINVAL, "the operation is not a papers_fetch_t");
    if (call.op == CELL_LOAD && !call.old)
        return fault_null("value");
    struct job *job = cells->group->job;
    papers_request_t request;
    request.operation.kind = OPERATION_CELL;
    request.operation.cell.op = call.op;
    request.operation.cell.index = cells->first + (int)index;
    request.operation.cell.operand = (uint64_t)call.operand;
    request.operation.cell.expected = (uint64_t)call.expected;

    /* The rest of the request is filled in only if it must wait. */
    bool direct = posted == &blocking && !job->recorder && !queue_is_busy(&job->cell_queue);
    int status =
        direct ? job->driver->start(job->everyone, &request.operation, true) : PAPERS_PENDING;
    if (status == 0 && call.old)
        *call.old = (int64_t)request.operation.result;
    if (LIKELY(status != PAPERS_PENDING))
        return status;
    request_prepare(&request, cells->group, OPERATION_CELL);
    request.old = call.old;
    if (!direct)
        return posted == &blocking ? request_run(&request) : request_post(&request, posted);
    request_take_over(&request, status);
    return request_wait_pending(&request);
}

static int checked(papers_fetch_t op)
{
    return (unsigned)op <= PAPERS_FETCH_SWAP ? (int)op : -1;
}

int papers_fetch_add(papers_cells_t *cells, size_t index, int64_t value, int64_t *old)
{
    return submit(cells, index, (struct cell_call){PAPERS_FETCH_ADD, value, 0, old}, &blocking);
}

int papers_fetch_add_post(papers_cells_t *cells, size_t index, int64_t value, int64_t *old,
                          papers_request_t **request)
{
    return submit(cells, index, (struct cell_call){PAPERS_FETCH_ADD, value, 0, old}, request);
}

int papers_fetch_op(papers_cells_t *cells, size_t index, papers_fetch_t op, int64_t value,
                    int64_t *old)
{
    return submit(cells, index, (struct cell_call){checked(op), value, 0, old}, &blocking);
}

int papers_fetch_op_post(papers_cells_t *cells, size_t index, papers_fetch_t op, int64_t value,
                         int64_t *old, papers_request_t **request)
{
    return submit(cells, index, (struct cell_call){checked(op), value, 0, old}, request);
}

int papers_compare_swap(papers_cells_t *cells, size_t index, int64_t expected, int64_t value,
                        int64_t *old)
{
    return submit(cells, index, (struct cell_call){CELL_COMPARE_SWAP, value, expected, old},
                  &blocking);
}

int papers_compare_swap_post(papers_cells_t *cells, size_t index, int64_t expected, int64_t value,
                             int64_t *old, papers_request_t **request)
{
    return submit(cells, index, (struct cell_call){CELL_COMPARE_SWAP, value, expected, old},
                  request);
}

int papers_load(papers_cells_t *cells, size_t index, int64_t *value)
{
    return submit(cells, index, (struct cell_call){CELL_LOAD, 0, 0, value}, &blocking);
}

int papers_load_post(papers_cells_t *cells, size_t index, int64_t *value,
                     papers_request_t **request)
{
    return submit(cells, index, (struct cell_call){CELL_LOAD, 0, 0, value}, request);
}

int papers_store(papers_cells_t *cells, size_t index, int64_t value)
{
    return submit(cells, index, (struct cell_call){PAPERS_FETCH_SWAP, value, 0, NULL}, &blocking);
}

int papers_store_post(papers_cells_t *cells, size_t index, int64_t value,
                      papers_request_t **request)
{
    return submit(cells, index, (struct cell_call){PAPERS_FETCH_SWAP, value, 0, NULL}, request);
}
