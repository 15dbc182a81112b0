/*
 * interrupted job     rank 0 is interrupted in papers_open() and in later waits; rank 1 is late
 * interrupted others  the same job, and signals that must end no wait
 * interrupted open    prints how one papers_open() ends, under a hail of SIGINT
 * interrupted wait    opens, says so in a file, and waits to be ended
 */
#include "cable_steps.h"

#include <afapi.h>
#include <papers_models.h>

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

static papers_t *job;
static atomic_int hail_signal;
static pthread_t waiter, hailer;

static void ignore(int number)
{
    (void)number;
}

static void interrupt(int number)
{
    (void)number;
    papers_interrupt();
}

static void handle(int number, void (*handler)(int), int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static bool sigint_is_untouched(void)
{
    struct sigaction action;

    sigaction(SIGINT, NULL, &action);
    return action.sa_handler == ignore && !(action.sa_flags & SA_SIGINFO);
}

/* SIGINT goes to this thread, so that the waiter gets no EINTR from it. The rest go to the waiter.
 */
static void *keep_signalling(void *unused)
{
    for (int number; (number = hail_signal) != 0; clock_sleep(20 * MILLISECOND)) {
        pthread_kill(pthread_self(), number);
        pthread_kill(waiter, SIGALRM);
        pthread_kill(waiter, SIGPROF);
        pthread_kill(waiter, SIGCHLD);
    }
    return unused;
}

static void start_hail(int number)
{
    hail_signal = number;
    INSIST(pthread_create(&hailer, NULL, keep_signalling, NULL) == 0);
}

static void stop_hail(void)
{
    hail_signal = 0;
    pthread_join(hailer, NULL);
}

static int open_in_hail(const papers_options_t *options)
{
    start_hail(SIGINT);
    int status = papers_open_with(&job, options);
    stop_hail();
    return status;
}

static void give_up_opening(void)
{
    int descriptors = count_descriptors();

    handle(SIGINT, ignore, SA_RESTART);
    GIVES(PAPERS_ECANCELED, open_in_hail(NULL));
    INSIST(strstr(papers_strerror(PAPERS_ECANCELED), "SIGINT"));
    papers_interrupt();
    GIVES(PAPERS_ECANCELED, p_init());
    INSIST(!job && sigint_is_untouched() && count_descriptors() == descriptors);
    INSIST(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

/* The first job only starts MPI. The second is given up, which there counts as leaving it. */
static void give_up_on_mpi(void)
{
    GIVES(0, papers_open(&job, NULL));
    int rank = papers_rank(job);
    papers_close(job);
    if (rank == 0) {
        GIVES(PAPERS_ECANCELED, open_in_hail(NULL));
        announce("opened");
        return;
    }
    await("opened");
    GIVES(0, papers_open(&job, NULL));
    GIVES(PAPERS_ELEFT, papers_barrier(job));
    papers_close(job);
}

static int never(void *unused)
{
    (void)unused;
    return PAPERS_PENDING;
}

static int raise_once_waiting(void *calls)
{
    if (++*(int *)calls == 3)
        raise(SIGUSR1);
    return 0;
}

static void give_up_waiting(papers_lock_t *taken, papers_t *pair)
{
    papers_request_t *request;
    int calls = 0;

    handle(SIGUSR1, interrupt, SA_RESTART);
    papers_set_progress(job, raise_once_waiting, &calls);
    GIVES(PAPERS_ECANCELED, papers_barrier(job));
    papers_set_progress(job, NULL, NULL);
    GIVES(PAPERS_ETIMEDOUT, papers_barrier_timeout(job, 0.01));

    GIVES(0, papers_barrier_post(pair, &request));
    papers_interrupt();
    GIVES(PAPERS_ECANCELED, papers_wait(&request));
    papers_interrupt();
    GIVES(PAPERS_ECANCELED, papers_any(pair, 0, &calls));
    papers_interrupt();
    GIVES(PAPERS_ECANCELED, papers_signal_wait(job, &(papers_signal_t){0}));
    papers_interrupt();
    GIVES(PAPERS_ECANCELED, papers_wait_until(job, never, NULL));
    papers_interrupt();
    GIVES(PAPERS_ECANCELED, papers_lock_acquire(taken));
}

static void run_job(void)
{
    papers_lock_t *lock;
    papers_t *pair;

    if (is_set_to("PAPERS_BOX", "mpi")) {
        give_up_on_mpi();
    } else if (is_set_to("PAPERS_RANK", "0")) {
        give_up_opening();
        announce("opened");
    } else if (is_set_to("PAPERS_RANK", "1")) {
        await("opened");
    }
    GIVES(0, papers_open(&job, NULL));
    GIVES(0, papers_split(job, 0, 0, &pair));
    GIVES(0, papers_lock_alloc(job, &lock));
    if (papers_rank(job) == 1)
        GIVES(0, papers_lock_acquire(lock));
    GIVES(0, papers_barrier(job));
    if (papers_rank(job) == 0) {
        give_up_waiting(lock, pair);
        announce("waited");
    } else if (papers_rank(job) == 1) {
        await("waited");
        GIVES(0, papers_lock_release(lock));
    }
    GIVES(0, papers_barrier(job));
    GIVES(0, papers_lock_free(lock));
    papers_close(pair);
}

static void run_with_other_signals(void)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;

    if (is_set_to("PAPERS_RANK", "1")) {
        await("opened");
        GIVES(0, papers_open(&job, NULL));
        await("waited");
        GIVES(0, papers_barrier(job));
        return;
    }
    options.timeout = 0.2;
    start_hail(SIGALRM);
    GIVES(PAPERS_ETIMEDOUT, papers_open_with(&job, &options));
    stop_hail();
    options.uninterruptible = 1;
    papers_interrupt();
    GIVES(PAPERS_ETIMEDOUT, open_in_hail(&options));

    /* The options as 0.1.0 had them, which leave the interruption above to end this call. */
    options.struct_size = offsetof(papers_options_t, uninterruptible);
    GIVES(PAPERS_ECANCELED, papers_open_with(&job, &options));
    announce("opened");
    GIVES(0, papers_open(&job, NULL));

    start_hail(SIGINT);
    GIVES(PAPERS_ETIMEDOUT, papers_barrier_timeout(job, 0.3));
    GIVES(PAPERS_ECANCELED, papers_barrier(job));
    INSIST(sigint_is_untouched());
    handle(SIGINT, ignore, SA_RESTART);
    GIVES(PAPERS_ETIMEDOUT, papers_barrier_timeout(job, 1.4));
    stop_hail();
    announce("waited");
    GIVES(0, papers_barrier(job));
}

int main(int argc, char **argv)
{
    INSIST(argc == 2);
    waiter = pthread_self();
    handle(SIGINT, ignore, 0);
    handle(SIGALRM, ignore, 0);
    handle(SIGPROF, ignore, 0);
    handle(SIGCHLD, ignore, 0);
    if (strcmp(argv[1], "job") == 0) {
        run_job();
    } else if (strcmp(argv[1], "others") == 0) {
        run_with_other_signals();
    } else if (strcmp(argv[1], "open") == 0) {
        puts(papers_strerror(open_in_hail(NULL)));
    } else {
        GIVES(0, papers_open(&job, NULL));
        announce("opened");
        await("end");
    }
    papers_close(job);
    return puts("finished") < 0;
}
