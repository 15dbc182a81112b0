/*
 * The steps of a collective in which its forms differ. A blocking call waits for the box and
 * delivers the result. Any other leaves that to its request.
 */
#ifndef SHIM_CALL_FORMS_H
#define SHIM_CALL_FORMS_H

#include "collectives.h"
#include "long_blocks.h"
#include "requests.h"

struct collective {
    call_kind call;    /* the nearest, as in call_nearest() */
    call_kind made_as; /* the program's */
    struct request *request;
    struct communicator *communicator;
    int first_round; /* of a ragged call: libpapers' result, or NOT_MADE */
};

/* Calls an inline function, which is so compiled once more with no tests of the request. */
#define BY_FORM(request, function, ...)                                                            \
    ((request) ? function(__VA_ARGS__, request) : function(__VA_ARGS__, NULL))

/* These can still move to MPI when the ranks' lengths turn out to lie on both sides of a limit. */
INLINE bool is_plain_blocking(const struct collective *collective)
{
    return LIKELY(!collective->request) && collective->made_as == collective->call;
}

/* Local. `call` is the blocking form. */
INLINE outcome collective_open(struct collective *collective, call_kind call, MPI_Comm comm,
                               struct request *request)
{
    *collective =
        (struct collective){call_nearest(call), request ? request->call : call, .request = request};
    outcome result = MPI_SUCCESS;
    if (request && request->twin)
        collective->communicator = request->twin;
    else
        result = communicator_find(comm, &collective->communicator);
    if (result || is_plain_blocking(collective) ||
        collective->communicator->limits[collective->made_as])
        return result;
    return shim.devices ? -WHY_DEVICE : -WHY_SLOWER;
}

INLINE outcome collective_refuse(const struct collective *collective, fallback_reason why)
{
    return communicator_refuse(collective->communicator, collective->call, why);
}

INLINE outcome collective_lacks_memory(const struct collective *collective)
{
    return communicator_raise(collective->communicator, MPI_ERR_NO_MEM);
}

/* As communicator_admit(). A persistent request's trial ends here. */
INLINE outcome collective_admit(const struct collective *collective, uint64_t bytes)
{
    struct communicator *communicator = collective->communicator;
    if (is_plain_blocking(collective))
        return communicator_admit(communicator, collective->call, bytes);
    if (UNLIKELY(bytes == 0) || UNLIKELY(bytes > communicator->limits[collective->made_as]))
        return bytes ? -WHY_LONG : -WHY_EMPTY;
    if (collective->request && UNLIKELY(collective->request->state == REQUEST_ON_TRIAL))
        return OUTCOME_PENDING;
    if (!collective->request && !call_is_one_way(collective->call))
        return communicator_attach(communicator);
    if (!call_is_one_way(collective->call))
        communicator_end_run(communicator);
    else if (communicator_streams(communicator, collective->made_as))
        return -WHY_STREAM;
    return LIKELY(communicator == &world) ? MPI_SUCCESS : communicator_expect_group(communicator);
}

/* Room that lasts until the call has ended, as from scratch_reserve(). */
INLINE void *collective_scratch(const struct collective *collective, size_t bytes)
{
    return scratch_reserve(collective->request ? &collective->request->scratch
                                               : &collective->communicator->scratch,
                           bytes);
}

/* Room for what a rank that only sends puts into the box; NULL if memory is short. */
INLINE struct queued_call *collective_part(const struct collective *collective, size_t bytes)
{
    return call_queue_part(&collective->communicator->queue, bytes);
}

INLINE struct box_call collective_label(const struct collective *collective, struct box_call call)
{
    call.made_as = collective->made_as == call.call ? 0 : (uint8_t)collective->made_as;
    return call;
}

/* Ends a call that has come through the box with this `result`. `delivery` may be NULL. */
INLINE outcome collective_end(const struct collective *collective, outcome result,
                              const struct delivery *delivery)
{
    if (!delivery || UNLIKELY(result))
        return result;
    if (delivery->deliver)
        result = delivery->deliver(delivery);
    if (collective->request) {
        collective->request->long_blocks = delivery->long_blocks;
        collective->request->error = result;
        return MPI_SUCCESS;
    }
    if (UNLIKELY(delivery->long_blocks)) {
        outcome error = long_blocks_wait(delivery->long_blocks);
        result = result ? result : error;
    }
    return UNLIKELY(result > 0) ? communicator_raise(collective->communicator, result) : result;
}

/* As communicator_try(), for a ragged call too. */
INLINE int collective_try(const struct collective *collective, struct box_call call, bool posted)
{
    if (!call.ragged)
        return communicator_try(collective->communicator, call, posted);
    struct box_call copy = call; /* so that the original can stay in registers */
    return ragged_make(collective->communicator, &copy, posted, collective->first_round);
}

/* Makes an admitted call in which this rank gets something. */
INLINE outcome collective_run(const struct collective *collective, struct box_call call,
                              const struct delivery *delivery)
{
    struct communicator *communicator = collective->communicator;
    call = collective_label(collective, call);
    int status = collective_try(collective, call, collective->request);
    if (LIKELY(!status))
        return collective_end(collective, MPI_SUCCESS, delivery);
    struct box_call copy = call; /* so that the original can stay in registers */
    if (!collective->request)
        return collective_end(collective, communicator_await(communicator, &copy, status),
                              delivery);
    return request_post(collective->request, communicator, &copy, status, delivery);
}

/* Likewise for a rank that only sends, and does not wait. The call's buffers lie in `part`. */
INLINE outcome collective_send(const struct collective *collective, struct queued_call *part,
                               struct box_call call, const struct delivery *delivery)
{
    call = collective_label(collective, call);
    int status = collective_try(collective, call, true);
    outcome result = MPI_SUCCESS;
    if (UNLIKELY(status)) {
        part->call = call;
        part->result = collective->request ? request_expect(collective->request) : NULL;
        result = communicator_post(collective->communicator, part, status);
    }
    return collective_end(collective, result, delivery);
}

#endif
