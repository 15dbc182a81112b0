/* The one wait loop: requests, signal handlers, the progress callback, timeouts and interrupts. */
#include "driver/os/interrupt.h"
#include "internal.h"

/* A wait that must poll naps for an eighth of its age, so it is never much later than that. */
enum { NAP_FRACTION = 8 };
#define NAP_MIN (50 * MICROSECOND)
#define NAP_MAX (10 * MILLISECOND)
#define LONGEST_IDLE (INTERRUPT_PERIOD_MS * MILLISECOND)

int timeout_from_seconds(double seconds, int64_t *timeout)
{
    const double century = 100 * 365.25 * 24 * 3600;
    if (seconds == PAPERS_FOREVER || seconds > century)
        *timeout = NO_TIMEOUT;
    else if (seconds >= 0)
        *timeout = (int64_t)(seconds * (double)SECOND);
    else
        return fault_set(PAPERS_EINVAL, "the timeout %g is neither seconds nor PAPERS_FOREVER",
                         seconds);
    return 0;
}

static bool must_poll(const struct wait *wait)
{
    struct job *job = wait->group->job;
    int own_requests = wait->operation != NULL;
    return wait->must_poll || job->progress ||
           atomic_load_explicit(&job->queued, memory_order_relaxed) > own_requests;
}

INLINE int wait_watching(const struct wait *wait, struct interrupt_watch *watch)
{
    struct job *job = wait->group->job;
    bool one_sided = wait->operation && !operation_is_collective(wait->operation);
    struct box_group *link = one_sided || wait->group->left ? job->everyone : wait->group->link;
    struct idle idle = {.operation = wait->operation, .wants_signals = !papers_in_handler()};
    int64_t began = 0;
    int64_t last_activity = 0;
    bool expired = false;

    for (;;) {
        bool active = signals_serve(job);
        /* Seldom, since a reading may delay the wait's end. A sleep takes its own. */
        if (job_has_chores(job) && !wait->wake_at)
            common_clock_tend(job, true);
        requests_advance(job);
        int status = wait->condition(wait->context);
        if (status != PAPERS_PENDING)
            return status;
        if (expired)
            return fault_set(PAPERS_ETIMEDOUT, "timed out after %g s",
                             (double)wait->timeout / (double)SECOND);

        int verdict = job->progress ? job->progress(job->progress_context) : 0;
        if (verdict < 0)
            return fault_set(PAPERS_ECANCELED, "the progress callback ended the wait");

        int64_t now = clock_now();
        if (began == 0)
            began = last_activity = now;
        if (job->interruptible && (status = interrupt_check(watch, now - began)) != 0)
            return status;
        if (active || verdict > 0)
            last_activity = now;
        int64_t remaining = wait->timeout - (now - began);
        expired = remaining <= 0;

        idle.waited = now - last_activity;
        idle.limit = expired || verdict > 0 ? 0 : clock_min(remaining, LONGEST_IDLE);
        if (must_poll(wait))
            idle.limit =
                clock_min(idle.limit, clock_min(NAP_MIN + idle.waited / NAP_FRACTION, NAP_MAX));
        if (wait->wake_at) {
            idle.limit = *wait->wake_at > now ? clock_min(idle.limit, *wait->wake_at - now) : 0;
            idle.is_sleep = !must_poll(wait);
        }
        job->driver->idle(link, &idle);
    }
}

int wait_for(const struct wait *wait)
{
    struct interrupt_watch watch = {0};
    int status = wait_watching(wait, &watch);
    if (UNLIKELY(watch.catches_sigint))
        interrupt_end(&watch);
    return status;
}

/* For a poll that found nothing: lets the driver look for dead nodes, and share a crowded core. */
void wait_check_liveness(papers_t *group)
{
    common_clock_tend(group->job, false);
    group->job->driver->idle(group->job->everyone, &(struct idle){.limit = 0});
}

int papers_wait_until(papers_t *group, int (*condition)(void *context), void *context)
{
    if (!group || !condition)
        return fault_null(group ? "condition" : "group");
    return wait_for(&(struct wait){.group = group,
                                   .condition = condition,
                                   .context = context,
                                   .timeout = group->timeout,
                                   .must_poll = true});
}

int papers_set_timeout(papers_t *group, double seconds)
{
    return group ? timeout_from_seconds(seconds, &group->timeout) : fault_null("group");
}

int papers_set_progress(papers_t *group, papers_progress_fn *progress, void *context)
{
    if (!group)
        return fault_null("group");
    group->job->progress = progress;
    group->job->progress_context = context;
    return 0;
}
