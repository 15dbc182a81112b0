/*
 * Fast paths for the calls in whose latency the shim's own work shows most. Their commonest form,
 * with a predefined datatype and buffers that lie apart, is settled here. Any other takes the
 * general way, which would treat these alike.
 */
#ifndef SHIM_SCALAR_CALLS_H
#define SHIM_SCALAR_CALLS_H

#include "collectives.h"
#include "communicator.h"
#include "datatype.h"

/* In place of an outcome: the call must take the general way. */
enum { NO_FAST_PATH = OUTCOME_PENDING };

INLINE outcome fast_barrier(MPI_Comm comm)
{
    struct communicator *communicator;
    outcome result = communicator_find(comm, &communicator);
    if (LIKELY(!result))
        result =
            communicator->limits[CALL_BARRIER] ? communicator_attach(communicator) : -WHY_SLOWER;
    return result ? result
                  : communicator_call(communicator, (struct box_call){.call = CALL_BARRIER});
}

/* NULL unless the side has elements with no padding, and `receive` is a buffer too. */
INLINE const struct basic *plain_elements(struct side send, const void *receive)
{
    const struct basic *basic = basic_find(send.type);
    return LIKELY(basic) && LIKELY(basic->size == basic->extent) && LIKELY(send.count >= 0) &&
                   LIKELY(send.count <= LIMIT_MAX) && is_address(send.base) && is_address(receive)
               ? basic
               : NULL;
}

INLINE outcome fast_allreduce(struct side send, void *receive, MPI_Op op, MPI_Comm comm)
{
    struct communicator *communicator;
    outcome result = communicator_find(comm, &communicator);
    if (UNLIKELY(result))
        return result;
    bool in_place = send.base == MPI_IN_PLACE;
    struct side in = {in_place ? receive : send.base, send.count, send.type};
    const struct basic *basic = plain_elements(in, receive);
    int box_op = operator_find(op);
    if (UNLIKELY(!basic) || UNLIKELY(send.base == receive) ||
        UNLIKELY((unsigned)box_op > PAPERS_LXOR) || UNLIKELY(!(basic->native_ops >> box_op & 1)) ||
        (box_op >= PAPERS_LAND && UNLIKELY(communicator->size == 1)) || UNLIKELY(shim.devices) ||
        UNLIKELY(!box_rounds_alike(basic)))
        return NO_FAST_PATH;

    size_t count = (size_t)send.count;
    result = communicator_admit(communicator, CALL_ALLREDUCE, (uint64_t)count * basic->size);
    return UNLIKELY(result)
               ? result
               : communicator_call(communicator,
                                   (struct box_call){CALL_ALLREDUCE, 0, in.base, receive,
                                                     count * basic->size, basic,
                                                     (papers_op_t)box_op, .count = count});
}

/* Allgather or Alltoall. */
INLINE outcome fast_exchange(call_kind call, struct side send, struct side receive, MPI_Comm comm)
{
    struct communicator *communicator;
    outcome result = communicator_find(comm, &communicator);
    if (UNLIKELY(result))
        return result;
    const struct basic *basic =
        LIKELY(send.type == receive.type) && LIKELY(send.count == receive.count)
            ? plain_elements(send, receive.base)
            : NULL;
    uint64_t bytes = basic ? (uint64_t)send.count * basic->size : 0;
    uint64_t total = bytes * communicator->size;
    if (UNLIKELY(!basic) || UNLIKELY(shim.devices) ||
        UNLIKELY(overlap(send.base, call == CALL_ALLTOALL ? total : bytes, receive.base, total)))
        return NO_FAST_PATH;

    result = communicator_admit(communicator, call, total);
    if (UNLIKELY(result))
        return result;
    return communicator_call(
        communicator,
        (struct box_call){call, 0, send.base, (void *)receive.base, .bytes = (size_t)bytes});
}

/* Gather or Scatter. MPI has most of them, and is quick, so the shim must stand aside quickly. */
INLINE outcome fast_rooted(call_kind call, struct side send, struct side receive, int root,
                           MPI_Comm comm)
{
    struct communicator *communicator;
    outcome result = communicator_find(comm, &communicator);
    if (UNLIKELY(result))
        return result;
    struct side own = call == CALL_GATHER || communicator->rank == root ? send : receive;
    const struct basic *basic = is_address(own.base) ? plain_elements(own, own.base) : NULL;
    uint64_t total = basic ? (uint64_t)own.count * basic->size * communicator->size : 0;
    if (total > communicator->limits[call] && root >= 0 && root < communicator->size)
        return communicator_admit(communicator, call, total);
    return NO_FAST_PATH;
}

INLINE outcome offload_blocking(struct arguments arguments)
{
    call_kind call = arguments.call;
    struct side send = arguments.send, receive = arguments.receive;
    outcome result = NO_FAST_PATH;
    if (call == CALL_ALLREDUCE)
        result = fast_allreduce(send, (void *)receive.base, arguments.op, arguments.comm);
    else if (call == CALL_ALLGATHER || call == CALL_ALLTOALL)
        result = fast_exchange(call, send, receive, arguments.comm);
    else if (call == CALL_GATHER || call == CALL_SCATTER)
        result = fast_rooted(call, send, receive, arguments.root, arguments.comm);
    if (LIKELY(result != NO_FAST_PATH))
        return result;
    struct arguments copy = arguments; /* so that the original can stay in registers */
    return offload(call, &copy, NULL);
}

#endif
