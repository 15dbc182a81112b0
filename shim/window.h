/*
 * A window whose public copy is in the box's cells. MPI's own window still exists, for its handle,
 * attributes and error handler, but no epoch is ever opened on it.
 */
#ifndef SHIM_WINDOW_H
#define SHIM_WINDOW_H

#include "collectives.h"
#include "datatype.h"

#include <stdatomic.h>

/* On one rank: with papers_atomics=true, and with only PAPERS_MPI_ATOMICS=1. */
enum { WINDOW_BYTES_MAX = 4096, UNASKED_WINDOW_BYTES_MAX = 256 };

/* The window's cells: its lock for wide elements, then each rank's control cells and data. */
enum { WIDE_LOCK_CELL = 0, SHARED_CELLS = 2 };
enum { LOCK_CELL = 0, COMPLETED_CELL = 2, POSTED_CELLS = 3 /* a mask of the window's ranks */ };

typedef enum { UNLOCKED, LOCKED_UNCHECKED, LOCKED_SHARED, LOCKED_EXCLUSIVE } lock_state;

/* One rank's part of the window, and this rank's access to it. */
struct target {
    int bytes;
    int cell_shift; /* a cell holds 1 << cell_shift of those bytes */
    MPI_Aint unit;
    size_t control, data; /* cell numbers */
    lock_state lock;
    bool started;
};

struct window {
    MPI_Win handle;
    papers_t *group;
    papers_cells_t *cells;
    int rank, size;
    unsigned char *memory; /* the private copy */
    unsigned char *shadow; /* what both copies held when they last agreed */

    bool fenced, locked_all, started, posted;
    atomic_int locks;
    int origins; /* that were named to MPI_Win_post */
    struct target targets[];
};

/* ---- window.c ---- */

/* Collective: moves a window that MPI has just made into the box. */
outcome window_adopt(MPI_Win win, void *base, MPI_Aint bytes, MPI_Aint unit, MPI_Info info,
                     MPI_Comm comm);

/* NULL for a plain window. */
struct window *window_find(MPI_Win win);

/* Gives the MPI code for `result`, an MPI class or a libpapers error, through the handler. */
int window_outcome(const struct window *window, int result);

/* Private to public, and back. All functions below return as window_outcome() takes. */
int window_push(struct window *window);
int window_pull(struct window *window);

/* MPI_Barrier calls these while there are windows in the box. They return MPI codes. */
extern HIDDEN atomic_int window_count;
int windows_before_barrier(void);
int windows_after_barrier(void);

void windows_stop(void);

/* ---- window_cells.c ---- */

enum { ELEMENT_BYTES_MAX = 32 };

/* An atomic change of one element. The values are in their form in memory. */
struct update {
    const struct basic *basic;
    MPI_Op op;
    const void *operand;
    const void *expected; /* if not NULL, nothing is changed unless the element equals this */
    void *old;
};

int cells_read(const struct window *window, int rank, size_t offset, void *out, size_t bytes);
int cells_write(const struct window *window, int rank, size_t offset, const void *in, size_t bytes);
int cells_update(const struct window *window, int rank, size_t offset, const struct update *update);

/* Waits until the bits `mask` of a cell are those of `value`. */
int cells_await(const struct window *window, size_t cell, uint64_t mask, uint64_t value);

/* A fair readers-writer lock in two cells. */
int cells_lock(const struct window *window, size_t cell, bool exclusive);
int cells_unlock(const struct window *window, size_t cell, bool exclusive);

/* ---- window_access.c ---- */

/* Any communication call. A Put replaces, a Get is MPI_NO_OP, and neither is atomic. */
struct access {
    const struct side *origin, *result; /* NULL if the call has none */
    int rank;
    MPI_Aint displacement;
    MPI_Count count;
    MPI_Datatype type;
    MPI_Op op;
    bool atomic;
};

outcome offload_access(MPI_Win win, const struct access *access);
outcome offload_request_access(MPI_Win win, const struct access *access, MPI_Request *request);

/* Fetch_and_op, or with `expected`, Compare_and_swap. */
outcome offload_atomic(MPI_Win win, int rank, MPI_Aint displacement, MPI_Datatype type,
                       struct update *update);

#endif
