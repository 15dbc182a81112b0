/*
 * A handler such as Python's only sets a flag of its own, and EINTR does not say which signal came,
 * nor come to a thread that spins. So while a wait is long, a handler of ours stands in front of
 * the program's, counts the signal and passes it on.
 */
#include "interrupt.h"

#include "clock.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#define LONG_WAIT (1 * MILLISECOND) /* a shorter one makes no system call for this */
#define SIGINT_GRACE (1 * SECOND)   /* for a program that answers Ctrl-C by stopping in step */
#define LEAST_TIME_TO_CONNECT (10 * SECOND) /* an emulator may have to start */

static atomic_uint interrupts, interrupts_reported, sigints;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static struct sigaction theirs;
static int catchers;
static bool overlaid; /* a handler was set over ours, and may pass the signal on to it */

static _Thread_local struct {
    bool active;
    const char *cause; /* why it has been given up, or NULL */
    int64_t deadline;
    struct interrupt_watch watch;
    bool watched;
    papers_progress_fn *progress;
    void *context;
} opening;

void papers_interrupt(void)
{
    atomic_fetch_add(&interrupts, 1);
}

static void on_sigint(int number, siginfo_t *info, void *context)
{
    atomic_fetch_add(&sigints, 1);
    if (theirs.sa_flags & SA_SIGINFO)
        theirs.sa_sigaction(number, info, context);
    else
        theirs.sa_handler(number);
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == on_sigint;
}

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_new_handler(const struct sigaction *action)
{
    return is_handler(action) && !is_ours(action) && action->sa_handler != theirs.sa_handler;
}

/* Puts the program's handler back, unless the program has set another meanwhile. */
static void step_aside(void)
{
    struct sigaction current;

    sigaction(SIGINT, NULL, &current);
    overlaid |= is_new_handler(&current);
    if (is_ours(&current))
        sigaction(SIGINT, &theirs, NULL);
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    if (catchers > 0)
        step_aside();
    catchers = 0;
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static void catch_sigint(struct interrupt_watch *watch, bool despite_restart)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct sigaction current;

    pthread_once(&once, watch_forks);
    watch->looked_at_sigint = true;
    watch->sigints = atomic_load(&sigints);
    pthread_mutex_lock(&lock);
    sigaction(SIGINT, NULL, &current);
    watch->catches_sigint = is_handler(&current) &&
                            (despite_restart || !(current.sa_flags & SA_RESTART)) &&
                            !((overlaid || catchers > 0) && is_new_handler(&current));
    catchers += watch->catches_sigint;
    if (watch->catches_sigint && !is_ours(&current)) {
        theirs = current;
        current.sa_sigaction = on_sigint;
        current.sa_flags |= SA_SIGINFO;
        sigaction(SIGINT, &current, NULL);
    }
    pthread_mutex_unlock(&lock);
}

void interrupt_end(struct interrupt_watch *watch)
{
    if (!watch->catches_sigint)
        return;
    watch->catches_sigint = false;
    pthread_mutex_lock(&lock);
    if (catchers > 0 && --catchers == 0)
        step_aside();
    pthread_mutex_unlock(&lock);
}

static bool has_seen_sigint(const struct interrupt_watch *watch)
{
    return watch->catches_sigint && atomic_load(&sigints) != watch->sigints;
}

/* A watch starts from the last call that ended a wait, so one that came between waits counts. */
static bool take_interrupt(struct interrupt_watch *watch)
{
    if (!watch->started)
        watch->interrupts = atomic_load(&interrupts_reported);
    watch->started = true;

    unsigned count = atomic_load(&interrupts);
    if (count == watch->interrupts)
        return false;
    atomic_store(&interrupts_reported, count);
    return true;
}

static const char by_call[] = "papers_interrupt() ended the wait";
static const char by_timeout[] = "timed out while connecting to the box";
static const char by_sigint[] = "interrupted by SIGINT";

int interrupt_check(struct interrupt_watch *watch, int64_t age)
{
    if (take_interrupt(watch))
        return fault_set(PAPERS_ECANCELED, by_call);
    if (age < LONG_WAIT)
        return 0;
    if (!watch->looked_at_sigint)
        catch_sigint(watch, false);
    if (!has_seen_sigint(watch))
        return 0;
    if (watch->give_up_at == 0)
        watch->give_up_at = age + SIGINT_GRACE;
    return age < watch->give_up_at ? 0 : fault_set(PAPERS_ECANCELED, by_sigint);
}

void interrupt_begin_open(const papers_options_t *options)
{
    interrupt_end(&opening.watch); /* a handler may have jumped out of the last one */
    opening.active = true;
    opening.cause = NULL;
    opening.deadline = INT64_MAX;
    opening.watch = (struct interrupt_watch){0};
    opening.watched = !options->uninterruptible;
    opening.progress = options->progress;
    opening.context = options->progress_context;
    if (opening.watched)
        catch_sigint(&opening.watch, true);
}

void interrupt_limit_open(int64_t timeout)
{
    int64_t least = timeout > LEAST_TIME_TO_CONNECT ? timeout : LEAST_TIME_TO_CONNECT;

    opening.deadline = timeout == INT64_MAX ? timeout : clock_now() + least;
}

static int give_up_open(void)
{
    return fault_set(opening.cause == by_timeout ? PAPERS_ETIMEDOUT : PAPERS_ECANCELED, "%s",
                     opening.cause);
}

int interrupt_check_open(void)
{
    int verdict = 0;

    if (!opening.active)
        return 0;
    if (!opening.cause && opening.watched) {
        if (take_interrupt(&opening.watch))
            opening.cause = by_call;
        else if (has_seen_sigint(&opening.watch))
            opening.cause = by_sigint;
    }
    if (!opening.cause && clock_now() > opening.deadline)
        opening.cause = by_timeout;
    if (!opening.cause && opening.progress) {
        opening.active = false; /* it may use another job's driver */
        verdict = opening.progress(opening.context);
        opening.active = true;
        if (verdict < 0)
            opening.cause = "the progress callback ended the wait";
    }
    return opening.cause ? give_up_open() : verdict;
}

int interrupt_await_input(int fd, int patience_ms)
{
    struct pollfd event = {.fd = fd, .events = POLLIN};
    int64_t deadline = clock_now() + patience_ms * MILLISECOND;

    for (bool last = false; poll(&event, 1, INTERRUPT_PERIOD_MS) <= 0;) {
        int status = interrupt_check_open();
        if (status < 0 || last)
            return status < 0 ? status : 0;
        last = clock_now() >= deadline; /* it may be this process that was stopped */
    }
    return 1;
}

int interrupt_end_open(int status)
{
    opening.active = false;
    interrupt_end(&opening.watch);
    return status && opening.cause ? give_up_open() : status;
}
