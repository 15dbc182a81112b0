/* Job control. An order is a frame whose tag is the state that it asks for. */
#include "channel.h"
#include "libpapers/internal.h"
#include "process_signal.h"

#include <stdlib.h>
#include <string.h>

enum state { RUNNING, STOPPED, ABORTED };

struct papers_control {
    struct channel channel;
    pthread_mutex_t lock; /* keeps `process` in step with `state` */
    atomic_int state;
    pid_t process;
    int aborter, status; /* set once, before the state becomes ABORTED */
};

static int impose(const papers_control_t *control, pid_t process)
{
    static const int signals[] = {[RUNNING] = SIGCONT, [STOPPED] = SIGSTOP, [ABORTED] = SIGKILL};
    return process ? process_signal(process, signals[control->state]) : 0;
}

static void on_order(const struct frame *frame, void *context)
{
    papers_control_t *control = context;
    if (control->state == ABORTED)
        return;
    if (frame->tag == ABORTED) {
        control->aborter = papers_job_rank(control->channel.group, frame->sender);
        memcpy(&control->status, frame->data, sizeof control->status);
    }
    pthread_mutex_lock(&control->lock);
    control->state = (int)frame->tag;
    /* This fails only for a process that has ended, which needs no order. */
    impose(control, control->process);
    pthread_mutex_unlock(&control->lock);
}

static void destroy(papers_control_t *control)
{
    pthread_mutex_destroy(&control->lock);
    free(control);
}

int papers_control_alloc(papers_t *group, papers_control_t **control)
{
    if (!control)
        return null_argument();
    *control = NULL;
    void *memory;
    int error = members_allocate(group, sizeof **control, 0, 0, "what to allocate", &memory);
    if (error)
        return error;
    papers_control_t *made = memory;
    pthread_mutex_init(&made->lock, NULL);
    error = channel_open(&made->channel, group, on_order, made);
    if (error)
        destroy(made);
    else
        *control = made;
    return error;
}

int papers_control_free(papers_control_t *control)
{
    if (!control)
        return 0;
    /* An abort may have come unseen. If this fails, so does closing. */
    channel_poll(&control->channel);
    int error = 0;
    if (control->state == ABORTED)
        channel_abandon(&control->channel);
    else
        error = channel_close(&control->channel);
    papers_control_attach(control, 0);
    destroy(control);
    return error;
}

int papers_control_stop(papers_control_t *control)
{
    if (!control)
        return null_argument();
    papers_t *group = control->channel.group;
    /* Asked first, since a member may take the order and then leave. */
    bool whole = members_present(group, PAPERS_ANY) == 0;
    int error = channel_send(&control->channel, STOPPED, NULL, 0);
    if (error || papers_in_handler())
        return error;
    error = signals_flush(group, true);
    return error || whole ? error : members_present(group, PAPERS_ANY);
}

int papers_control_continue(papers_control_t *control)
{
    return control ? channel_send(&control->channel, RUNNING, NULL, 0) : null_argument();
}

int papers_control_abort(papers_control_t *control, int status)
{
    if (!control)
        return null_argument();
    int error = channel_send(&control->channel, ABORTED, &status, sizeof status);
    /* With papers_control_progress(), the abort cancels the wait for itself. */
    return control->state == ABORTED ? 0 : error;
}

static int unstopped(void *context)
{
    const papers_control_t *control = context;
    return control->state == STOPPED ? PAPERS_PENDING : 0;
}

int papers_control_check(papers_control_t *control, int *status)
{
    if (!control)
        return null_argument();
    int error = channel_poll(&control->channel);
    if (!error)
        error = channel_wait(&control->channel, PAPERS_ANY, unstopped, control);
    if (control->state != ABORTED)
        return error;
    if (status)
        *status = control->status;
    fault_record(PAPERS_ECANCELED, "the job was aborted with status %d", control->status);
    fault_blame(control->aborter);
    return fault_name_ranks(" by ");
}

int papers_control_progress(void *control)
{
    return control && ((papers_control_t *)control)->state == ABORTED ? -1 : 0;
}

int papers_control_attach(papers_control_t *control, pid_t process)
{
    if (!control)
        return null_argument();
    if (process < 0 || process == 1 || process == getpid())
        return fault_set(PAPERS_EINVAL, "process %d cannot be put under job control", (int)process);
    int error = 0;
    pthread_mutex_lock(&control->lock);
    if (impose(control, process) != 0) {
        error = fault_errno("cannot signal process %d", (int)process);
    } else if (process != control->process) {
        if (control->process && control->state == STOPPED)
            process_signal(control->process, SIGCONT);
        control->process = process;
    }
    pthread_mutex_unlock(&control->lock);
    return error;
}
