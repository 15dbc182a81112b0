/* A forked child is not a node. Its copies of the jobs get a driver that refuses everything. */
#include "internal.h"

#include <unistd.h>

static const struct fault not_a_node = {
    .code = PAPERS_ESTATE, .message = "a forked child cannot use its parent's handles"};

static int refuse_group(struct box *box, const struct group_spec *spec, struct box_group **group)
{
    (void)box, (void)spec, (void)group;
    return fault_restore(&not_a_node);
}

static int refuse_operation(struct box_group *group, struct operation *operation, bool may_spin)
{
    (void)group, (void)operation, (void)may_spin;
    return fault_restore(&not_a_node);
}

static int refuse_peek(struct box *box, uint64_t sequence, papers_signal_t *signal)
{
    (void)box, (void)sequence, (void)signal;
    return fault_restore(&not_a_node);
}

static int refuse_status(struct box *box, int job_rank)
{
    (void)box, (void)job_rank;
    return fault_restore(&not_a_node);
}

static void stay(struct box_group *group)
{
    (void)group;
}

static void blame_nobody(struct box_group *group, const struct operation *operation)
{
    (void)group, (void)operation;
}

static void nap(struct box_group *group, struct idle *idle)
{
    (void)group;
    clock_sleep(idle->limit);
}

static const struct driver refusing_driver = {.name = "forked",
                                              .group_open = refuse_group,
                                              .leave = stay,
                                              .start = refuse_operation,
                                              .test = refuse_operation,
                                              .blame_missing = blame_nobody,
                                              .idle = nap,
                                              .signal_peek = refuse_peek,
                                              .node_status = refuse_status};

static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static struct job *jobs;

static void lock_jobs(void)
{
    pthread_mutex_lock(&jobs_lock);
}

static void unlock_jobs(void)
{
    pthread_mutex_unlock(&jobs_lock);
}

/* The threads that may have held a job's locks do not exist here. */
static void disown_jobs(void)
{
    for (struct job *job = jobs; job; job = job->next_in_process) {
        job->driver = &refusing_driver;
        job->recorder = NULL;
        pthread_mutex_init(&job->lock, NULL);
        signals_init(&job->signals);
        common_clock_init(&job->clock);
        job->box->keeps_clock = false;
        for (papers_t *group = job->groups; group; group = group->next)
            group_fail(group, &not_a_node);
    }
    unlock_jobs();
}

static void watch_forks(void)
{
    pthread_atfork(lock_jobs, unlock_jobs, disown_jobs);
}

void forks_add_job(struct job *job)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
    job->process = getpid();
    lock_jobs();
    job->next_in_process = jobs;
    jobs = job;
    unlock_jobs();
}

void forks_remove_job(struct job *job)
{
    lock_jobs();
    struct job **place = &jobs;
    while (*place && *place != job)
        place = &(*place)->next_in_process;
    *place = job->next_in_process;
    unlock_jobs();
}

/* _Fork() and clone() run no handlers, so only the process's id shows their children. */
bool forks_inherited(const struct job *job)
{
    return job->driver == &refusing_driver || job->process != getpid();
}
