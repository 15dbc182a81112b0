/* Barriers and aggregate functions: each call is checked, then run or posted. */
#include "internal.h"

/* Readings come before a call, since after it they would spread the nodes' release. */
OUT_OF_LINE int do_chores(struct job *job)
{
    if (papers_in_handler())
        return fault_set(PAPERS_ESTATE, "a signal handler must not make collective calls");
    common_clock_tend(job, false);
    return 0;
}

INLINE int check_caller(const papers_t *group)
{
    if (!group)
        return fault_null("group");
    return job_has_chores(group->job) ? do_chores(group->job) : 0;
}

INLINE int serve_after(papers_t *group, int status)
{
    if (status == 0 && job_has_handlers(group->job))
        signals_serve(group->job);
    return status;
}

/* The driver's quickest way through a valid call, or NULL. */
INLINE fast_path_fn *fast_path(papers_t *group, int path)
{
    return UNLIKELY(queue_is_busy(&group->queue)) ? NULL : group->fast_paths->of[path];
}

/* In place of a fast path's status: none was taken. */
enum { UNTRIED = PAPERS_PENDING + 1 };

/* Gives the result, or PAPERS_PENDING with the request queued. Only that needs it filled in. */
INLINE int begin(papers_request_t *request, papers_t *group, int status, bool may_spin)
{
    struct job *job = group->job;
    request->operation.kind = OPERATION_AGGREGATE;
    if (status == UNTRIED && !queue_is_busy(&group->queue) && !group->failure.code &&
        !job->recorder)
        status = job->driver->start(group->link, &request->operation, may_spin);
    if (status == 0)
        return 0;
    request_prepare(request, group, OPERATION_AGGREGATE);
    return status == UNTRIED ? request_begin(request, may_spin)
                             : request_take_over(request, status);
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

INLINE int run_barrier(papers_t *group, const int64_t *timeout)
{
    static const struct aggregate call = {.kind = AGGREGATE_BARRIER};
    fast_path_fn *quick = UNLIKELY(group->barrier_stands) ? NULL : fast_path(group, call.kind);
    int status = LIKELY(quick) && LIKELY(*timeout > 0) ? quick(group->link, &call) : UNTRIED;
    return UNLIKELY(status) ? see_barrier_out(group, status, *timeout) : serve_after(group, 0);
}

OUT_OF_LINE int check_and_meet(papers_t *group)
{
    int status = check_caller(group);
    return status ? status : run_barrier(group, &group->timeout);
}

int papers_barrier(papers_t *group)
{
    return LIKELY(group) && !job_has_chores(group->job) ? run_barrier(group, &group->timeout)
                                                        : check_and_meet(group);
}

int papers_barrier_timeout(papers_t *group, double seconds)
{
    int64_t timeout = 0;
    int status = check_caller(group);
    if (status == 0)
        status = timeout_from_seconds(seconds, &timeout);
    return status ? status : run_barrier(group, &timeout);
}

static int check_call(const papers_t *group, const struct aggregate *call)
{
    int status = check_caller(group);
    if (status)
        return status;
    if ((unsigned)call->type >= TYPE_COUNT)
        return fault_set(PAPERS_EINVAL, "%d is not a papers_type_t", (int)call->type);
    if ((unsigned)call->op >= OP_COUNT)
        return fault_set(PAPERS_EINVAL, "%d is not a papers_op_t", (int)call->op);
    if (!combine_allows(call->type, call->op))
        return fault_set(PAPERS_EINVAL, "bitwise and logical operators take integers only");

    const struct function_row *function = function_of(call->kind);
    bool per_member = function->part == PART_EACH || function->result == RESULT_EACH;
    size_t stride = aggregate_element(call) * (per_member ? (size_t)group->size : 1);
    ptrdiff_t bytes;
    if (__builtin_mul_overflow(call->count, stride, &bytes))
        return fault_set(PAPERS_EINVAL, "a count of %zu is more than memory holds", call->count);
    if (call->count > 0 && !call->in && aggregate_has_part(call, group->rank))
        return fault_set(PAPERS_EINVAL, "the data to put in is NULL");
    if (!call->out && (call->count > 0 || function->result == RESULT_MASK))
        return fault_set(PAPERS_EINVAL, "the place for the result is NULL");
    if (function->peer == PEER_NONE)
        return 0;
    return check_member(group, call->peer, function->peer == PEER_ROOT ? "root" : "source");
}

OUT_OF_LINE int wait_pending(papers_t *group, const struct aggregate *call, int status)
{
    if (group->post_to)
        return serve_after(group, request_hand_over(group, call, status != UNTRIED, status));
    papers_request_t request;
    request.operation.aggregate = *call;
    status = begin(&request, group, status, true);
    return serve_after(group, status == PAPERS_PENDING ? request_wait_pending(&request) : status);
}

INLINE int run_checked(papers_t *group, const struct aggregate *call, fast_path_fn *quick)
{
    int status = LIKELY(quick) ? quick(group->link, call) : UNTRIED;
    return UNLIKELY(status) ? wait_pending(group, call, status) : serve_after(group, 0);
}

OUT_OF_LINE int check_and_run(papers_t *group, const struct aggregate *call)
{
    int status = check_call(group, call);
    if (status)
        return status;
    int path = (int)call->kind + (call->count == 1 ? 0 : FOR_VECTORS);
    return run_checked(group, call, fast_path(group, path));
}

/* True of the commonest calls, which need no further check. It takes a few comparisons. */
INLINE bool is_plain_scalar(papers_t *group, const struct aggregate *call)
{
    bool has_peer = function_of(call->kind)->peer != PEER_NONE;
    return LIKELY(group) && LIKELY(call->count == 1) && LIKELY(call->in) && LIKELY(call->out) &&
           LIKELY((unsigned)call->type < TYPE_COUNT) && LIKELY((unsigned)call->op <= PAPERS_MAX) &&
           LIKELY(!has_peer || (unsigned)call->peer < (unsigned)group->size) &&
           !job_has_chores(group->job);
}

INLINE int run(papers_t *group, struct aggregate call)
{
    return is_plain_scalar(group, &call) ? run_checked(group, &call, fast_path(group, call.kind))
                                         : check_and_run(group, &call);
}

static int post(papers_t *group, struct aggregate call, papers_request_t **posted)
{
    int status = check_call(group, &call);
    if (status)
        return status;
    papers_request_t request;
    request_prepare(&request, group, OPERATION_AGGREGATE);
    request.operation.aggregate = call;
    if (function_of(call.kind)->part == PART_WORD) {
        request.word = *(const int32_t *)call.in;
        request.operation.aggregate.in = &request.word;
    }
    return request_post(&request, posted);
}

int papers_barrier_post(papers_t *group, papers_request_t **request)
{
    return post(group, (struct aggregate){.kind = AGGREGATE_BARRIER}, request);
}

/* ---- The functions of a word ---- */

#define OF_WORD(KIND, word, result)                                                                \
    ((struct aggregate){AGGREGATE_##KIND, PAPERS_I32,                                              \
                        (papers_op_t)function_of(AGGREGATE_##KIND)->op, .count = 1,                \
                        .in = &(int32_t){word}, .out = (result)})

/* The lowest true rank is the least of these. */
static int rank_if(const papers_t *group, int flag)
{
    return !group ? 0 : flag ? group->rank : group->size;
}

static int check_candidate(const papers_t *group, int candidate)
{
    return candidate == -1 ? 0 : check_member(group, candidate, "candidate");
}

int papers_any(papers_t *group, int flag, int *result)
{
    return run(group, OF_WORD(ANY, flag != 0, result));
}

int papers_any_post(papers_t *group, int flag, int *result, papers_request_t **request)
{
    return post(group, OF_WORD(ANY, flag != 0, result), request);
}

int papers_all(papers_t *group, int flag, int *result)
{
    return run(group, OF_WORD(ALL, flag != 0, result));
}

int papers_all_post(papers_t *group, int flag, int *result, papers_request_t **request)
{
    return post(group, OF_WORD(ALL, flag != 0, result), request);
}

int papers_count(papers_t *group, int flag, int *result)
{
    return run(group, OF_WORD(COUNT, flag != 0, result));
}

int papers_count_post(papers_t *group, int flag, int *result, papers_request_t **request)
{
    return post(group, OF_WORD(COUNT, flag != 0, result), request);
}

int papers_first(papers_t *group, int flag, int *result)
{
    return run(group, OF_WORD(FIRST, rank_if(group, flag), result));
}

int papers_first_post(papers_t *group, int flag, int *result, papers_request_t **request)
{
    return post(group, OF_WORD(FIRST, rank_if(group, flag), result), request);
}

int papers_waitvec(papers_t *group, int flag, uint64_t *mask)
{
    return run(group, OF_WORD(WAITVEC, flag != 0, mask));
}

int papers_waitvec_post(papers_t *group, int flag, uint64_t *mask, papers_request_t **request)
{
    return post(group, OF_WORD(WAITVEC, flag != 0, mask), request);
}

int papers_vote(papers_t *group, int candidate, uint64_t *mask)
{
    int status = check_candidate(group, candidate);
    return status ? status : run(group, OF_WORD(VOTE, candidate, mask));
}

int papers_vote_post(papers_t *group, int candidate, uint64_t *mask, papers_request_t **request)
{
    int status = check_candidate(group, candidate);
    return status ? status : post(group, OF_WORD(VOTE, candidate, mask), request);
}

/* ---- The functions of vectors ---- */

#define OF_VECTORS(KIND, ...)                                                                      \
    ((struct aggregate){AGGREGATE_##KIND, type, .count = count, __VA_ARGS__})

int papers_bcast(papers_t *group, void *data, size_t count, papers_type_t type, int root)
{
    return run(group, OF_VECTORS(BCAST, data, data, .peer = root));
}

int papers_bcast_post(papers_t *group, void *data, size_t count, papers_type_t type, int root,
                      papers_request_t **request)
{
    return post(group, OF_VECTORS(BCAST, data, data, .peer = root), request);
}

int papers_scatter(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                   int root)
{
    return run(group, OF_VECTORS(SCATTER, in, out, .peer = root));
}

int papers_scatter_post(papers_t *group, const void *in, void *out, size_t count,
                        papers_type_t type, int root, papers_request_t **request)
{
    return post(group, OF_VECTORS(SCATTER, in, out, .peer = root), request);
}

int papers_putget(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                  int source)
{
    return run(group, OF_VECTORS(PUTGET, in, out, .peer = source));
}

int papers_putget_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       int source, papers_request_t **request)
{
    return post(group, OF_VECTORS(PUTGET, in, out, .peer = source), request);
}

int papers_gather(papers_t *group, const void *in, void *out, size_t count, papers_type_t type)
{
    return run(group, OF_VECTORS(GATHER, in, out));
}

int papers_gather_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       papers_request_t **request)
{
    return post(group, OF_VECTORS(GATHER, in, out), request);
}

int papers_alltoall(papers_t *group, const void *in, void *out, size_t count, papers_type_t type)
{
    return run(group, OF_VECTORS(ALLTOALL, in, out));
}

int papers_alltoall_post(papers_t *group, const void *in, void *out, size_t count,
                         papers_type_t type, papers_request_t **request)
{
    return post(group, OF_VECTORS(ALLTOALL, in, out), request);
}

int papers_reduce(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                  papers_op_t op)
{
    return run(group, OF_VECTORS(REDUCE, in, out, .op = op));
}

int papers_reduce_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       papers_op_t op, papers_request_t **request)
{
    return post(group, OF_VECTORS(REDUCE, in, out, .op = op), request);
}

int papers_scan(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                papers_op_t op)
{
    return run(group, OF_VECTORS(SCAN, in, out, .op = op));
}

int papers_scan_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                     papers_op_t op, papers_request_t **request)
{
    return post(group, OF_VECTORS(SCAN, in, out, .op = op), request);
}

int papers_exscan(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                  papers_op_t op)
{
    return run(group, OF_VECTORS(EXSCAN, in, out, .op = op));
}

int papers_exscan_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       papers_op_t op, papers_request_t **request)
{
    return post(group, OF_VECTORS(EXSCAN, in, out, .op = op), request);
}

int papers_order(papers_t *group, const void *in, int *places, size_t count, papers_type_t type)
{
    return run(group, OF_VECTORS(ORDER, in, places));
}

int papers_order_post(papers_t *group, const void *in, int *places, size_t count,
                      papers_type_t type, papers_request_t **request)
{
    return post(group, OF_VECTORS(ORDER, in, places), request);
}

int papers_match(papers_t *group, const void *in, uint64_t *mask, size_t count, papers_type_t type)
{
    return run(group, OF_VECTORS(MATCH, in, mask));
}

int papers_match_post(papers_t *group, const void *in, uint64_t *mask, size_t count,
                      papers_type_t type, papers_request_t **request)
{
    return post(group, OF_VECTORS(MATCH, in, mask), request);
}
