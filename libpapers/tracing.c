/* Turns the library's operations into a trace's calls. None of it runs unless a trace is asked for.
 */
#include "driver/os/interrupt.h"
#include "internal.h"
#include "libpapers/trace/recorder.h"

int tracing_start(struct job *job)
{
    char problem[sizeof fault_latest()->message];
    return recorder_start(&job->recorder, interrupt_check_open, problem, sizeof problem)
               ? 0
               : fault_set(PAPERS_ECONFIG, "%s", problem);
}

void tracing_note_wait(papers_request_t *request)
{
    struct job *job = request->group->job;
    pthread_mutex_lock(&job->lock);
    if (request->trace.awaited < 0)
        request->trace.awaited = job_clock(job);
    pthread_mutex_unlock(&job->lock);
}

static const char *name_of(const struct operation *operation)
{
    switch (operation->kind) {
    case OPERATION_AGGREGATE:
        return function_name(operation->aggregate.kind);
    case OPERATION_CELL:
        return operation->cell.op == PAPERS_FETCH_ADD ? "fetch_add" : "fetch_op";
    case OPERATION_SIGNAL:
        return "signal";
    case OPERATION_SIGNAL_FLUSH:
        return "signal_flush";
    default:
        return NULL;
    }
}

static int thread_of(const papers_request_t *request)
{
    return request->posted ? 0 : recorder_thread();
}

void tracing_note_start(papers_request_t *request)
{
    if (request->trace.began >= 0)
        return;
    struct job *job = request->group->job;
    const char *name = name_of(&request->operation);
    struct traced_call call = {.began = job_clock(job), .thread = thread_of(request)};
    request->trace.began = call.began;
    request->trace.slot = name ? recorder_enter(job->recorder, name, &call) : -1;
}

void tracing_note_end(const papers_request_t *request, int status)
{
    const papers_t *group = request->group;
    const struct operation *operation = &request->operation;
    const char *name = name_of(operation);
    if (!name || request->trace.began < 0)
        return;
    struct traced_call call = {.began = request->trace.began,
                               .ended = job_clock(group->job),
                               .bytes = sizeof(uint64_t),
                               .thread = thread_of(request)};
    recorder_leave(group->job->recorder, request->trace.slot);
    /* A new group has no identity until its first reduction has ended. */
    if (status == 0 && operation_is_collective(operation) && group->members && !group->identity)
        return;
    if (operation->kind == OPERATION_AGGREGATE) {
        const struct aggregate *aggregate = &operation->aggregate;
        call.bytes = aggregate->count * element_bytes(aggregate->type, aggregate->op);
        call.group = group->identity;
        call.nodes = group->size;
    }
    int64_t awaited = request->trace.awaited;
    if (awaited >= 0)
        call.blocked = call.ended - (awaited > call.began ? awaited : call.began);
    recorder_add(group->job->recorder, name, &call, status != 0);
}
