/* Parallel signals. The driver holds them until acknowledged; this tracks which ones are taken. */
#include "internal.h"

static _Thread_local bool in_handler;

void signals_init(struct signal_state *signals)
{
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&signals->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
}

int papers_in_handler(void)
{
    return in_handler;
}

static int peek(struct job *job, uint64_t sequence, papers_signal_t *signal)
{
    return job->driver->signal_peek(job->box, sequence, signal);
}

static int bit_of(uint64_t sequence)
{
    return (int)(sequence % SIGNAL_WINDOW_MAX);
}

static void take(struct job *job, uint64_t sequence)
{
    struct signal_state *signals = &job->signals;
    mask_add(signals->taken, bit_of(sequence));
    uint64_t count = atomic_load(&signals->acknowledged);
    if (sequence != count)
        return;
    for (; mask_has(signals->taken, bit_of(count)); count++)
        mask_remove(signals->taken, bit_of(count));
    /* Readers without the lock must never find `offered` behind `acknowledged`. */
    if (atomic_load(&signals->offered) < count)
        atomic_store_explicit(&signals->offered, count, memory_order_release);
    atomic_store_explicit(&signals->acknowledged, count, memory_order_release);
    job->driver->signal_acknowledge(job->box, count);
}

static struct handler *handler_within(struct signal_state *signals, uint32_t first, uint32_t last)
{
    for (int i = 0; i < signals->handler_count; i++)
        if (signals->handlers[i].first <= last && first <= signals->handlers[i].last)
            return &signals->handlers[i];
    return NULL;
}

/* At most a window's worth, so that handlers which answer each other cannot trap the caller. */
static bool run_handlers(struct job *job)
{
    struct signal_state *signals = &job->signals;
    bool ran = false;
    for (int budget = job->box->signal_window; budget > 0; budget--) {
        uint64_t sequence = atomic_load(&signals->offered);
        papers_signal_t signal;
        if (peek(job, sequence, &signal) != 0)
            break;
        const struct handler *handler = handler_within(signals, signal.code, signal.code);
        if ((handler || signal.code >= PAPERS_SIGNAL_RESERVED) &&
            !mask_has(signals->taken, bit_of(sequence))) {
            in_handler = ran = true;
            if (handler)
                handler->function(&signal, handler->context);
            in_handler = false;
            take(job, sequence);
        }
        if (atomic_load(&signals->offered) == sequence)
            atomic_store_explicit(&signals->offered, sequence + 1, memory_order_release);
    }
    return ran;
}

bool signals_serve(struct job *job)
{
    struct signal_state *signals = &job->signals;
    papers_signal_t signal;
    if (peek(job, atomic_load(&signals->offered), &signal) != 0 || in_handler ||
        pthread_mutex_trylock(&signals->lock) != 0)
        return false;
    bool ran = run_handlers(job);
    pthread_mutex_unlock(&signals->lock);
    return ran;
}

/* True if the window is full from this node's oldest signal on, and no handler will take that. */
bool signals_fill_window(struct job *job)
{
    /* A thread that is taking a signal moves `offered` first, which would look like a refusal. */
    if (pthread_mutex_trylock(&job->signals.lock) != 0)
        return false;
    uint64_t offered = atomic_load(&job->signals.offered);
    uint64_t oldest = atomic_load(&job->signals.acknowledged);
    pthread_mutex_unlock(&job->signals.lock);

    papers_signal_t newest;
    return offered > oldest &&
           peek(job, oldest + (uint64_t)job->box->signal_window - 1, &newest) == 0;
}

static int fault_in_handler(void)
{
    return fault_set(PAPERS_ESTATE, "a signal handler must not wait for signals, or take them");
}

static int take_unhandled(struct job *job, papers_signal_t *signal)
{
    uint64_t oldest = atomic_load(&job->signals.acknowledged);
    if (oldest >= atomic_load(&job->signals.offered))
        return PAPERS_PENDING;
    int status = peek(job, oldest, signal);
    if (status == 0)
        take(job, oldest);
    return status;
}

/* Out of line, so that a poll that finds nothing saves no registers for it. */
static __attribute__((noinline)) int take_what_came(struct job *job, papers_signal_t *signal)
{
    if (in_handler)
        return 0;
    pthread_mutex_lock(&job->signals.lock);
    run_handlers(job);
    int status = signal ? take_unhandled(job, signal) : 0;
    pthread_mutex_unlock(&job->signals.lock);
    return status;
}

static inline int poll_once(struct job *job, papers_signal_t *signal)
{
    struct signal_state *signals = &job->signals;
    papers_signal_t next;
    int status = peek(job, atomic_load(signal ? &signals->acknowledged : &signals->offered), &next);
    return status ? status : take_what_came(job, signal);
}

int papers_signal_poll(papers_t *group, papers_signal_t *signal)
{
    if (!group)
        return fault_null("group");
    if (signal && in_handler)
        return fault_in_handler();
    struct job *job = group->job;
    int status = poll_once(job, signal);
    if (status != PAPERS_PENDING)
        return status;

    /* Rare enough to keep a poll at a few nanoseconds. A count lost to a race does no harm. */
    enum { POLLS_PER_CHECK = 512 };
    unsigned polls = atomic_load_explicit(&job->signals.empty_polls, memory_order_relaxed) + 1;
    atomic_store_explicit(&job->signals.empty_polls, polls, memory_order_relaxed);
    if (polls % POLLS_PER_CHECK == 0)
        wait_check_liveness(group);
    if (atomic_load_explicit(&job->queued, memory_order_relaxed) > 0)
        requests_advance(job);
    return signal ? PAPERS_PENDING : 0;
}

/* How many members' status is `code`. Adds their job ranks to `mask`, unless that is NULL. */
static int count_members(papers_t *group, int code, uint64_t *mask)
{
    int count = 0;
    for (int rank = 0; rank < group->size; rank++) {
        int job_rank = group_job_rank(group, rank);
        if (group->job->driver->node_status(group->job->box, job_rank) != code)
            continue;
        count++;
        if (mask)
            mask_add(mask, job_rank);
    }
    return count;
}

/* The fault that makes waiting for a signal pointless, or 0. */
static int senders_gone(papers_t *group)
{
    int code = 0;
    if (count_members(group, PAPERS_EDEAD, NULL) > 0)
        code = PAPERS_EDEAD;
    else if (group->size > 1 && count_members(group, PAPERS_ELEFT, NULL) == group->size - 1)
        code = PAPERS_ELEFT;
    else
        return 0;
    uint64_t gone[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    count_members(group, code, gone);
    return fault_gone(code, gone, PAPERS_MAX_NODES);
}

struct awaited {
    papers_t *group;
    papers_signal_t *signal;
    int64_t senders_checked;
};

static int signal_or_fault(void *context)
{
    struct awaited *awaited = context;
    struct job *job = awaited->group->job;
    int status = poll_once(job, awaited->signal);
    if (status != PAPERS_PENDING)
        return status;

    /* Asking after every member is slow beside a poll. No driver sleeps long without a look. */
    const int64_t interval = 20 * MICROSECOND;
    int64_t now = clock_now();
    if (now - awaited->senders_checked < interval)
        return PAPERS_PENDING;
    awaited->senders_checked = now;
    int gone = senders_gone(awaited->group);
    if (!gone)
        return PAPERS_PENDING;
    /* A node may have sent its last signal just before it went. */
    status = poll_once(job, awaited->signal);
    return status == PAPERS_PENDING ? gone : status;
}

int papers_signal_wait(papers_t *group, papers_signal_t *signal)
{
    if (!group || !signal)
        return fault_null(group ? "signal" : "group");
    if (in_handler)
        return fault_in_handler();
    return wait_for(&(struct wait){.group = group,
                                   .condition = signal_or_fault,
                                   .context = &(struct awaited){group, signal, 0},
                                   .timeout = group->timeout});
}

static int set_handler(struct signal_state *signals, struct handler wanted)
{
    struct handler *existing = handler_within(signals, wanted.first, wanted.last);
    if (existing && (existing->first != wanted.first || existing->last != wanted.last))
        return fault_set(PAPERS_EINVAL, "the codes %u to %u already have a handler",
                         existing->first, existing->last);
    if (!wanted.function) {
        if (existing)
            *existing = signals->handlers[--signals->handler_count];
        return 0;
    }
    if (!existing && signals->handler_count == HANDLERS_MAX)
        return fault_set(PAPERS_ELIMIT, "a node has at most %d signal handlers", HANDLERS_MAX);
    *(existing ? existing : &signals->handlers[signals->handler_count++]) = wanted;
    atomic_store(&signals->offered, atomic_load(&signals->acknowledged));
    atomic_store(&signals->handling, true);
    return 0;
}

int papers_signal_handle(papers_t *group, uint32_t first, uint32_t last, papers_handler_fn *handler,
                         void *context)
{
    if (!group)
        return fault_null("group");
    if (first > last)
        return fault_set(PAPERS_EINVAL, "the codes run backwards, from %u to %u", first, last);
    struct signal_state *signals = &group->job->signals;
    pthread_mutex_lock(&signals->lock);
    int status = set_handler(signals, (struct handler){first, last, handler, context});
    if (status == 0 && handler)
        atomic_store(&group->job->has_chores, true);
    pthread_mutex_unlock(&signals->lock);
    return status;
}

int papers_signal_window(const papers_t *group)
{
    return group ? group->job->box->signal_window : fault_null("group");
}

static int prepare_signal(papers_request_t *request, papers_t *group, uint32_t code, uint64_t value)
{
    if (!group)
        return fault_null("group");
    request_prepare(request, group, OPERATION_SIGNAL);
    request->operation.signal.code = code;
    request->operation.signal.value = value;
    return 0;
}

static int send_signal(papers_t *group, uint32_t code, uint64_t value, bool impatient)
{
    papers_request_t request;
    int status = prepare_signal(&request, group, code, value);
    request.impatient = impatient;
    return status ? status : request_run(&request);
}

int papers_signal(papers_t *group, uint32_t code, uint64_t value)
{
    return send_signal(group, code, value, in_handler);
}

int papers_signal_try(papers_t *group, uint32_t code, uint64_t value)
{
    return send_signal(group, code, value, true);
}

int papers_signal_post(papers_t *group, uint32_t code, uint64_t value, papers_request_t **request)
{
    papers_request_t prepared;
    int status = prepare_signal(&prepared, group, code, value);
    return status ? status : request_post(&prepared, request);
}

int signals_flush(papers_t *group, bool living_only)
{
    if (!group)
        return fault_null("group");
    if (in_handler)
        return fault_in_handler();
    papers_request_t request;
    request_prepare(&request, group, OPERATION_SIGNAL_FLUSH);
    request.operation.living_only = living_only;
    return request_run(&request);
}

int papers_signal_flush(papers_t *group)
{
    return signals_flush(group, false);
}

int papers_signal_flush_post(papers_t *group, papers_request_t **request)
{
    if (!group)
        return fault_null("group");
    papers_request_t prepared;
    request_prepare(&prepared, group, OPERATION_SIGNAL_FLUSH);
    prepared.operation.living_only = false;
    return request_post(&prepared, request);
}
