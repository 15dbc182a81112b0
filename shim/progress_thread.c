/*
 * The box ends a call only once every rank has entered it, and MPI promises more. So this thread
 * sends the parts that are queued, and speaks for a rank that stays away: it posts a probe, which
 * mismatches whatever the others are waiting in (see mismatch.h). It never calls MPI.
 *
 * A call that passes its queue by takes no lock and no fence. To get such a queue, the thread sets
 * `attention`, and looks at `entered` only milliseconds later. By then a call that missed the one
 * has long since shown the other.
 */
#include "progress_thread.h"

#include "communicator.h"
#include "driver/os/clock.h"

#include <pthread.h>
#include <signal.h>

/* How long a rank is away before it probes. That shrinks while others keep needing it to. */
#define PATIENCE_MIN (2 * MILLISECOND)
#define PATIENCE_MAX (250 * MILLISECOND)

/* A queue is tested after an eighth of the time since it last moved, within these. */
#define NAP_MIN (50 * MICROSECOND)
#define NAP_URGENT (1 * MILLISECOND)
#define NAP_RELAXED (10 * MILLISECOND)

/* How long a part may wait for the program to come by and replay it. */
#define REPLAY_WAIT (5 * SECOND)

/* The virtual box takes this much in one step, whatever the group. */
enum { ONE_STEP_BYTES = 1024 };

atomic_int busy_queues;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held in a wait for the box */
static struct communicator *attached;

static struct {
    pthread_t id;
    pthread_cond_t wake;
    bool running, stopping;
    bool in_use; /* a call has been queued since its last round */
    int64_t nap; /* the present one */
} thread;

static void note_busy(struct call_queue *queue)
{
    bool busy = queue->head;
    if (busy != queue->busy)
        busy_queues += busy ? 1 : -1;
    queue->busy = busy;
}

/* A short part that is in the virtual box needs its sender again only after a mismatch. */
static bool is_urgent(const struct call_queue *queue)
{
    return queue->head && (!shim.virtual_box || queue->head->next || queue->stage != STAGE_CALL ||
                           queue->head->call.ragged || queue->head->call.bytes > ONE_STEP_BYTES);
}

/* Whether the others could be waiting in the box for a call that needs nothing from this rank. */
static bool may_be_missed(struct communicator *communicator)
{
    const uint32_t *limits = communicator->limits;
    bool one_way = limits[CALL_SCAN] || limits[CALL_EXSCAN];
    for (int call = 0; call < COLLECTIVE_CALLS; call++)
        one_way |= limits[call] && call_is_broadcast(call_nearest(call));
    return call_queue_skipped(&communicator->queue) != communicator->queue.skipped_before ||
           (communicator->size > 2 && one_way);
}

/* Gives the time until the queue should be looked at again. */
static int64_t probe_if_away(struct communicator *communicator, int64_t now)
{
    struct call_queue *queue = &communicator->queue;
    uint64_t skipped = call_queue_skipped(queue);
    if (skipped != queue->skipped_seen)
        queue->resting = false;
    queue->skipped_seen = skipped;
    if (queue->wanted)
        queue->patience = PATIENCE_MIN;
    queue->wanted = false;

    if (!queue->marked_at) {
        queue->attention = true;
        queue->marked_at = clock_now();
        return queue->patience;
    }
    if (now - queue->marked_at < queue->patience)
        return queue->marked_at + queue->patience - now;
    if (queue->kept)
        call_queue_advance(communicator, MOVER_THREAD);
    if (queue->resting || queue->failure || !may_be_missed(communicator))
        return PATIENCE_MAX;
    queue->patience = clock_min(2 * queue->patience, PATIENCE_MAX);
    queue->marked_at = queue->moved_at = now;
    call_queue_probe(communicator);
    return NAP_MIN;
}

/* Likewise. */
static int64_t make_progress(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    int64_t now = clock_now(); /* before `entered` is read */
    if (queue->entered) {
        queue->patience = clock_min(2 * queue->patience, PATIENCE_MAX);
        return queue->patience;
    }
    if (!queue->attention || (!queue->head && queue->stage == STAGE_START))
        return probe_if_away(communicator, now);

    call_queue_advance(communicator, MOVER_THREAD);
    note_busy(queue);
    if (queue->moves != queue->moves_seen)
        queue->moved_at = now;
    queue->moves_seen = queue->moves;
    if (queue->stage == STAGE_REPLAY && now - queue->moved_at > REPLAY_WAIT)
        call_queue_give_up(communicator);
    if (!queue->head && queue->stage <= STAGE_PROBE && !queue->wanted) /* it may last for hours */
        return queue->patience / 4;
    return clock_min(NAP_MIN + (now - queue->moved_at) / 8,
                     is_urgent(queue) ? NAP_URGENT : NAP_RELAXED);
}

/* Lets go of the communicators whose queues are empty: the freed ones, or with `all` every one. */
static void sweep(bool all)
{
    for (struct communicator **link = &attached, *each; (each = *link);) {
        if ((!all && !each->freed) || each->queue.head) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        note_busy(&each->queue);
        if (each->freed)
            communicator_destroy(each);
        else if (each != &world)
            communicator_detach(each);
    }
}

static void *run(void *unused)
{
    pthread_mutex_lock(&lock);
    while (!thread.stopping) {
        thread.nap = thread.in_use ? NAP_RELAXED : PATIENCE_MAX;
        thread.in_use = false;
        for (struct communicator *each = attached; each; each = each->next)
            thread.nap = clock_min(thread.nap, make_progress(each));
        sweep(false);
        struct timespec until = clock_timespec(clock_now() + thread.nap);
        pthread_cond_timedwait(&thread.wake, &lock, &until);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

void progress_thread_start(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&thread.wake, &attributes);
    pthread_condattr_destroy(&attributes);

    sigset_t all, before; /* the program's signals are not for this thread */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread.running = pthread_create(&thread.id, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_thread_assist(void)
{
    if (pthread_mutex_trylock(&lock))
        return;
    for (struct communicator *each = attached; each; each = each->next) {
        if (each->queue.busy && !each->queue.entered) {
            call_queue_advance(each, MOVER_POLL);
            note_busy(&each->queue);
        }
    }
    sweep(false);
    pthread_mutex_unlock(&lock);
}

/* Each group is closed as soon as it can be, which ends the wait for a part that nobody wants. */
static int has_drained(void *unused)
{
    (void)unused;
    queues_poll();
    pthread_mutex_lock(&lock);
    sweep(true);
    pthread_mutex_unlock(&lock);
    return attached ? PAPERS_PENDING : 0;
}

void progress_thread_stop(void)
{
    pthread_mutex_lock(&lock);
    thread.stopping = true;
    pthread_cond_signal(&thread.wake);
    pthread_mutex_unlock(&lock);
    if (thread.running)
        pthread_join(thread.id, NULL);
    int error = papers_wait_until(shim.job, has_drained, NULL);
    if (error)
        report_box_error(error);
    for (; attached; attached = attached->next)
        if (attached != &world)
            communicator_detach(attached);
    busy_queues = 0;
}

void progress_thread_add(struct communicator *communicator)
{
    communicator->queue.skipped_before = call_queue_skipped(&communicator->queue);
    communicator->queue.patience = PATIENCE_MAX;
    pthread_mutex_lock(&lock);
    communicator->next = attached;
    attached = communicator;
    pthread_mutex_unlock(&lock);
}

void progress_thread_retire(struct communicator *communicator)
{
    pthread_mutex_lock(&lock);
    communicator->freed = true;
    sweep(false);
    pthread_mutex_unlock(&lock);
}

void progress_thread_exclude(struct communicator *communicator)
{
    if (communicator->queue.attention) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
}

void progress_thread_admit(struct communicator *communicator)
{
    struct call_queue *queue = &communicator->queue;
    while (!thread.running && queue->head && queue->head->ahead && !queue->head->result)
        call_queue_advance(communicator, MOVER_WAIT);
    bool has_work = queue->head || queue->kept || queue->failure || queue->stage != STAGE_START;
    if (!has_work && !queue->attention) {
        atomic_store_explicit(&queue->entered, false, memory_order_release);
        return;
    }
    pthread_mutex_lock(&lock);
    atomic_store_explicit(&queue->attention, has_work || queue->in_doubt, memory_order_relaxed);
    queue->marked_at = 0;
    queue->resting = false;
    note_busy(queue);
    thread.in_use |= has_work;
    int64_t nap = is_urgent(queue) ? NAP_URGENT : NAP_RELAXED;
    if (has_work && thread.nap > nap) {
        thread.nap = nap;
        pthread_cond_signal(&thread.wake);
    }
    atomic_store_explicit(&queue->entered, false, memory_order_release);
    pthread_mutex_unlock(&lock);
}
