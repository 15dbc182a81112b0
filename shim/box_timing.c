#include "box_timing.h"

static int make(papers_t *group, const struct timed_call *call)
{
    int flag;
    switch (call->function) {
    case TIMED_ANY:
        return papers_any(group, 0, &flag);
    case TIMED_BCAST:
        return papers_bcast(group, call->in, call->count, PAPERS_F64, 0);
    case TIMED_REDUCE:
        return papers_reduce(group, call->in, call->out, call->count, PAPERS_F64, PAPERS_SUM);
    case TIMED_SCAN:
        return papers_scan(group, call->in, call->out, call->count, PAPERS_F64, PAPERS_SUM);
    case TIMED_GATHER:
        return papers_gather(group, call->in, call->out, call->count, PAPERS_F64);
    case TIMED_SCATTER:
        return papers_scatter(group, call->in, call->out, call->count, PAPERS_F64, 0);
    case TIMED_ALLTOALL:
        return papers_alltoall(group, call->in, call->out, call->count, PAPERS_F64);
    default:
        return papers_barrier(group);
    }
}

int box_time(papers_t *group, const struct timed_call *call, int calls, double *seconds)
{
    /* The box has no floating-point unit, and adds zeros faster than other numbers. */
    for (size_t i = 0; i < call->count; i++)
        call->in[i] = (double)(i + 1) / (papers_rank(group) + 3);
    int error = papers_barrier(group);
    double began = papers_time(group);
    for (int i = 0; i < calls && !error; i++)
        error = make(group, call);
    *seconds = (papers_time(group) - began) / calls;
    return error;
}
