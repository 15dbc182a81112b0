/* The job's common clock: when to read the box's, and how to sleep by it. */
#include "internal.h"

/* A box that is slow to answer, as a busy rank 0 of "mpi" may be, only widens the error. */
#define PATIENCE (100 * MILLISECOND)
#define PATIENCE_REST (400 * MILLISECOND)

/* The end of a sleep takes no readings and serves nothing, and the very end spins. */
#define QUIET_TIME (2 * MILLISECOND)
#define SPIN_TIME (300 * MICROSECOND)

enum { POLLS_CHARGED = 100, POLL_TIME = 100 };

static int64_t local_time(const struct job *job)
{
    return job->driver->emulated_time ? job->driver->emulated_time(job->box) : clock_raw();
}

static bool is_local(const struct job *job)
{
    return job->box->keeps_clock;
}

void common_clock_init(struct common_clock *clock)
{
    *clock = (struct common_clock){.operation.kind = OPERATION_CLOCK, .shown = INT64_MIN};
    pthread_mutex_init(&clock->lock, NULL);
}

void common_clock_free(struct job *job)
{
    if (job->clock.asking && job->driver->cancel)
        job->driver->cancel(job->everyone, &job->clock.operation);
    pthread_mutex_destroy(&job->clock.lock);
}

/* Takes readings until the burst ends, or one is PAPERS_PENDING. The caller holds the lock. */
static int take_readings(struct job *job)
{
    struct common_clock *clock = &job->clock;
    int status;
    do {
        driver_start_fn *step = clock->asking ? job->driver->test : job->driver->start;
        status = step(job->everyone, &clock->operation, true);
        clock->asking = status == PAPERS_PENDING;
    } while (status == 0 && !clock_estimate_add(&clock->estimate, &clock->operation.reading));
    if (clock->estimate.restarted)
        return fault_set(PAPERS_EBOX, "the box's clock has gone back: the box was reset");
    return status;
}

void common_clock_tend(struct job *job, bool only_if_stale)
{
    struct common_clock *clock = &job->clock;
    if (!atomic_load_explicit(&clock->followed, memory_order_relaxed) ||
        pthread_mutex_trylock(&clock->lock) != 0)
        return;
    int64_t now = local_time(job);
    if (clock->asking ||
        (now >= clock->estimate.due_at && (!only_if_stale || now >= clock->estimate.stale_at))) {
        /* The box's failure is for the node's own calls to report. */
        struct fault before = *fault_latest();
        if (take_readings(job) < 0)
            atomic_store(&clock->followed, false);
        fault_restore(&before);
    }
    pthread_mutex_unlock(&clock->lock);
}

struct refresh {
    struct job *job;
    int64_t local; /* the time that the estimate must be good for */
    int64_t give_up_at;
};

static bool is_fresh(const struct common_clock *clock, int64_t local)
{
    return clock->estimate.known && !clock->estimate.restarted &&
           (local < clock->estimate.stale_at || local < clock->rest_until);
}

static int test_refresh(void *context)
{
    const struct refresh *refresh = context;
    struct job *job = refresh->job;
    struct common_clock *clock = &job->clock;
    int status = 0;
    pthread_mutex_lock(&clock->lock);
    if (!is_fresh(clock, refresh->local))
        status = take_readings(job);
    if (status >= 0 && is_fresh(clock, refresh->local)) {
        status = 0;
    } else if (status >= 0 && clock->estimate.known && clock_now() >= refresh->give_up_at) {
        clock->rest_until = local_time(job) + PATIENCE_REST;
        status = 0;
    } else if (status == 0) {
        status = PAPERS_PENDING;
    }
    pthread_mutex_unlock(&clock->lock);
    return status;
}

static int refresh_for(papers_t *group, int64_t local)
{
    struct job *job = group->job;
    struct refresh refresh = {job, local,
                              job->driver->emulated_time ? NO_TIMEOUT : clock_now() + PATIENCE};
    int status = test_refresh(&refresh);
    if (status == PAPERS_PENDING)
        status = wait_for(&(struct wait){.group = group,
                                         .condition = test_refresh,
                                         .context = &refresh,
                                         .timeout = group->timeout,
                                         .operation = &job->clock.operation,
                                         .must_poll = true});
    if (status == 0) {
        atomic_store(&job->clock.followed, true);
        atomic_store(&job->has_chores, true);
    }
    return status;
}

/* Where a new reading sets the clock back, it stands still instead. The caller holds the lock. */
static papers_clock_status_t show(struct common_clock *clock, int64_t local)
{
    papers_clock_status_t status = clock_estimate_at(&clock->estimate, local);
    if (status.time < clock->shown) {
        status.error += clock->shown - status.time;
        status.time = clock->shown;
    }
    clock->shown = status.time;
    return status;
}

/* A node's computing takes no emulated time, so a loop that only watches the clock would not end.
 */
static void charge_polling(struct job *job, int64_t local)
{
    struct common_clock *clock = &job->clock;
    clock->repeats = local == clock->looked_at ? clock->repeats + 1 : 0;
    clock->looked_at = local;
    if (clock->repeats >= POLLS_CHARGED)
        job->driver->emulated_sleep(job->box, local + (int64_t)POLLS_CHARGED * POLL_TIME);
}

int papers_clock_status(papers_t *group, papers_clock_status_t *status)
{
    if (!group || !status)
        return fault_null(group ? "status" : "group");
    struct job *job = group->job;
    struct common_clock *clock = &job->clock;
    int64_t local = local_time(job);
    if (is_local(job)) {
        *status = (papers_clock_status_t){.time = local};
        return 0;
    }
    pthread_mutex_lock(&clock->lock);
    if (!is_fresh(clock, local)) {
        pthread_mutex_unlock(&clock->lock);
        int failure = refresh_for(group, local);
        if (failure)
            return failure;
        pthread_mutex_lock(&clock->lock);
    }
    *status = show(clock, local);
    if (job->driver->emulated_sleep)
        charge_polling(job, local);
    pthread_mutex_unlock(&clock->lock);
    return 0;
}

int papers_clock(papers_t *group, int64_t *ns)
{
    if (!ns)
        return fault_null("ns");
    papers_clock_status_t status;
    int failure = papers_clock_status(group, &status);
    if (!failure)
        *ns = status.time;
    return failure;
}

struct sleep {
    struct job *job;
    int64_t until;   /* on the common clock */
    int64_t wake_at; /* by clock_now() */
};

/* 0 once the common clock has reached `until`, after which it never shows less. */
static int64_t time_left(struct job *job, int64_t local, int64_t until)
{
    int64_t now = local;
    if (!is_local(job)) {
        pthread_mutex_lock(&job->clock.lock);
        now = show(&job->clock, local).time;
        pthread_mutex_unlock(&job->clock.lock);
    }
    int64_t left;
    return now >= until ? 0 : __builtin_sub_overflow(until, now, &left) ? INT64_MAX : left;
}

static void sleep_out(struct job *job, int64_t until)
{
    for (;;) {
        int64_t local = local_time(job);
        int64_t left = time_left(job, local, until);
        if (left == 0)
            return;
        /* A little short, since the local clock may be the slower or the faster. */
        if (job->driver->emulated_sleep)
            job->driver->emulated_sleep(job->box, local + left - left / 1024);
        else if (left > SPIN_TIME && !job->never_sleeps)
            clock_sleep(left - SPIN_TIME);
    }
}

/* Takes the readings that are due, and shortens `nap` to when the next are. */
static int read_while_asleep(struct job *job, int64_t *nap)
{
    struct common_clock *clock = &job->clock;
    pthread_mutex_lock(&clock->lock);
    int status =
        clock->asking || clock->estimate.restarted || local_time(job) >= clock->estimate.due_at
            ? take_readings(job)
            : 0;
    int64_t next = clock->estimate.due_at - local_time(job);
    if (status == PAPERS_PENDING) {
        /* The sooner a reply is seen, the more it says; one that is overdue says little. */
        int64_t overdue = -next - QUIET_TIME;
        next = job->driver->emulated_time || overdue < 0 ? 0 : overdue / 64;
    }
    *nap = clock_min(*nap, next);
    pthread_mutex_unlock(&clock->lock);
    return status < 0 ? status : 0;
}

static int test_sleep(void *context)
{
    struct sleep *sleep = context;
    struct job *job = sleep->job;
    int64_t local = local_time(job);
    int64_t nap = clock_min(time_left(job, local, sleep->until) - QUIET_TIME, SECOND);
    if (nap <= 0) {
        sleep_out(job, sleep->until);
        return 0;
    }
    int64_t real = clock_now();
    int status = is_local(job) ? 0 : read_while_asleep(job, &nap);
    if (status)
        return status;
    if (job->driver->emulated_sleep && nap > 0)
        job->driver->emulated_sleep(job->box, local + nap);
    sleep->wake_at = job->driver->emulated_sleep ? real : real + nap;
    return PAPERS_PENDING;
}

int papers_sleep_until(papers_t *group, int64_t ns)
{
    int64_t now;
    int status = papers_clock(group, &now);
    if (status || now >= ns)
        return status;
    struct sleep sleep = {.job = group->job, .until = ns};
    return wait_for(&(struct wait){.group = group,
                                   .condition = test_sleep,
                                   .context = &sleep,
                                   .timeout = NO_TIMEOUT,
                                   .wake_at = &sleep.wake_at});
}
