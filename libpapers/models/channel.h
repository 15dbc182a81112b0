/*
 * A channel carries frames from any member of a group to all of them, in one order. A frame is a
 * tag and some bytes, and travels as one signal for each 8 bytes. Each channel has a range of the
 * reserved signal codes to itself.
 */
#ifndef LIBPAPERS_MODELS_CHANNEL_H
#define LIBPAPERS_MODELS_CHANNEL_H

#include "members.h"

#include <pthread.h>
#include <stdatomic.h>

enum { CHANNEL_TAG_BITS = 21 };

struct frame {
    int sender; /* a rank in the group */
    uint32_t tag;
    size_t size;
    const void *data;
};

/* Runs as a signal handler, on the sender too. */
typedef void frame_fn(const struct frame *frame, void *context);

struct channel {
    papers_t *group;
    frame_fn *deliver;
    void *context;
    int number, rank, job_rank;
    struct channel *next_open;

    int *ranks; /* by job rank: the rank in the group, or -1 */
    int rank_count;
    struct assembly *assemblies; /* by rank: the frame that is coming in */
    atomic_bool lost_frame;

    pthread_mutex_t lock; /* keeps a frame's signals together, and guards the next four */
    struct pending_frame *oldest, *newest; /* frames whose sender did not wait for them */
    uint64_t sent;
    uint64_t settled;           /* `sent`, when channel_close() last looked */
    _Atomic uint64_t came_back; /* how many of this node's own frames it has taken */
};

/* Collective. `channel` is all zeros. Frames may be delivered before it returns. */
int channel_open(struct channel *channel, papers_t *group, frame_fn *deliver, void *context);

/* Collective. Delivers all frames first, those sent on delivery included. Closes even on error. */
int channel_close(struct channel *channel);

/* Closes without the others. */
void channel_abandon(struct channel *channel);

/* Outside a handler, returns once this node has delivered the frame, and so all before it. */
int channel_send(struct channel *channel, uint32_t tag, const void *data, size_t size);

/* Waits until this node has delivered all that any member has finished sending. */
int channel_sync(struct channel *channel);

/*
 * As papers_wait_until(), for a condition that frames from `sender` (or PAPERS_ANY) bring about.
 * Fails once that node has gone and all that it sent has been delivered.
 */
int channel_wait(struct channel *channel, int sender, int (*condition)(void *), void *context);

static inline int channel_health(struct channel *channel)
{
    if (atomic_load_explicit(&channel->lost_frame, memory_order_relaxed))
        return fault_set(PAPERS_ENOMEM, "this node had no memory for a write or message to it");
    return 0;
}

/* Delivers the frames that have come. */
static inline int channel_poll(struct channel *channel)
{
    int error = papers_signal_poll(channel->group, NULL);
    return error ? error : channel_health(channel);
}

#endif
