/*
 * A communicator's calls on their way through the box, oldest first. It is usually empty, and a
 * call passes it by. It holds the parts of senders that have run ahead, nonblocking calls, and a
 * call that waits behind those or has met a mismatch.
 *
 * The thread that is in a call on the communicator owns its queue. At other times, whoever holds
 * the lock in progress_thread.c does.
 */
#ifndef SHIM_CALL_QUEUE_H
#define SHIM_CALL_QUEUE_H

#include "late_ranks.h"

#include <stdalign.h>
#include <stdatomic.h>

struct communicator;

/* In place of an outcome, while there is none yet. */
enum { OUTCOME_PENDING = INT32_MIN };

/* How a queued call has ended. The outcome is set last. */
struct call_result {
    atomic_int outcome;
    char *parts;             /* of a nonblocking reduction, which its caller must fold and free */
    struct late_ranks *late; /* those that a nonblocking call must still hear from */
};

struct queued_call {
    struct queued_call *next;
    struct box_call call;
    uint64_t skipped, last_skipped; /* the queue's, when the call was made */
    bool posted;                    /* its caller has returned, and the queue frees it */
    bool ahead;                     /* it is posted, and wants nothing back */
    bool in_doubt;                  /* the queue's `new_doubt`, when the call was made */
    struct call_result *result;     /* or NULL */
    size_t capacity;
    alignas(max_align_t) char data[];
};

/* What the queue has to do next, or has in the box. */
enum stage {
    STAGE_START,
    STAGE_PROBE,   /* tell the others that this rank is away */
    STAGE_CHECK,   /* see that all have left as many calls to MPI */
    STAGE_CALL,    /* the oldest call itself */
    STAGE_COMPARE, /* gather everyone's record */
    STAGE_KEEP,    /* hear a call that this rank has yet to make */
    STAGE_REPLAY   /* make the oldest call in MPI, which the progress thread must not */
};

/* `skipped` holds both counts of a call_record, so that one word shows any change. */
#define SKIPPED_SENT UINT64_C(1)
#define SKIPPED_VOID (UINT64_C(1) << 32)

struct call_queue {
    atomic_bool entered;   /* a thread is in a call */
    atomic_bool attention; /* a call must not pass the queue by */
    _Atomic uint64_t skipped;
    _Atomic uint64_t last_skipped; /* its length, above 8 bits of call_kind */
    uint64_t skipped_before;       /* `skipped` as of the last call that went through */
    struct queued_call *spare;     /* the caller's alone */
    struct late_ranks *late;       /* likewise: what it must finish once it has left the queue */
    bool new_doubt;                /* likewise: see call_queue_doubt() */

    struct queued_call *head, *tail;
    struct queued_call *abandoned; /* by a timeout, with its request still running */
    struct kept_call *kept, *last_kept, *arriving;
    size_t bytes, kept_bytes;
    int waiters; /* how many of its calls could end without a late rank */
    enum stage stage;
    papers_request_t *request;
    int flag; /* a vote's result */
    struct call_record *records;
    int other;  /* whose record STAGE_REPLAY follows */
    char *sink; /* for what the box gathers on the way */
    size_t sink_bytes;
    size_t slot; /* the bytes of each block in this round of a ragged call */
    int failure; /* the libpapers error that has finished the group, or 0 */
    char *failure_text;
    bool in_doubt;  /* until the ranks are seen to be in step */
    bool resting;   /* a probe would tell the others nothing new */
    bool wanted;    /* the last one let them go on */
    uint64_t moves; /* counts every change of stage */

    /* progress_thread.c's. */
    bool busy; /* it is counted in busy_queues */
    uint64_t moves_seen, skipped_seen;
    int64_t moved_at, marked_at, patience;
};

/* Who moves a queue on. */
enum mover {
    MOVER_THREAD, /* must not call MPI */
    MOVER_POLL,
    MOVER_WAIT /* goes on until the oldest call has ended */
};

/* Goes as far as it can. A failure of the box ends every call in the queue. */
void call_queue_advance(struct communicator *communicator, enum mover mover);

/* Posts STAGE_PROBE on a queue that is at STAGE_START, and empty. */
void call_queue_probe(struct communicator *communicator);

/* Reports a part that should have been replayed, and ends the process. */
_Noreturn void call_queue_give_up(struct communicator *communicator);

/* The group must be closed first. */
void call_queue_clear(struct call_queue *queue);

/* Its second half, for a queue with no calls. */
void call_queue_free(struct call_queue *queue);

/* In place of a libpapers result: the call has not been made. */
enum { NOT_MADE = PAPERS_PENDING + 1 };

/* These follow call_queue_enter(). `status` is the result of the call, or NOT_MADE. */
outcome call_queue_wait(struct communicator *communicator, const struct box_call *call, int status);
outcome call_queue_post(struct communicator *communicator, struct queued_call *part, int status);

struct queued_call *call_queue_new_part(struct call_queue *queue, size_t bytes);

bool call_queue_grow_sink(struct call_queue *queue, size_t bytes);

/* Gives the oldest call everyone's `parts`. It may overwrite them. */
outcome call_queue_deliver(struct communicator *communicator, char *parts);

int call_queue_start_barrier(struct call_queue *queue, papers_t *group);

/* As box_call_make(), but it may stay pending in `request`. With no `out`, it has the sink. */
INLINE int call_queue_start(struct call_queue *queue, papers_t *group, int size,
                            struct box_call call)
{
    if (call.call == CALL_IBARRIER)
        return call_queue_start_barrier(queue, group);
    if (!call.out) {
        size_t total = call.bytes * size;
        if (UNLIKELY(total > queue->sink_bytes) && !call_queue_grow_sink(queue, total))
            return PAPERS_ENOMEM;
        call.out = queue->sink;
    }
    papers_post_if_slow(group, &queue->request);
    int status = box_call_make(group, &call);
    papers_post_if_slow(group, NULL);
    return status;
}

/* Room for a sender's part, which stays the queue's spare one until it is posted; or NULL. */
INLINE struct queued_call *call_queue_part(struct call_queue *queue, size_t bytes)
{
    return LIKELY(queue->spare) && LIKELY(queue->spare->capacity >= bytes)
               ? queue->spare
               : call_queue_new_part(queue, bytes);
}

INLINE uint64_t call_queue_skipped(struct call_queue *queue)
{
    return atomic_load_explicit(&queue->skipped, memory_order_acquire);
}

/* Notes a call that is left to MPI. `amount` is SKIPPED_SENT or SKIPPED_VOID. */
INLINE void call_queue_skip(struct call_queue *queue, call_kind call, uint64_t length,
                            uint64_t amount)
{
    atomic_store_explicit(&queue->last_skipped, length << 8 | call, memory_order_relaxed);
    atomic_store_explicit(&queue->skipped, call_queue_skipped(queue) + amount,
                          memory_order_release);
}

/*
 * After skipping a Reduce, Gather or scan. If another rank has posted its part all the same, the
 * box could take that for its part in a later call: it knows neither their roots, nor Reduce from
 * Allreduce.
 */
INLINE void call_queue_doubt(struct call_queue *queue)
{
    queue->new_doubt = true;
    atomic_store_explicit(&queue->attention, true, memory_order_relaxed);
}

/* Returns whether the call may pass the queue by. progress_thread.c says why this has no fence. */
INLINE bool call_queue_enter(struct call_queue *queue, call_kind call)
{
    atomic_store_explicit(&queue->entered, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return LIKELY(!atomic_load_explicit(&queue->attention, memory_order_acquire)) &&
           LIKELY(!call_is_one_way(call) || call_queue_skipped(queue) == queue->skipped_before);
}

/* After a call that passed the queue by. */
INLINE void call_queue_leave(struct call_queue *queue)
{
    queue->skipped_before = call_queue_skipped(queue);
    atomic_store_explicit(&queue->entered, false, memory_order_release);
}

#endif
