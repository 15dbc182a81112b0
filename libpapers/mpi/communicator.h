/* What the shim knows of a communicator, and the group that stands for it in the box. */
#ifndef LIBPAPERS_MPI_COMMUNICATOR_H
#define LIBPAPERS_MPI_COMMUNICATOR_H

#include "lengths.h"

#include <stdatomic.h>

struct communicator {
    MPI_Comm handle;
    papers_t *group; /* NULL until it is needed */
    int rank, size;
    uint32_t limits[PROFILE_CALLS];
    uint32_t mark;     /* the same on all its ranks, for lengths.c; 0 if it has none */
    uint64_t calls;    /* with data, whichever way they went */
    int refusal;       /* a fallback_reason that holds for good, or 0 */
    int calls_to_skip; /* before the next try for a group */
    void *scratch;
    size_t scratch_size;
    atomic_int references; /* the attribute, a call that frees it, each unfinished Ibarrier */
    struct communicator *next;
    uint64_t members[]; /* as a mask of the job */
};

void communicators_start(void);
void communicators_stop(void);

void communicator_release(struct communicator *communicator);

/* Frees `comm` with `plain`, which is PMPI_Comm_free or PMPI_Comm_disconnect. */
int communicator_free(MPI_Comm *comm, int (*plain)(MPI_Comm *));

/* Collective on `parent`, which has just made `child`. That may be MPI_COMM_NULL. */
void communicator_created(MPI_Comm parent, MPI_Comm child);
void communicators_expect_ibarriers(void);

/* Room that lasts until the communicator's next call; NULL if memory is short. */
void *communicator_scratch(struct communicator *communicator, size_t bytes);

/* The slow halves of the functions below, which are on every call's path. */
outcome communicator_look_up(MPI_Comm comm, struct communicator **found);
outcome communicator_seek_group(struct communicator *communicator);
outcome communicator_failure(const struct communicator *communicator, int result);

extern HIDDEN struct communicator world;

/* Local. */
static inline outcome communicator_find(MPI_Comm comm, struct communicator **found)
{
    *found = &world;
    if (UNLIKELY(!shim.job))
        return -WHY_NO_BOX;
    if (LIKELY(comm == MPI_COMM_WORLD))
        return MPI_SUCCESS;
    struct communicator *other = &world; /* so that the caller's variable can stay in a register */
    outcome result = communicator_look_up(comm, &other);
    *found = other;
    return result;
}

/* Collective: sees to it that there is a group. */
static inline outcome communicator_attach(struct communicator *communicator)
{
    return LIKELY(communicator->group) ? MPI_SUCCESS : communicator_seek_group(communicator);
}

/* Collective: as communicator_attach(), if a call whose longest buffer is `bytes` suits the box. */
static inline outcome communicator_admit(struct communicator *communicator, call_kind call,
                                         uint64_t bytes)
{
    communicator->calls++;
    if (UNLIKELY(bytes == 0) || UNLIKELY(bytes > communicator->limits[call])) {
        if (communicator->limits[call])
            lengths_note_fallback(communicator);
        return bytes ? -WHY_LONG : -WHY_EMPTY;
    }
    outcome result = communicator_attach(communicator);
    if (LIKELY(!result))
        lengths_watched = communicator;
    return result;
}

/* The outcome of a call that ended with libpapers' `result`. A failure goes to the handler. */
static inline outcome communicator_outcome(const struct communicator *communicator, int result)
{
    lengths_watched = NULL;
    progress_tick();
    return UNLIKELY(result) ? communicator_failure(communicator, result) : MPI_SUCCESS;
}

#endif
