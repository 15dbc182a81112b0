/* The thread that moves the queues on while the program computes, or waits in MPI. */
#ifndef SHIM_PROGRESS_THREAD_H
#define SHIM_PROGRESS_THREAD_H

#include "shim.h"

#include <stdatomic.h>

struct communicator;

void progress_thread_start(void);

/* Waits until every part has been taken, and detaches every communicator but the world. */
void progress_thread_stop(void);

/* For a communicator that has just got its group. */
void progress_thread_add(struct communicator *communicator);

/* Destroys a communicator that has a group, as soon as its queue is empty. */
void progress_thread_retire(struct communicator *communicator);

/* After call_queue_enter(): waits until no other thread is in the queue. */
void progress_thread_exclude(struct communicator *communicator);

/* As call_queue_leave(), after a call that did not pass the queue by. */
void progress_thread_admit(struct communicator *communicator);

extern HIDDEN atomic_int busy_queues;
void progress_thread_assist(void);

static inline bool queues_are_busy(void)
{
    return UNLIKELY(atomic_load_explicit(&busy_queues, memory_order_relaxed) != 0);
}

/* Does the thread's work on the program's own. Returns whether any queue had calls. */
static inline bool queues_poll(void)
{
    if (!queues_are_busy())
        return false;
    progress_thread_assist();
    return true;
}

#endif
