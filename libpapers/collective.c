/* Barriers and aggregate functions: each call is checked, then run or posted. */
#include "forms.h"
#include "internal.h"

INLINE int check_caller(const papers_t *group)
{
    if (!group)
        return fault_null("group");
    if (job_has_handlers(group->job) && papers_in_handler())
        return fault_set(PAPERS_ESTATE, "a signal handler must not make collective calls");
    return 0;
}

INLINE int serve_after(papers_t *group, int status)
{
    if (status == 0 && job_has_handlers(group->job))
        signals_serve(group->job);
    return status;
}

/* The driver's quickest way through a valid call, or NULL. */
INLINE short_cut_fn *short_cut(papers_t *group, aggregate_kind kind, papers_type_t type)
{
    return UNLIKELY(queue_is_busy(&group->queue)) ? NULL : group->short_cuts->of[kind][type];
}

/* In place of a short cut's status: none was taken. */
enum { UNTRIED = PAPERS_PENDING + 1 };

/* Gives the result, or PAPERS_PENDING with the request queued. Only that needs it filled in. */
INLINE int begin(papers_request_t *request, papers_t *group, int status, bool linger)
{
    struct job *job = group->job;
    request->operation.kind = OPERATION_AGGREGATE;
    if (status == UNTRIED && !queue_is_busy(&group->queue) && !group->failure.code &&
        !job->recorder)
        status = job->driver->start(group->link, &request->operation, linger);
    if (status == 0)
        return 0;
    request_prepare(request, group, OPERATION_AGGREGATE);
    return status == UNTRIED ? request_begin(request, linger) : request_take_over(request, status);
}

/* Its request lives in the group, so that it can outlast a timeout. */
OUT_OF_LINE int see_barrier_out(papers_t *group, int status, int64_t timeout)
{
    papers_request_t *request = &group->barrier;
    if (!group->barrier_stands) {
        status = begin(request, group, status, timeout > 0);
        if (status != PAPERS_PENDING)
            return serve_after(group, status);
    }
    status = request_wait(request, timeout);
    group->barrier_stands = status == PAPERS_ETIMEDOUT || status == PAPERS_ECANCELED;
    return serve_after(group, status);
}

INLINE int run_barrier(papers_t *group, int64_t timeout)
{
    static const struct aggregate call = {.kind = AGGREGATE_BARRIER};
    short_cut_fn *quick =
        UNLIKELY(group->barrier_stands) ? NULL : short_cut(group, call.kind, call.type);
    int status = LIKELY(quick) && LIKELY(timeout > 0) ? quick(group->link, &call) : UNTRIED;
    return UNLIKELY(status) ? see_barrier_out(group, status, timeout) : serve_after(group, 0);
}

int papers_barrier(papers_t *group)
{
    int status = check_caller(group);
    return status ? status : run_barrier(group, group->timeout);
}

int papers_barrier_timeout(papers_t *group, double seconds)
{
    int64_t timeout = 0;
    int status = check_caller(group);
    if (status == 0)
        status = timeout_from_seconds(seconds, &timeout);
    return status ? status : run_barrier(group, timeout);
}

static int check_vectors(const papers_t *group, const struct aggregate *call)
{
    if ((unsigned)call->type >= TYPE_COUNT)
        return fault_set(PAPERS_EINVAL, "%d is not a papers_type_t", (int)call->type);
    if ((unsigned)call->op >= OP_COUNT)
        return fault_set(PAPERS_EINVAL, "%d is not a papers_op_t", (int)call->op);
    if (!combine_allows(call->type, call->op))
        return fault_set(PAPERS_EINVAL, "bitwise and logical operators take integers only");

    bool per_member = call->kind == AGGREGATE_GATHER || call->kind == AGGREGATE_ALLTOALL;
    size_t stride = element_bytes(call->type, call->op) * (per_member ? (size_t)group->size : 1);
    ptrdiff_t bytes;
    if (__builtin_mul_overflow(call->count, stride, &bytes))
        return fault_set(PAPERS_EINVAL, "a count of %zu is more than memory holds", call->count);
    if (call->count > 0 && !call->in)
        return fault_null(call->kind == AGGREGATE_BCAST ? "data" : "in");
    if (!call->out && (call->count > 0 || call->kind == AGGREGATE_MATCH))
        return fault_set(PAPERS_EINVAL, "the place for the result is NULL");
    if (call->kind != AGGREGATE_BCAST && call->kind != AGGREGATE_PUTGET)
        return 0;
    return check_member(group, call->peer, call->kind == AGGREGATE_BCAST ? "root" : "source");
}

OUT_OF_LINE int see_out(papers_t *group, const struct aggregate *call, int status)
{
    papers_request_t request;
    request.operation.aggregate = *call;
    status = begin(&request, group, status, true);
    return serve_after(group, status == PAPERS_PENDING ? request_see_out(&request) : status);
}

INLINE int run(papers_t *group, const struct aggregate *call, short_cut_fn *quick)
{
    int status = LIKELY(quick) ? quick(group->link, call) : UNTRIED;
    return UNLIKELY(status) ? see_out(group, call, status) : serve_after(group, 0);
}

static int post(papers_t *group, const struct aggregate *call, papers_request_t **posted)
{
    papers_request_t request;
    request_prepare(&request, group, OPERATION_AGGREGATE);
    request.operation.aggregate = *call;
    if (call->kind >= AGGREGATE_ANY && call->kind <= AGGREGATE_VOTE) {
        request.word = *(const int32_t *)call->in;
        request.operation.aggregate.in = &request.word;
    }
    return request_post(&request, posted);
}

OUT_OF_LINE int check_and_submit(papers_t *group, const struct aggregate *call,
                                 papers_request_t **posted)
{
    int status = check_caller(group);
    if (status == 0)
        status = check_vectors(group, call);
    if (status || posted != &blocking)
        return status ? status : post(group, call, posted);
    bool is_scalar = call->count == 1 && call->op < PAPERS_MINLOC;
    return run(group, call, is_scalar ? short_cut(group, call->kind, call->type) : NULL);
}

/* True of the commonest calls, which need no further check. It takes a few comparisons. */
INLINE bool is_plain_scalar(papers_t *group, const struct aggregate *call)
{
    bool has_peer = call->kind == AGGREGATE_BCAST || call->kind == AGGREGATE_PUTGET;
    return LIKELY(group) && LIKELY(call->count == 1) && LIKELY(call->in) && LIKELY(call->out) &&
           LIKELY((unsigned)call->type < TYPE_COUNT) && LIKELY((unsigned)call->op <= PAPERS_MAX) &&
           LIKELY(!has_peer || (unsigned)call->peer < (unsigned)group->size) &&
           !job_has_handlers(group->job);
}

INLINE int submit_vectors(papers_t *group, struct aggregate call, papers_request_t **posted)
{
    return posted == &blocking && is_plain_scalar(group, &call)
               ? run(group, &call, short_cut(group, call.kind, call.type))
               : check_and_submit(group, &call, posted);
}

INLINE int submit_word(papers_t *group, aggregate_kind kind, int given, void *out,
                       papers_request_t **posted)
{
    int32_t word = kind == AGGREGATE_VOTE ? given : !!given;
    struct aggregate call = {.kind = kind, .type = PAPERS_I32, .count = 1, .in = &word, .out = out};
    int status = check_caller(group);
    if (status == 0 && !out)
        status = fault_null(kind >= AGGREGATE_WAITVEC ? "mask" : "result");
    if (status == 0 && kind == AGGREGATE_VOTE && word != -1)
        status = check_member(group, word, "candidate");
    if (status || posted != &blocking)
        return status ? status : post(group, &call, posted);
    return run(group, &call, short_cut(group, kind, PAPERS_I32));
}

int papers_barrier_post(papers_t *group, papers_request_t **request)
{
    int status = check_caller(group);
    return status ? status : post(group, &(struct aggregate){.kind = AGGREGATE_BARRIER}, request);
}

#define OF_WORD(name, KIND, parameters, ...)                                                       \
    BOTH_FORMS(name, (papers_t * group, LIST parameters), submit_word, group, AGGREGATE_##KIND,    \
               __VA_ARGS__)
#define OF_FLAG(name, KIND) OF_WORD(name, KIND, (int flag, int *result), flag, result)
#define OF_VECTORS(name, KIND, parameters, ...)                                                    \
    BOTH_FORMS(                                                                                    \
        name, (papers_t * group, LIST parameters), submit_vectors, group,                          \
        (struct aggregate){.kind = AGGREGATE_##KIND, .type = type, .count = count, __VA_ARGS__})
#define SHAPE size_t count, papers_type_t type
#define IN_OUT const void *in, void *out, SHAPE

OF_FLAG(any, ANY)
OF_FLAG(all, ALL)
OF_FLAG(count, COUNT)
OF_FLAG(first, FIRST)
OF_WORD(waitvec, WAITVEC, (int flag, uint64_t *mask), flag, mask)
OF_WORD(vote, VOTE, (int candidate, uint64_t *mask), candidate, mask)

OF_VECTORS(bcast, BCAST, (void *data, SHAPE, int root), .in = data, .out = data, .peer = root)
OF_VECTORS(putget, PUTGET, (IN_OUT, int source), .in = in, .out = out, .peer = source)
OF_VECTORS(gather, GATHER, (IN_OUT), .in = in, .out = out)
OF_VECTORS(alltoall, ALLTOALL, (IN_OUT), .in = in, .out = out)
OF_VECTORS(reduce, REDUCE, (IN_OUT, papers_op_t op), .in = in, .out = out, .op = op)
OF_VECTORS(scan, SCAN, (IN_OUT, papers_op_t op), .in = in, .out = out, .op = op)
OF_VECTORS(exscan, EXSCAN, (IN_OUT, papers_op_t op), .in = in, .out = out, .op = op)
OF_VECTORS(order, ORDER, (const void *in, int *places, SHAPE), .in = in, .out = places)
OF_VECTORS(match, MATCH, (const void *in, uint64_t *mask, SHAPE), .in = in, .out = mask)
