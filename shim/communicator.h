/* What the shim knows of a communicator, and the group that stands for it in the box. */
#ifndef SHIM_COMMUNICATOR_H
#define SHIM_COMMUNICATOR_H

#include "call_queue.h"
#include "ragged.h"

#include <stdatomic.h>

/* Room that is kept from call to call. */
struct scratch {
    void *memory;
    size_t bytes;
};

void *scratch_grow(struct scratch *scratch, size_t bytes);

/* It keeps what it held, but may move. NULL if memory is short. */
INLINE void *scratch_reserve(struct scratch *scratch, size_t bytes)
{
    return LIKELY(bytes <= scratch->bytes) ? scratch->memory : scratch_grow(scratch, bytes);
}

struct communicator {
    MPI_Comm handle;
    papers_t *group; /* NULL until it is needed */
    int rank, size;
    struct call_queue queue;
    uint32_t limits[COLLECTIVE_CALLS];
    bool streams_in_mpi[COLLECTIVE_CALLS]; /* see form_limits.c */
    unsigned one_way_run;                  /* such calls since the last in which all ranks wait */
    bool after_stream;                     /* the run before this one was too long */
    unsigned number;       /* of its group: no member has another group with the same */
    unsigned ragged_calls; /* so far */
    int refusal;           /* a fallback_reason that holds for good, or 0 */
    int calls_to_skip;     /* before the next try for a group */
    struct scratch scratch;
    atomic_int references; /* the attribute, and a call that frees it */
    bool freed;            /* it lasts only until its queue is empty */
    struct communicator *next;
    uint64_t members[]; /* as a mask of the job */
};

/* Derives the other collectives' limits from the first PROFILE_CALLS. */
void limits_for_forms(struct communicator *communicator);

void communicators_start(void);
void communicators_stop(void);

/* For progress_thread.c: the first closes its group, and the second also frees it. */
void communicator_detach(struct communicator *communicator);
void communicator_destroy(struct communicator *communicator);

/* Frees `comm` with `plain`, which is PMPI_Comm_free or PMPI_Comm_disconnect. */
int communicator_free(MPI_Comm *comm, int (*plain)(MPI_Comm *));

/*
 * Collective on `parent`, which has just made `child`. That may be MPI_COMM_NULL. With
 * MPI_COMM_NULL as the parent, it is collective on the child.
 */
void communicator_created(MPI_Comm parent, MPI_Comm child);

/*
 * Collective: makes a twin of `parent` for one `call`, with a group of its own, unless some rank
 * gives a fallback_reason as its `objection`. Give it up with communicator_release().
 */
outcome communicator_twin(const struct communicator *parent, call_kind call, int objection,
                          struct communicator **twin);
void communicator_release(struct communicator *communicator);

/* Says that a call has come which cannot wait for a group, and gives its outcome if there is none.
 */
outcome communicator_expect_group(const struct communicator *communicator);

/* Calls the handler with this MPI error, and gives it back. */
outcome communicator_raise(const struct communicator *communicator, int error);

/*
 * Collective. After a success, the caller has the group to itself until communicator_outcome(),
 * which takes a libpapers result.
 */
outcome communicator_reserve(struct communicator *communicator);
outcome communicator_outcome(struct communicator *communicator, int result);

/* Collective: takes every rank to MPI with this one, in a call that makes them all wait. */
outcome communicator_dissent(struct communicator *communicator, struct box_call call);

/* The slow halves of the functions below, which are on every call's path. */
outcome communicator_look_up(MPI_Comm comm, struct communicator **found);
outcome communicator_seek_group(struct communicator *communicator);
outcome communicator_await(struct communicator *communicator, const struct box_call *call,
                           int status);
outcome communicator_post(struct communicator *communicator, struct queued_call *part, int status);

extern HIDDEN struct communicator world;

/* Local. */
static inline outcome communicator_find(MPI_Comm comm, struct communicator **found)
{
    *found = &world;
    if (UNLIKELY(!shim.job))
        return -WHY_NO_BOX;
    if (LIKELY(comm == shim.world))
        return MPI_SUCCESS;
    struct communicator *other = &world; /* so that the caller's variable can stay in a register */
    outcome result = communicator_look_up(comm, &other);
    *found = other;
    return result;
}

/* A longer run of one-way calls is a stream. MPI has the rest of it, and all of the next run. */
enum { RUN_CALLS_MAX = 64 };

/* Counts a one-way call that is within its limit, and returns whether MPI must have it. */
INLINE bool communicator_streams(struct communicator *communicator, call_kind call)
{
    if (LIKELY(!communicator->streams_in_mpi[call]))
        return false;
    communicator->one_way_run += communicator->one_way_run <= RUN_CALLS_MAX;
    return communicator->one_way_run > RUN_CALLS_MAX || communicator->after_stream;
}

/* For a call in which all ranks wait. */
INLINE void communicator_end_run(struct communicator *communicator)
{
    if (UNLIKELY(communicator->one_way_run)) {
        communicator->after_stream = communicator->one_way_run > RUN_CALLS_MAX;
        communicator->one_way_run = 0;
    }
}

/* Collective: sees to it that there is a group. Only for a call in which all ranks wait anyway. */
static inline outcome communicator_attach(struct communicator *communicator)
{
    communicator_end_run(communicator);
    return LIKELY(communicator->group) ? MPI_SUCCESS : communicator_seek_group(communicator);
}

/* For a call that MPI will refuse on this rank, and perhaps on no other. */
INLINE outcome communicator_refuse(struct communicator *communicator, call_kind call,
                                   fallback_reason why)
{
    if (!communicator->limits[call])
        return -(int)why;
    call_queue_skip(&communicator->queue, call, LENGTH_REFUSED, SKIPPED_VOID);
    if (call_is_one_way(call) && !call_is_broadcast(call))
        call_queue_doubt(&communicator->queue);
    return -(int)why;
}

/* Collective: leaves a valid call to MPI. The others may have judged their lengths otherwise. */
INLINE outcome communicator_decline(struct communicator *communicator, call_kind call,
                                    uint64_t bytes, fallback_reason why)
{
    if (!communicator->limits[call])
        return why != WHY_LONG ? -(int)why : shim.devices ? -WHY_DEVICE : -WHY_SLOWER;
    outcome result = bytes && !call_is_one_way(call) ? communicator_attach(communicator) : 0;
    call_queue_skip(&communicator->queue, call, bytes, bytes ? SKIPPED_SENT : SKIPPED_VOID);
    if (call == CALL_REDUCE || (call == CALL_GATHER && !bytes))
        call_queue_doubt(&communicator->queue);
    return result > 0 ? result : -(int)why;
}

/* Collective: succeeds if a call whose longest buffer is `bytes` goes to the box. */
INLINE outcome communicator_admit(struct communicator *communicator, call_kind call, uint64_t bytes)
{
    if (UNLIKELY(bytes == 0) || UNLIKELY(bytes > communicator->limits[call]))
        return communicator_decline(communicator, call, bytes, bytes ? WHY_LONG : WHY_EMPTY);
    if (!call_is_one_way(call))
        return communicator_attach(communicator);
    if (communicator_streams(communicator, call))
        return communicator_decline(communicator, call, bytes, WHY_STREAM);
    return LIKELY(communicator == &world) ? MPI_SUCCESS : communicator_expect_group(communicator);
}

/* Ends a call that has passed the queue by. */
INLINE void communicator_pass(struct communicator *communicator)
{
    call_queue_leave(&communicator->queue);
    progress_tick();
}

/*
 * Enters the queue with a call that has been admitted, and tries to pass it by. After 0 the call is
 * over. Any other status goes on to communicator_await(), or if `posted` to communicator_post().
 */
INLINE int communicator_try(struct communicator *communicator, struct box_call call, bool posted)
{
    struct call_queue *queue = &communicator->queue;
    if (!call_queue_enter(queue, call.call) || UNLIKELY(call.gathered))
        return NOT_MADE;
    int status = posted ? call_queue_start(queue, communicator->group, communicator->size, call)
                        : box_call_make(communicator->group, &call);
    if (UNLIKELY(status))
        return status;
    communicator_pass(communicator);
    return 0;
}

/* Makes a call that has been admitted, and waits for its end. A failure goes to the handler. */
INLINE outcome communicator_call(struct communicator *communicator, struct box_call call)
{
    int status = communicator_try(communicator, call, false);
    if (LIKELY(!status))
        return MPI_SUCCESS;
    struct box_call copy = call;
    return communicator_await(communicator, &copy, status);
}

#endif
