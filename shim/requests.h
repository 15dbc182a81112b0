/*
 * The requests of collectives. Each is known by a handle that MPI made, so that it converts to
 * Fortran and sits in any array: an inactive persistent request, which MPI never gets to see again.
 */
#ifndef SHIM_REQUESTS_H
#define SHIM_REQUESTS_H

#include "communicator.h"
#include "delivery.h"

enum request_state {
    REQUEST_INACTIVE,
    REQUEST_ON_TRIAL, /* a call with it gives OUTCOME_PENDING where it would have gone to the box */
    REQUEST_IN_BOX,
    REQUEST_ENDED,  /* but for its `long_blocks` */
    REQUEST_WATCHED /* MPI serves it, and the shim only times it */
};

struct request {
    MPI_Request handle;
    struct request *next; /* in its bucket */
    call_kind call;
    enum request_state state;
    int why;       /* as it was counted */
    int error;     /* once it has ended */
    MPI_Comm comm; /* whose handler gets that */
    struct scratch scratch;
    struct long_blocks *long_blocks;
    struct request *next_spare;

    /* A persistent one's. Each has a group of its own, as ranks may start them in any order. */
    struct communicator *twin;
    struct saved_arguments *saved;

    /* While it is in the box. */
    struct call_result result;
    struct box_call in_box;
    struct delivery delivery;
    int rank, size;
};

INLINE bool request_is_persistent(const struct request *request)
{
    return request->call >= CALL_PERSISTENT;
}

/* How many requests request_find() could give. */
extern HIDDEN atomic_int request_count;

INLINE bool requests_exist(void)
{
    return UNLIKELY(atomic_load_explicit(&request_count, memory_order_relaxed) > 0);
}

/* NULL for any other of MPI's. */
struct request *request_find(MPI_Request handle);

/* For a nonblocking call, with a handle of the shim's. NULL if memory is short. */
struct request *request_take(call_kind call, MPI_Comm comm);
void request_put_back(struct request *request);

/* These make a request known and unknown by the handle that it has from elsewhere. */
void request_add(struct request *request);
void request_remove(struct request *request);

/* Has the time in waits and tests for one of MPI's own requests counted. */
void request_watch(MPI_Request handle, call_kind call, int why);

void requests_forget_communicator(MPI_Comm comm);
void requests_stop(void);

/* ---- request_steps.c ---- */

/* Queues the call after communicator_try() has given `status`. `delivery` may be NULL. */
outcome request_post(struct request *request, struct communicator *communicator,
                     const struct box_call *call, int status, const struct delivery *delivery);

/* For a sender's part: where the queue says that it had room for it. */
struct call_result *request_expect(struct request *request);

/* Delivers the result if it has come, and returns whether the request is complete. */
bool request_test(struct request *request);

/* ---- held_handles.c ---- */

/* A datatype or operator that the program frees while it is held lasts until it is dropped. */
void type_hold(MPI_Datatype type, bool held);
void operator_hold(MPI_Op op, bool held);

/* ---- persistent.c ---- */

struct arguments;

typedef int barrier_init_fn(MPI_Comm comm, MPI_Info info, MPI_Request *handle);

/* Collective. `barrier_init` is MPI's, by the name that this MPI has for it. */
outcome offload_persistent(const struct arguments *arguments, barrier_init_fn *barrier_init,
                           MPI_Info info, MPI_Request *handle);

#endif
