/* The synchronization calls on a window in the box: fences, locks, and post-start-complete-wait. */
#include "window.h"

static bool accessing(const struct window *window)
{
    return window->locks || window->locked_all || window->started;
}

static bool is_rank(const struct window *window, int rank)
{
    return rank >= 0 && rank < window->size;
}

static int fence(struct window *window, int assertion)
{
    if (accessing(window) || window->posted)
        return MPI_ERR_RMA_SYNC;
    window->fenced = !(assertion & MPI_MODE_NOSUCCEED);
    int error = window_push(window);
    if (!error)
        error = papers_barrier(window->group);
    return error ? error : window_pull(window);
}

static int acquire(struct window *window, int rank, lock_state state, int assertion)
{
    struct target *target = &window->targets[rank];
    bool checked = !(assertion & MPI_MODE_NOCHECK);
    int error =
        checked ? cells_lock(window, target->control + LOCK_CELL, state == LOCKED_EXCLUSIVE) : 0;
    if (!error)
        target->lock = checked ? state : LOCKED_UNCHECKED;
    return error;
}

static int release(struct window *window, int rank)
{
    struct target *target = &window->targets[rank];
    lock_state state = target->lock;
    target->lock = UNLOCKED;
    if (state < LOCKED_SHARED)
        return 0;
    return cells_unlock(window, target->control + LOCK_CELL, state == LOCKED_EXCLUSIVE);
}

static int lock(struct window *window, int type, int rank, int assertion)
{
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
        return MPI_ERR_LOCKTYPE;
    if (!is_rank(window, rank))
        return rank == MPI_PROC_NULL ? 0 : MPI_ERR_RANK;
    if (window->targets[rank].lock || window->started)
        return MPI_ERR_RMA_SYNC;
    int error = acquire(window, rank, type == MPI_LOCK_SHARED ? LOCKED_SHARED : LOCKED_EXCLUSIVE,
                        assertion);
    if (error)
        return error;
    window->locks++;
    return window_pull(window);
}

static int unlock(struct window *window, int rank)
{
    if (!is_rank(window, rank))
        return rank == MPI_PROC_NULL ? 0 : MPI_ERR_RANK;
    if (!window->targets[rank].lock || window->locked_all)
        return MPI_ERR_RMA_SYNC;
    window->locks--;
    int error = window_push(window);
    return error ? error : release(window, rank);
}

static int lock_all(struct window *window, int assertion)
{
    if (accessing(window))
        return MPI_ERR_RMA_SYNC;
    window->locked_all = true;
    int error = 0;
    for (int rank = 0; rank < window->size && !error; rank++)
        error = acquire(window, rank, LOCKED_SHARED, assertion);
    return error ? error : window_pull(window);
}

static int unlock_all(struct window *window)
{
    if (!window->locked_all)
        return MPI_ERR_RMA_SYNC;
    window->locked_all = false;
    int error = window_push(window);
    for (int rank = 0; rank < window->size && !error; rank++)
        error = release(window, rank);
    return error;
}

/* Every access is complete when it returns, so a flush has only its arguments to check. */
static int flush(const struct window *window, int rank)
{
    if (!is_rank(window, rank))
        return rank == MPI_PROC_NULL ? 0 : MPI_ERR_RANK;
    return window->targets[rank].lock ? 0 : MPI_ERR_RMA_SYNC;
}

static int flush_all(const struct window *window)
{
    return window->locks || window->locked_all ? 0 : MPI_ERR_RMA_SYNC;
}

static int for_each_member(struct window *window, MPI_Group group,
                           int (*step)(struct window *window, int rank))
{
    MPI_Group everyone;
    int members, error = 0;
    if (group == MPI_GROUP_NULL || PMPI_Group_size(group, &members))
        return MPI_ERR_GROUP;
    PMPI_Win_get_group(window->handle, &everyone);
    for (int member = 0; member < members && !error; member++) {
        int rank;
        PMPI_Group_translate_ranks(group, 1, &member, everyone, &rank);
        error = rank == MPI_UNDEFINED ? MPI_ERR_GROUP : step(window, rank);
    }
    PMPI_Group_free(&everyone);
    return error;
}

/* Flips the bit that tells `origin` of a post by `target`. */
static int flip_posted(const struct window *window, int origin, int target, bool await_first)
{
    size_t cell = window->targets[origin].control + POSTED_CELLS + (size_t)target / 64;
    uint64_t bit = UINT64_C(1) << target % 64;
    int error = await_first ? cells_await(window, cell, bit, bit) : 0;
    return error ? error
                 : papers_fetch_op(window->cells, cell, PAPERS_FETCH_XOR, (int64_t)bit, NULL);
}

static int invite(struct window *window, int origin)
{
    window->origins++;
    return flip_posted(window, origin, window->rank, false);
}

static int accept_invitation(struct window *window, int target)
{
    window->targets[target].started = true;
    return flip_posted(window, window->rank, target, true);
}

static int post(struct window *window, MPI_Group group)
{
    if (window->posted)
        return MPI_ERR_RMA_SYNC;
    window->origins = 0;
    int error = window_push(window);
    if (!error)
        error = for_each_member(window, group, invite);
    window->posted = !error;
    return error;
}

static int start(struct window *window, MPI_Group group)
{
    if (accessing(window))
        return MPI_ERR_RMA_SYNC;
    int error = for_each_member(window, group, accept_invitation);
    window->started = !error;
    return error;
}

static int complete(struct window *window)
{
    if (!window->started)
        return MPI_ERR_RMA_SYNC;
    window->started = false;
    int error = 0;
    for (int rank = 0; rank < window->size && !error; rank++) {
        struct target *target = &window->targets[rank];
        if (target->started)
            error = papers_fetch_add(window->cells, target->control + COMPLETED_CELL, 1, NULL);
        target->started = false;
    }
    return error;
}

static size_t completed_cell(const struct window *window)
{
    return window->targets[window->rank].control + COMPLETED_CELL;
}

static int await_origins(struct window *window)
{
    if (!window->posted)
        return MPI_ERR_RMA_SYNC;
    int error = cells_await(window, completed_cell(window), UINT64_MAX, (uint64_t)window->origins);
    if (!error)
        error = papers_store(window->cells, completed_cell(window), 0);
    window->posted = false;
    return error ? error : window_pull(window);
}

static int test_origins(struct window *window, int *done)
{
    if (!done)
        return MPI_ERR_ARG;
    if (!window->posted)
        return MPI_ERR_RMA_SYNC;
    int64_t completed;
    int error = papers_load(window->cells, completed_cell(window), &completed);
    *done = !error && completed == window->origins;
    return *done ? await_origins(window) : error;
}

#define ON_WINDOW(in_box, plain)                                                                   \
    struct window *window = window_find(win);                                                      \
    return window ? window_outcome(window, in_box) : (plain)

int MPI_Win_fence(int assertion, MPI_Win win)
{
    ON_WINDOW(fence(window, assertion), PMPI_Win_fence(assertion, win));
}

int MPI_Win_lock(int type, int rank, int assertion, MPI_Win win)
{
    ON_WINDOW(lock(window, type, rank, assertion), PMPI_Win_lock(type, rank, assertion, win));
}

int MPI_Win_unlock(int rank, MPI_Win win)
{
    ON_WINDOW(unlock(window, rank), PMPI_Win_unlock(rank, win));
}

int MPI_Win_lock_all(int assertion, MPI_Win win)
{
    ON_WINDOW(lock_all(window, assertion), PMPI_Win_lock_all(assertion, win));
}

int MPI_Win_unlock_all(MPI_Win win)
{
    ON_WINDOW(unlock_all(window), PMPI_Win_unlock_all(win));
}

int MPI_Win_flush(int rank, MPI_Win win)
{
    ON_WINDOW(flush(window, rank), PMPI_Win_flush(rank, win));
}

int MPI_Win_flush_local(int rank, MPI_Win win)
{
    ON_WINDOW(flush(window, rank), PMPI_Win_flush_local(rank, win));
}

int MPI_Win_flush_all(MPI_Win win)
{
    ON_WINDOW(flush_all(window), PMPI_Win_flush_all(win));
}

int MPI_Win_flush_local_all(MPI_Win win)
{
    ON_WINDOW(flush_all(window), PMPI_Win_flush_local_all(win));
}

int MPI_Win_sync(MPI_Win win)
{
    ON_WINDOW(window_pull(window), PMPI_Win_sync(win));
}

int MPI_Win_post(MPI_Group group, int assertion, MPI_Win win)
{
    ON_WINDOW(post(window, group), PMPI_Win_post(group, assertion, win));
}

int MPI_Win_start(MPI_Group group, int assertion, MPI_Win win)
{
    ON_WINDOW(start(window, group), PMPI_Win_start(group, assertion, win));
}

int MPI_Win_complete(MPI_Win win)
{
    ON_WINDOW(complete(window), PMPI_Win_complete(win));
}

int MPI_Win_wait(MPI_Win win)
{
    ON_WINDOW(await_origins(window), PMPI_Win_wait(win));
}

int MPI_Win_test(MPI_Win win, int *done)
{
    ON_WINDOW(test_origins(window, done), PMPI_Win_test(win, done));
}
