/*
 * Gang scheduling. Rank 0 keeps the time, and ends a turn with a signal. Each member then stops its
 * child, and a collective call starts the next turn everywhere.
 */
#include "channel.h"
#include "driver/os/clock.h"
#include "libpapers/internal.h"
#include "process_signal.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

enum { NOT_ENDED = -1 };
enum { TIME_UP, CHILD_ENDED }; /* tags; a frame holds its turn's number */

struct gang {
    struct channel channel;
    const pid_t *jobs;
    int *statuses;
    int count, job;
    double slice;

    _Atomic uint64_t turn;
    int64_t turn_began;
    bool told_time, told_end;   /* what this member has sent in this turn */
    _Atomic uint64_t timed_out; /* the latest turn whose time was up */
    atomic_int running;         /* children of this turn's job, on all members */
};

static void on_frame(const struct frame *frame, void *context)
{
    struct gang *gang = context;
    uint64_t turn;
    memcpy(&turn, frame->data, sizeof turn);
    if (frame->tag == TIME_UP)
        gang->timed_out = turn;
    else if (turn == gang->turn)
        gang->running--;
}

/* Waits for a child as `options` say, and notes its status if it has ended. */
static int wait_for_child(struct gang *gang, int job, int options)
{
    int status = 0;
    pid_t changed;
    do
        changed = waitpid(gang->jobs[job], &status, options);
    while (changed < 0 && errno == EINTR);
    if (changed < 0)
        return fault_errno("cannot wait for process %d, of job %d", (int)gang->jobs[job], job);
    if (changed && !WIFSTOPPED(status))
        gang->statuses[job] = status;
    return 0;
}

static int stop_child(struct gang *gang, int job)
{
    if (gang->statuses[job] != NOT_ENDED)
        return 0;
    if (process_signal(gang->jobs[job], SIGSTOP) != 0)
        return fault_errno("cannot stop process %d, of job %d", (int)gang->jobs[job], job);
    /* A stop is reported only once, and before the first turn the caller may have had that. */
    return gang->turn ? wait_for_child(gang, job, WUNTRACED) : 0;
}

static int tell(struct gang *gang, uint32_t tag, bool *told)
{
    uint64_t turn = gang->turn;
    *told = true;
    return channel_send(&gang->channel, tag, &turn, sizeof turn);
}

static bool turn_is_over(const struct gang *gang)
{
    return gang->timed_out == gang->turn || gang->running == 0;
}

static bool owes_time(const struct gang *gang)
{
    return gang->channel.rank == 0 && !gang->told_time &&
           (double)(clock_now() - gang->turn_began) >= gang->slice * SECOND;
}

static bool owes_end(const struct gang *gang)
{
    return !gang->told_end && gang->statuses[gang->job] != NOT_ENDED;
}

static int has_news(void *context)
{
    struct gang *gang = context;
    int error =
        gang->statuses[gang->job] == NOT_ENDED ? wait_for_child(gang, gang->job, WNOHANG) : 0;
    return error || turn_is_over(gang) || owes_time(gang) || owes_end(gang) ? error
                                                                            : PAPERS_PENDING;
}

/* Collective. Gives a job its turn, and says whether it had any process left to run. */
static int take_turn(struct gang *gang, int job, int *alive)
{
    papers_t *group = gang->channel.group;
    gang->job = job;
    gang->turn++;
    gang->running = papers_size(group);
    gang->told_time = gang->told_end = false;
    int error = BLOCKING(group, papers_any(group, gang->statuses[job] == NOT_ENDED, alive));
    if (error || !*alive)
        return error;

    if (gang->statuses[job] == NOT_ENDED)
        process_signal(gang->jobs[job], SIGCONT);
    gang->turn_began = clock_now();
    while (!error && !turn_is_over(gang)) {
        if (owes_end(gang))
            error = tell(gang, CHILD_ENDED, &gang->told_end);
        else if (owes_time(gang))
            error = tell(gang, TIME_UP, &gang->told_time);
        else
            error = channel_wait(&gang->channel, PAPERS_ANY, has_news, gang);
    }
    return error ? error : stop_child(gang, job);
}

static int take_turns(struct gang *gang)
{
    int error = 0;
    for (int job = 0; job < gang->count && !error; job++)
        error = stop_child(gang, job);
    for (int job = 0, ended = 0; ended < gang->count && !error; job = (job + 1) % gang->count) {
        int alive = 0;
        error = take_turn(gang, job, &alive);
        ended = alive ? 0 : ended + 1;
    }
    return error;
}

static int check_children(const pid_t *jobs, int count)
{
    for (int job = 0; job < count; job++) {
        siginfo_t ignored;
        if (jobs[job] <= 0)
            return fault_set(PAPERS_EINVAL, "job %d has no process: %d", job, (int)jobs[job]);
        for (int other = 0; other < job; other++)
            if (jobs[other] == jobs[job])
                return fault_set(PAPERS_EINVAL, "jobs %d and %d are one process", other, job);
        if (waitid(P_PID, (id_t)jobs[job], &ignored, WEXITED | WNOHANG | WNOWAIT) != 0)
            return fault_errno("process %d, of job %d, is not a child", (int)jobs[job], job);
    }
    return 0;
}

int papers_gang_run(papers_t *group, const pid_t *jobs, int count, double slice, int *statuses)
{
    if (!group || !jobs || !statuses)
        return null_argument();
    for (int job = 0; job < count; job++)
        statuses[job] = NOT_ENDED;
    if (count < 1 || !(slice > 0))
        return fault_set(PAPERS_EINVAL, "a gang needs at least one job, and a slice above 0");
    int error = check_children(jobs, count);
    if (error)
        return error;

    struct gang gang = {.jobs = jobs, .statuses = statuses, .count = count, .slice = slice};
    error = members_agree(group, true, (uint64_t)count, 0, "the number of jobs in a gang");
    if (!error)
        error = channel_open(&gang.channel, group, on_frame, &gang);
    if (!error) {
        error = group_give_up(group, take_turns(&gang));
        if (error)
            channel_abandon(&gang.channel);
        else
            error = channel_close(&gang.channel);
    }
    for (int job = 0; job < count; job++)
        if (statuses[job] == NOT_ENDED)
            process_signal(jobs[job], SIGCONT);
    return error;
}
