#include "box_backend.h"

#include "libpapers/inspect/inspect.h"
#include "mixed_calls.h"
#include "papers.h"

#include <math.h>
#include <sched.h>
#include <string.h>

/* A poll neither yields nor times out, so one that goes on for long gets help with both. */
enum { POLLS_BEFORE_YIELDING = 64, POLLS_BEFORE_WAITING = 1 << 20 };

static struct backend backend;
static papers_t *job, *group;
static papers_cells_t *cells;

static papers_type_t type_of(const struct call *call)
{
    return (papers_type_t)(PAPERS_U8 + 2 * call->width);
}

/* The nodes take turns, each sending when it has the last one's signal: one way, to everyone. */
static int pass_signal(const struct call *call)
{
    bool my_turn = call->round % (uint64_t)backend.size == (uint64_t)backend.rank;
    papers_signal_t signal = {0};
    int status = my_turn ? papers_signal(job, 1, *(uint64_t *)call->in) : 0;
    if (status == 0)
        status = papers_signal_wait(job, &signal);
    *(uint64_t *)call->out = signal.value;
    return status;
}

#define CALL(name, ...)                                                                            \
    (request ? papers_##name##_post(__VA_ARGS__, request) : papers_##name(__VA_ARGS__))

/* Posts the call if there is a `request`. MPI's rooted calls are made as the shim makes them. */
static inline int issue(const struct call *call, papers_request_t **request)
{
    void *in = call->in, *out = call->out, *either = backend.rank == 0 ? in : out;
    size_t count = call->count, whole = count * (size_t)backend.size;
    papers_type_t type = type_of(call);
    switch (call->op) {
    case OP_ANY:
        return CALL(any, group, *(int *)in, out);
    case OP_BCAST:
        return CALL(bcast, group, either, count, type, 0);
    case OP_SCATTER:
        return CALL(scatter, group, in, out, count, type, 0);
    case OP_PUTGET:
        return CALL(putget, group, in, out, count, type,
                    backend.rank + 1 < backend.size ? backend.rank + 1 : 0);
    case OP_REDUCE:
    case OP_ROOTREDUCE:
        return CALL(reduce, group, in, out, count, type, PAPERS_SUM);
    case OP_REDUCESCATTER:
        return CALL(reduce, group, in, out, whole, type, PAPERS_SUM);
    case OP_SCAN:
        return CALL(scan, group, in, out, count, type, PAPERS_SUM);
    case OP_EXSCAN:
        return CALL(exscan, group, in, out, count, type, PAPERS_SUM);
    case OP_GATHER:
    case OP_ROOTGATHER:
        return CALL(gather, group, in, out, count, type);
    case OP_ALLTOALL:
        return CALL(alltoall, group, in, out, count, type);
    case OP_FETCHADD:
        return CALL(fetch_add, cells, 0, 1, out);
    case OP_SIGNAL:
        return pass_signal(call);
    default:
        return CALL(barrier, group);
    }
}

static inline int keep_own_block(const struct call *call, int status)
{
    if (call->op == OP_REDUCESCATTER) {
        size_t bytes = call->count << call->width;
        memmove(call->out, (char *)call->out + (size_t)backend.rank * bytes, bytes);
    }
    return status;
}

static int run(const struct call *call)
{
    return keep_own_block(call, issue(call, NULL));
}

static int run_mix(const struct call *call)
{
    return mix_on_box(group, call->in, call->out, call->out);
}

static double now(void)
{
    return papers_time(job);
}

static int dissect(const struct call *call, double clock_cost, struct parts *parts)
{
    papers_request_t *request = NULL;
    double begun = now();
    int status = issue(call, &request);
    double posted = now(), found = posted, ended = posted;
    for (int polls = 0; status >= 0 && request; polls++) {
        if (polls >= POLLS_BEFORE_YIELDING) {
            sched_yield();
            ended = now();
        }
        found = ended;
        status = polls < POLLS_BEFORE_WAITING ? papers_test(&request) : papers_wait(&request);
        ended = now();
    }
    *parts = (struct parts){fmax(posted - begun - clock_cost, 0), found - posted,
                            fmax(ended - found - clock_cost, 0)};
    return keep_own_block(call, status);
}

static void use_group(papers_t *chosen)
{
    group = chosen;
    backend.rank = papers_rank(group);
    backend.size = papers_size(group);
}

static int narrow(int nodes)
{
    if (nodes == papers_size(job))
        return 0;
    papers_t *part = NULL;
    int status = papers_split(job, papers_rank(job) < nodes ? 0 : PAPERS_NO_COLOUR, 0, &part);
    use_group(part);
    return status;
}

static int widen(void)
{
    if (group == job)
        return 0;
    papers_close(group);
    use_group(job);
    return papers_barrier(job);
}

static int meet(void)
{
    return papers_barrier(group);
}

static int combine(double *values, size_t count, bool sum)
{
    return papers_reduce(group, values, values, count, PAPERS_F64, sum ? PAPERS_SUM : PAPERS_MAX);
}

static int prepare(const struct call *sample, int paths, struct route *routes, int *count)
{
    (void)paths;
    routes[0] = (struct route){.name = "box", .run = sample->op == OP_MIX ? run_mix : run};
    *count = sample->op != OP_SIGNAL || group == job; /* a signal goes to the whole job */
    return sample->op == OP_FETCHADD ? papers_cells_alloc(group, 1, &cells) : 0;
}

static int conclude(void)
{
    int status = papers_cells_free(cells);
    cells = NULL;
    return status;
}

int box_open(const char *name, struct backend **opened)
{
    int status = papers_open(&job, name);
    if (status)
        return status;
    backend = (struct backend){.emulated = papers_is_emulated(job),
                               .now = now,
                               .explain = papers_strerror,
                               .narrow = narrow,
                               .widen = widen,
                               .meet = meet,
                               .combine = combine,
                               .prepare = prepare,
                               .conclude = conclude,
                               .dissect = dissect};
    use_group(job);
    *opened = &backend;
    return 0;
}

void box_close(void)
{
    if (group != job)
        papers_close(group);
    papers_close(job);
}
