/* Making and freeing windows in the box, and keeping their two copies in step. */
#include "window.h"
#include "communicator.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define INFO_KEY "papers_atomics"

/* Each window holds a group, so there cannot be more of them. */
static struct {
    _Atomic(MPI_Win) handle;
    struct window *window;
} slots[PAPERS_MAX_GROUPS];
static atomic_int slots_used;
atomic_int window_count;

/* Guards changes to the slots, and every shadow. It is never held in a wait for another rank. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct window *window_find(MPI_Win win)
{
    for (int i = 0, used = slots_used; i < used; i++)
        if (slots[i].handle == win)
            return win == MPI_WIN_NULL ? NULL : slots[i].window;
    return NULL;
}

static void enlist(struct window *window)
{
    pthread_mutex_lock(&lock);
    int i = 0;
    while (i < slots_used && slots[i].window)
        i++;
    slots[i].window = window;
    slots[i].handle = window->handle;
    if (i == slots_used)
        slots_used++;
    window_count++;
    pthread_mutex_unlock(&lock);
}

static void delist(const struct window *window)
{
    pthread_mutex_lock(&lock);
    int i = 0;
    while (slots[i].window != window)
        i++;
    slots[i].handle = MPI_WIN_NULL;
    slots[i].window = NULL;
    window_count--;
    pthread_mutex_unlock(&lock);
}

static void destroy(struct window *window)
{
    papers_close(window->group);
    free(window);
}

int window_outcome(const struct window *window, int result)
{
    progress_tick();
    if (result == 0)
        return MPI_SUCCESS;
    return raise_window_error(window->handle, result < 0 ? report_box_error(result) : result);
}

INLINE bool is_unchanged(const struct window *window)
{
    size_t bytes = (size_t)window->targets[window->rank].bytes;
    if (LIKELY(bytes == 8)) /* the usual counter, which needs no call */
        return memcmp(window->memory, window->shadow, 8) == 0;
    return bytes == 0 || memcmp(window->memory, window->shadow, bytes) == 0;
}

/* Only bytes that the program has changed go up: the rest may be stale. */
static int push(struct window *window)
{
    size_t bytes = (size_t)window->targets[window->rank].bytes;
    if (is_unchanged(window))
        return 0;
    for (size_t first = 0, end; first < bytes; first = end + 1) {
        for (end = first; end < bytes && window->memory[end] != window->shadow[end]; end++)
            window->shadow[end] = window->memory[end];
        int error = cells_write(window, window->rank, first, window->shadow + first, end - first);
        if (error)
            return error;
    }
    return 0;
}

/* Only bytes that the box has changed come down: the rest may hold stores not yet pushed. */
static int pull(struct window *window)
{
    size_t bytes = (size_t)window->targets[window->rank].bytes;
    unsigned char public[WINDOW_BYTES_MAX];
    int error = push(window);
    if (!error)
        error = cells_read(window, window->rank, 0, public, bytes);
    for (size_t i = 0; i < bytes && !error; i++)
        if (public[i] != window->shadow[i])
            window->memory[i] = window->shadow[i] = public[i];
    return error;
}

static int with_lock(int (*step)(struct window *), struct window *window)
{
    pthread_mutex_lock(&lock);
    int error = step(window);
    pthread_mutex_unlock(&lock);
    return error;
}

int window_push(struct window *window)
{
    return with_lock(push, window);
}

int window_pull(struct window *window)
{
    return with_lock(pull, window);
}

OUT_OF_LINE int for_every_window(int (*step)(struct window *))
{
    struct window *window = NULL;
    int error = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < slots_used && !error; i++)
        if ((window = slots[i].window))
            error = step(window);
    pthread_mutex_unlock(&lock);
    return error ? window_outcome(window, error) : MPI_SUCCESS;
}

/* Many programs set a new window with a store and a barrier. Pushing early is always allowed. */
int windows_before_barrier(void)
{
    /* The lock would add half to a barrier's time, and without threads a look needs none. */
    bool idle = !shim.threads;
    for (int i = 0, used = slots_used; idle && i < used; i++)
        idle = !slots[i].window || is_unchanged(slots[i].window);
    return LIKELY(idle) ? MPI_SUCCESS : for_every_window(push);
}

int windows_after_barrier(void)
{
    return for_every_window(pull);
}

void windows_stop(void)
{
    for (int i = 0; i < slots_used; i++) {
        struct window *window = slots[i].window;
        if (window) {
            delist(window);
            destroy(window);
        }
    }
}

/* What each rank tells the others of its part. */
struct offer {
    int64_t bytes, unit;
};

static int own_refusal(MPI_Info info, MPI_Aint bytes)
{
    char value[8] = "";
    int given = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, INFO_KEY, sizeof value - 1, value, &given);
    if (given ? strcmp(value, "true") != 0 : !shim.settings.all_windows)
        return WHY_NOT_ASKED;
    return bytes > (given ? WINDOW_BYTES_MAX : UNASKED_WINDOW_BYTES_MAX) ? WHY_LARGE_WINDOW : 0;
}

/* Returns the number of cells. */
static size_t lay_out(struct window *window, const struct offer *offers)
{
    size_t cells = SHARED_CELLS;
    for (int rank = 0; rank < window->size; rank++) {
        struct target *target = &window->targets[rank];
        target->bytes = (int)offers[rank].bytes;
        target->unit = (MPI_Aint)offers[rank].unit;
        /* An element that has a cell to itself takes one Fetch&Add, so ints get one each. */
        target->cell_shift = target->unit == 4 || target->bytes == 4 ? 2 : 3;
        target->control = cells;
        target->data = cells + POSTED_CELLS + PAPERS_MASK_WORDS(window->size);
        cells =
            target->data + ((target->bytes + (1 << target->cell_shift) - 1) >> target->cell_shift);
    }
    return cells;
}

/* Returns a libpapers error, or a positive fallback_reason. */
static int furnish(struct window *window, struct communicator *communicator, struct offer own)
{
    struct offer *offers = scratch_reserve(&communicator->scratch, window->size * sizeof own);
    if (!offers)
        return PAPERS_ENOMEM;
    int error = papers_gather(communicator->group, &own, offers, sizeof own, PAPERS_BYTE);
    if (!error)
        error = papers_split(communicator->group, 0, window->rank, &window->group);
    if (error)
        return error == PAPERS_ELIMIT ? WHY_NO_GROUP : error;
    error = papers_cells_alloc(window->group, lay_out(window, offers), &window->cells);
    if (error)
        return error == PAPERS_ELIMIT ? WHY_NO_CELLS : error;
    error = push(window); /* the cells and the shadow both start at 0 */
    return error ? error : papers_barrier(window->group);
}

/* `cause` is a libpapers error, or a positive fallback_reason. */
static outcome decline(struct communicator *communicator, int cause)
{
    outcome result = communicator_outcome(communicator, cause < 0 ? cause : 0);
    return result ? result : -cause;
}

outcome window_adopt(MPI_Win win, void *base, MPI_Aint bytes, MPI_Aint unit, MPI_Info info,
                     MPI_Comm comm)
{
    struct communicator *communicator;
    outcome result = communicator_find(comm, &communicator);
    if (!result)
        result = shim.devices ? -WHY_DEVICE : communicator_attach(communicator);
    if (!result)
        result = communicator_reserve(communicator);
    if (result)
        return result;
    int refusal = own_refusal(info, bytes);
    int error = papers_reduce_one(communicator->group, &refusal, PAPERS_MAX);
    if (error || refusal)
        return decline(communicator, error ? error : refusal);

    int size = communicator->size;
    struct window *window = calloc(1, sizeof *window + size * sizeof(struct target) + bytes);
    if (!window)
        return communicator_outcome(communicator, PAPERS_ENOMEM);
    window->handle = win;
    window->rank = communicator->rank;
    window->size = size;
    window->memory = base;
    window->shadow = (unsigned char *)&window->targets[size];
    error = furnish(window, communicator, (struct offer){bytes, unit});
    if (error) {
        destroy(window);
        return decline(communicator, error);
    }
    enlist(window);
    return communicator_outcome(communicator, 0);
}

int MPI_Win_free(MPI_Win *win)
{
    struct window *window = win ? window_find(*win) : NULL;
    if (!window)
        return PMPI_Win_free(win);
    if (window->locks || window->locked_all || window->started || window->posted)
        return window_outcome(window, MPI_ERR_RMA_SYNC);
    int error = papers_barrier(window->group);
    if (!error)
        error = window_pull(window);
    delist(window);
    if (!error)
        error = papers_cells_free(window->cells);
    error = window_outcome(window, error);
    destroy(window);
    return error ? error : PMPI_Win_free(win);
}

int MPI_Win_get_info(MPI_Win win, MPI_Info *info)
{
    int error = PMPI_Win_get_info(win, info);
    return !error && window_find(win) ? PMPI_Info_set(*info, INFO_KEY, "true") : error;
}

int MPI_Win_get_attr(MPI_Win win, int key, void *value, int *found)
{
    static int separate = MPI_WIN_SEPARATE;
    int error = PMPI_Win_get_attr(win, key, value, found);
    if (!error && key == MPI_WIN_MODEL && window_find(win))
        *(int **)value = &separate;
    return error;
}

#ifndef MPI_ABI_VERSION /* which has no Fortran handles */

/* Fortran's attributes do not pass through the C function. mpi_f08's `error` may be NULL. */
typedef void fortran_get_attr(MPI_Fint *win, MPI_Fint *key, MPI_Aint *value, MPI_Fint *found,
                              MPI_Fint *error);

#ifdef OPEN_MPI
#define FORTRAN_WIN_MODEL MPI_WIN_MODEL
#else
#define FORTRAN_WIN_MODEL (MPI_WIN_MODEL + 1)
#endif

#define FORTRAN_GET_ATTR(name)                                                                     \
    void name(MPI_Fint *win, MPI_Fint *key, MPI_Aint *value, MPI_Fint *found, MPI_Fint *error)     \
    {                                                                                              \
        ((fortran_get_attr *)fortran_function(#name))(win, key, value, found, error);              \
        if (*key == FORTRAN_WIN_MODEL && window_find(PMPI_Win_f2c(*win)))                          \
            *value = MPI_WIN_SEPARATE;                                                             \
    }

FORTRAN_GET_ATTR(mpi_win_get_attr_)
FORTRAN_GET_ATTR(mpi_win_get_attr_f08_)

#endif
