/*
 * The life of an operation. One that ends at once touches no lock. Any other joins a queue, where
 * every wait and test of this node moves it on, so that overlapping groups cannot deadlock.
 */
#include "internal.h"

#include <stdlib.h>

static struct queue *queue_for(papers_t *group, operation_kind kind)
{
    switch (kind) {
    case OPERATION_JOIN:
    case OPERATION_AGGREGATE:
        return &group->queue;
    case OPERATION_SIGNAL:
        return &group->job->signal_queue;
    case OPERATION_SIGNAL_FLUSH:
        return &group->job->flush_queue;
    default:
        return &group->job->cell_queue;
    }
}

void request_prepare(papers_request_t *request, papers_t *group, operation_kind kind)
{
    request->operation.kind = kind;
    request->group = group;
    request->queue = queue_for(group, kind);
    request->old = NULL;
    request->started = request->posted = false;
    request->trace.began = request->trace.awaited = -1;
    request->impatient = false;
}

static struct box_group *link_of(const papers_request_t *request)
{
    const papers_t *group = request->group;
    return operation_is_collective(&request->operation) ? group->link : group->job->everyone;
}

static int drive(papers_request_t *request, bool may_spin)
{
    const struct driver *driver = request->group->job->driver;
    if (request->started)
        return driver->test(link_of(request), &request->operation, may_spin);
    request->started = true;
    return driver->start(link_of(request), &request->operation, may_spin);
}

static int note_failure(papers_t *group, int status)
{
    if (status < 0 && status != PAPERS_EMISMATCH)
        group_fail(group, fault_latest());
    return status;
}

static int advance_collective(papers_request_t *request, bool may_spin)
{
    papers_t *group = request->group;
    return group->failure.code ? fault_restore(&group->failure)
                               : note_failure(group, drive(request, may_spin));
}

static int fault_window_full(const char *reason)
{
    return fault_set(PAPERS_EBUSY, "too many signals are unacknowledged%s", reason);
}

static int advance_signal(papers_request_t *request, bool may_spin)
{
    struct job *job = request->group->job;
    int status = drive(request, may_spin);
    if (status == 0) {
        uint64_t sent = atomic_load(&job->signals.sent);
        uint64_t count = request->operation.result + 1;
        while (sent < count && !atomic_compare_exchange_weak(&job->signals.sent, &sent, count))
            continue;
    }
    if (status != PAPERS_EBUSY)
        return status;
    if (request->impatient)
        return fault_window_full("");
    if (signals_fill_window(job))
        return fault_window_full(" by this node itself: poll them, or set a handler");
    request->started = false;
    return PAPERS_PENDING;
}

static int advance_by_kind(papers_request_t *request, bool may_spin)
{
    struct job *job = request->group->job;
    switch (request->operation.kind) {
    case OPERATION_JOIN:
    case OPERATION_AGGREGATE:
        return advance_collective(request, may_spin);
    case OPERATION_SIGNAL:
        return advance_signal(request, may_spin);
    case OPERATION_SIGNAL_FLUSH:
        if (!request->started && queue_is_busy(&job->signal_queue))
            return PAPERS_PENDING;
        if (!request->started)
            request->operation.acknowledged = atomic_load(&job->signals.sent);
        return drive(request, may_spin);
    default: {
        int status = drive(request, may_spin);
        if (status == 0 && request->old)
            *request->old = (int64_t)request->operation.result;
        return status;
    }
    }
}

static int advance(papers_request_t *request, bool may_spin)
{
    if (!request->group->job->recorder)
        return advance_by_kind(request, may_spin);
    tracing_note_start(request);
    int status = advance_by_kind(request, may_spin);
    if (status != PAPERS_PENDING)
        tracing_note_end(request, status);
    return status;
}

static void enqueue(papers_request_t *request)
{
    struct queue *queue = request->queue;
    atomic_store_explicit(&request->status, PAPERS_PENDING, memory_order_relaxed);
    request->next = NULL;
    *(queue->head ? &queue->tail->next : &queue->head) = request;
    queue->tail = request;
    atomic_store_explicit(&queue->busy, true, memory_order_relaxed);
    atomic_fetch_add_explicit(&request->group->job->queued, 1, memory_order_relaxed);
}

static void unlink_request(papers_request_t *request)
{
    struct queue *queue = request->queue;
    papers_request_t *previous = NULL;
    for (papers_request_t *each = queue->head; each && each != request; each = each->next)
        previous = each;
    *(previous ? &previous->next : &queue->head) = request->next;
    if (queue->tail == request)
        queue->tail = previous;
    atomic_store_explicit(&queue->busy, queue->head != NULL, memory_order_release);
    atomic_fetch_sub_explicit(&request->group->job->queued, 1, memory_order_relaxed);
}

static void finish(papers_request_t *request, int status)
{
    unlink_request(request);
    if (status < 0)
        request->fault = *fault_latest();
    /* Hands the results, and the request itself, back to the thread that waits for it. */
    atomic_store_explicit(&request->status, status, memory_order_release);
}

static void advance_queue(struct queue *queue)
{
    int status;
    while (queue->head && (status = advance(queue->head, false)) != PAPERS_PENDING)
        finish(queue->head, status);
}

/* A handler's signal must not wait behind one that needs that handler to return. */
static void refuse_impatient(struct queue *signals)
{
    if (!signals->head || signals->head->started)
        return;
    for (papers_request_t *each = signals->head->next, *next; each; each = next) {
        next = each->next;
        if (each->impatient && !each->started)
            finish(each, fault_window_full(""));
    }
}

void requests_advance(struct job *job)
{
    if (atomic_load_explicit(&job->queued, memory_order_relaxed) == 0)
        return;
    pthread_mutex_lock(&job->lock);
    advance_queue(&job->cell_queue);
    advance_queue(&job->signal_queue);
    refuse_impatient(&job->signal_queue);
    advance_queue(&job->flush_queue);
    for (papers_t *group = job->groups; group; group = group->next)
        advance_queue(&group->queue);
    pthread_mutex_unlock(&job->lock);
}

static int queue_up(papers_request_t *request)
{
    struct job *job = request->group->job;
    pthread_mutex_lock(&job->lock);
    enqueue(request);
    pthread_mutex_unlock(&job->lock);
    return PAPERS_PENDING;
}

/* Gives the result, or PAPERS_PENDING with the request queued. */
int request_begin(papers_request_t *request, bool may_spin)
{
    int status = queue_is_busy(request->queue) ? PAPERS_PENDING : advance(request, may_spin);
    return status == PAPERS_PENDING ? queue_up(request) : status;
}

/* As request_begin(), once start() has said PAPERS_PENDING, or failed a collective call. */
int request_take_over(papers_request_t *request, int status)
{
    request->started = true;
    return status == PAPERS_PENDING ? queue_up(request) : note_failure(request->group, status);
}

static int status_of(void *context)
{
    papers_request_t *request = context;
    int status = atomic_load_explicit(&request->status, memory_order_acquire);
    return status < 0 ? fault_restore(&request->fault) : status;
}

static bool is_pending(papers_request_t *request)
{
    return atomic_load_explicit(&request->status, memory_order_acquire) == PAPERS_PENDING;
}

static int name_missing(papers_request_t *request)
{
    struct job *job = request->group->job;
    pthread_mutex_lock(&job->lock);
    papers_request_t *running = request->queue->head;
    if (is_pending(request) && (running->started || running->operation.kind == OPERATION_SIGNAL))
        job->driver->blame_missing(link_of(running), &running->operation);
    pthread_mutex_unlock(&job->lock);
    return fault_name_ranks(" waiting for ");
}

/* A timeout or a cancellation leaves the request queued. */
int request_wait(papers_request_t *request, int64_t timeout)
{
    int status = wait_for(&(struct wait){.group = request->group,
                                         .condition = status_of,
                                         .context = request,
                                         .timeout = timeout,
                                         .operation = &request->operation,
                                         .must_poll = request->operation.kind == OPERATION_SIGNAL});
    return status == PAPERS_ETIMEDOUT && is_pending(request) ? name_missing(request) : status;
}

/* The caller holds the job's lock. */
static void withdraw(papers_request_t *request)
{
    if (!is_pending(request))
        return;
    struct job *job = request->group->job;
    if (operation_is_collective(&request->operation))
        group_leave(request->group);
    else if (request->started && job->driver->cancel)
        job->driver->cancel(job->everyone, &request->operation);
    if (job->recorder)
        tracing_note_end(request, PAPERS_ECANCELED);
    unlink_request(request);
    atomic_store_explicit(&request->status, PAPERS_ECANCELED, memory_order_relaxed);
}

/* Waits for a queued request whose memory is about to go, so it never stays in the queue. */
int request_wait_pending(papers_request_t *request)
{
    struct job *job = request->group->job;
    int status = request_wait(request, request->group->timeout);
    if (status < 0) {
        pthread_mutex_lock(&job->lock);
        withdraw(request);
        pthread_mutex_unlock(&job->lock);
    }
    return status;
}

int request_run(papers_request_t *request)
{
    int status = request_begin(request, true);
    return status == PAPERS_PENDING ? request_wait_pending(request) : status;
}

static papers_request_t *take_spare(struct job *job)
{
    papers_request_t *request = job->spare_requests;
    if (request) {
        job->spare_requests = request->next;
    } else if ((request = malloc(sizeof *request))) {
        request->next_owned = job->owned_requests;
        job->owned_requests = request;
    }
    return request;
}

static void make_spare(papers_request_t *request)
{
    struct job *job = request->group->job;
    request->group = NULL;
    request->next = job->spare_requests;
    job->spare_requests = request;
}

int request_post(const papers_request_t *prepared, papers_request_t **posted)
{
    if (!posted)
        return fault_null("request");
    struct job *job = prepared->group->job;
    pthread_mutex_lock(&job->lock);
    papers_request_t *request = take_spare(job);
    if (request) {
        request_prepare(request, prepared->group, prepared->operation.kind);
        request->operation = prepared->operation;
        request->old = prepared->old;
        request->posted = true;
        struct aggregate *call = &request->operation.aggregate;
        if (request->operation.kind == OPERATION_AGGREGATE && call->in == &prepared->word) {
            request->word = prepared->word;
            call->in = &request->word;
        }
        enqueue(request);
        advance_queue(request->queue);
    }
    pthread_mutex_unlock(&job->lock);
    *posted = request;
    return request ? 0 : fault_no_memory();
}

int papers_post_if_slow(papers_t *group, papers_request_t **request)
{
    if (!group)
        return fault_null("group");
    group->post_to = request;
    return 0;
}

static papers_request_t *new_request(papers_t *group)
{
    pthread_mutex_lock(&group->job->lock);
    papers_request_t *request = take_spare(group->job);
    if (request) {
        request->group = group;
        atomic_store_explicit(&request->status, 0, memory_order_relaxed);
    }
    pthread_mutex_unlock(&group->job->lock);
    return request;
}

/* Runs a call as far as it goes at once. If a fast path has `started` it, that gave `status`. */
int request_hand_over(papers_t *group, const struct aggregate *call, bool started, int status)
{
    if (!group->unused && !(group->unused = new_request(group)))
        return note_failure(group, fault_no_memory());
    papers_request_t *request = group->unused;
    request_prepare(request, group, OPERATION_AGGREGATE);
    request->operation.aggregate = *call;
    request->posted = true;
    if (function_of(call->kind)->part == PART_WORD) {
        request->word = *(const int32_t *)call->in;
        request->operation.aggregate.in = &request->word;
    }
    status = started ? request_take_over(request, status) : request_begin(request, true);
    if (status == PAPERS_PENDING) {
        group->unused = NULL;
        *group->post_to = request;
    }
    return status;
}

static int release(papers_request_t **request)
{
    struct job *job = (*request)->group->job;
    int status = status_of(*request);
    pthread_mutex_lock(&job->lock);
    make_spare(*request);
    pthread_mutex_unlock(&job->lock);
    *request = NULL;
    return status;
}

int papers_test(papers_request_t **request)
{
    if (!request)
        return fault_null("request");
    if (!*request)
        return 0;
    papers_t *group = (*request)->group;
    requests_advance(group->job);
    if (is_pending(*request)) {
        wait_check_liveness(group);
        requests_advance(group->job);
    }
    bool pending = is_pending(*request);
    if (pending || job_has_handlers(group->job))
        signals_serve(group->job);
    return pending ? PAPERS_PENDING : release(request);
}

static int wait_and_release(papers_request_t **request, int64_t timeout)
{
    struct job *job = (*request)->group->job;
    if (job->recorder)
        tracing_note_wait(*request);
    bool waits = is_pending(*request);
    if (waits) {
        int status = request_wait(*request, timeout);
        if (is_pending(*request))
            return status;
    } else {
        requests_advance(job);
    }
    if (!waits || job_has_handlers(job))
        signals_serve(job);
    return release(request);
}

int papers_wait(papers_request_t **request)
{
    if (!request)
        return fault_null("request");
    return *request ? wait_and_release(request, (*request)->group->timeout) : 0;
}

int papers_wait_timeout(papers_request_t **request, double seconds)
{
    if (!request)
        return fault_null("request");
    int64_t timeout;
    int status = timeout_from_seconds(seconds, &timeout);
    return status || !*request ? status : wait_and_release(request, timeout);
}

struct choice {
    papers_request_t **requests;
    int count, *index;
};

static int find_ended(void *context)
{
    const struct choice *choice = context;
    for (int i = 0; i < choice->count; i++) {
        if (choice->requests[i] && !is_pending(choice->requests[i])) {
            *choice->index = i;
            return 0;
        }
    }
    return PAPERS_PENDING;
}

int papers_wait_any(papers_request_t **requests, int count, int *index)
{
    if (!index || (!requests && count > 0))
        return fault_null(index ? "requests" : "index");
    *index = -1;
    if (count < 0)
        return fault_set(PAPERS_EINVAL, "the count of requests is %d", count);

    papers_request_t *soonest = NULL;
    for (int i = 0; i < count; i++) {
        papers_request_t *each = requests[i];
        if (each && soonest && each->group->job != soonest->group->job)
            return fault_set(PAPERS_EINVAL, "request %d belongs to another job", i);
        if (each && (!soonest || each->group->timeout < soonest->group->timeout))
            soonest = each;
    }
    if (!soonest)
        return 0;

    int status = wait_for(&(struct wait){.group = soonest->group,
                                         .condition = find_ended,
                                         .context = &(struct choice){requests, count, index},
                                         .timeout = soonest->group->timeout,
                                         .operation = &soonest->operation,
                                         .must_poll = true});
    if (status)
        return status == PAPERS_ETIMEDOUT ? name_missing(soonest) : status;
    return papers_wait(&requests[*index]);
}

/* Frees the requests made through a closing group. The caller holds the job's lock. */
void requests_drop(papers_t *group)
{
    if (group->barrier_stands)
        withdraw(&group->barrier);
    for (papers_request_t *each = group->job->owned_requests; each; each = each->next_owned) {
        if (each->group == group) {
            withdraw(each);
            make_spare(each);
        }
    }
}

void requests_free(struct job *job)
{
    for (papers_request_t *each = job->owned_requests, *next; each; each = next) {
        next = each->next_owned;
        free(each);
    }
}
