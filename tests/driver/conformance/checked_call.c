#include "checked_call.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MARGIN = 16, FILLER = 0xA5 };

/* Bytes with a margin on both sides, which no call may touch. */
struct buffer {
    unsigned char *memory, *data;
    size_t bytes;
};

struct call {
    papers_t *group;
    struct step step;
    int rank, size;
    struct buffer in, out;
    const unsigned char *source; /* in `in`, or in `out` for a call in place */
    papers_request_t *request;
    int result;
};

static struct buffer make_buffer(size_t bytes, int misalignment)
{
    unsigned char *memory = allocate(bytes + 3 * MARGIN);
    memset(memory, FILLER, bytes + 3 * MARGIN);
    return (struct buffer){memory, memory + MARGIN + misalignment, bytes};
}

static void free_buffer(struct buffer buffer)
{
    for (size_t i = 0; i < MARGIN; i++)
        REQUIRE(*(buffer.data - 1 - i) == FILLER && buffer.data[buffer.bytes + i] == FILLER);
    free(buffer.memory);
}

#define EITHER_FORM(name, ...)                                                                     \
    (request ? papers_##name##_post(__VA_ARGS__, request) : papers_##name(__VA_ARGS__))

static int invoke(const struct call *call, papers_request_t **request)
{
    papers_t *group = call->group;
    const struct step *step = &call->step;
    const void *in = call->source;
    void *out = call->out.data;
    int argument = model_argument(step, call->rank, call->size);
    switch (step->function) {
    case ANY:
        return EITHER_FORM(any, group, argument, out);
    case ALL:
        return EITHER_FORM(all, group, argument, out);
    case COUNT:
        return EITHER_FORM(count, group, argument, out);
    case FIRST:
        return EITHER_FORM(first, group, argument, out);
    case WAITVEC:
        return EITHER_FORM(waitvec, group, argument, out);
    case VOTE:
        return EITHER_FORM(vote, group, argument, out);
    case BCAST:
        return EITHER_FORM(bcast, group, out, step->count, step->type, argument);
    case SCATTER:
        in = argument == call->rank ? in : NULL;
        return EITHER_FORM(scatter, group, in, out, step->count, step->type, argument);
    case PUTGET:
        return EITHER_FORM(putget, group, in, out, step->count, step->type, argument);
    case GATHER:
        return EITHER_FORM(gather, group, in, out, step->count, step->type);
    case ALLTOALL:
        return EITHER_FORM(alltoall, group, in, out, step->count, step->type);
    case ORDER:
        return EITHER_FORM(order, group, in, out, step->count, step->type);
    case MATCH:
        return EITHER_FORM(match, group, in, out, step->count, step->type);
    case REDUCE:
        return EITHER_FORM(reduce, group, in, out, step->count, step->type, step->op);
    case SCAN:
        return EITHER_FORM(scan, group, in, out, step->count, step->type, step->op);
    case EXSCAN:
        return EITHER_FORM(exscan, group, in, out, step->count, step->type, step->op);
    default:
        return EITHER_FORM(barrier, group);
    }
}

struct call *call_begin(papers_t *group, struct step step, bool posted)
{
    uint64_t own = own_seed(step.seed);
    int rank = papers_rank(group), size = papers_size(group);
    bool gives_vector = step.function >= BCAST && step.function != ORDER && step.function != MATCH;
    bool aligned = pick(own, 1, 2);

    struct call *call = allocate(sizeof *call);
    *call = (struct call){.group = group, .step = step, .rank = rank, .size = size};
    call->in = make_buffer(model_in_bytes(&step, size), aligned ? 0 : pick(own, 2, 8));
    call->out =
        make_buffer(model_out_bytes(&step, size), aligned || !gives_vector ? 0 : pick(own, 3, 8));
    model_input(&step, rank, size, call->in.data);
    call->source = call->in.data;
    if (step.function == BCAST ||
        (gives_vector && step.function != SCATTER && pick(own, 4, 3) == 0)) {
        size_t place = step.function == GATHER && pick(own, 5, 2) ? (size_t)rank : 0;
        call->source =
            memcpy(call->out.data + place * call->in.bytes, call->in.data, call->in.bytes);
    }

    if (posted)
        OK(invoke(call, &call->request));
    else
        call->result = invoke(call, NULL);
    return call;
}

/*
 * A poller that never slept would starve the other nodes, and the emulator. But there it takes
 * thousands of polls to pass a millisecond.
 */
static void rest_after_poll(int polls)
{
    int polls_a_rest = papers_is_emulated(suite.job) ? 128 : 1;
    int rests = polls / polls_a_rest;

    if (polls % polls_a_rest == 0)
        usleep(rests < 500 ? (useconds_t)rests * 4 : 2000);
}

static void await(struct call *call)
{
    if (!call->request)
        return;
    if (pick(own_seed(call->step.seed), 6, 4) > 0) {
        call->result = papers_wait(&call->request);
    } else {
        for (int polls = 0; (call->result = papers_test(&call->request)) == PAPERS_PENDING; polls++)
            rest_after_poll(polls);
    }
    REQUIRE(call->request == NULL);
}

static _Noreturn void reject(const struct call *call, const char *problem, size_t at)
{
    static const char *const names[FUNCTIONS] = {
        "barrier", "any",    "all",      "count", "first", "waitvec", "vote", "bcast", "scatter",
        "putget",  "gather", "alltoall", "order", "match", "reduce",  "scan", "exscan"};
    const struct step *step = &call->step;
    FAIL("%s (type %d, operator %d, count %zu, %s) as member %d of %d: %s (byte %zu)",
         names[step->function], step->type, step->op, step->count,
         call->source == call->in.data ? "two buffers" : "in place", call->rank, call->size,
         problem, at);
}

static void require_bytes(const struct call *call, struct buffer buffer,
                          const unsigned char *wanted, const char *problem)
{
    for (size_t i = 0; i < buffer.bytes; i++)
        if (buffer.data[i] != wanted[i])
            reject(call, problem, i);
}

static void release(struct call *call)
{
    free_buffer(call->in);
    free_buffer(call->out);
    free(call);
}

void call_end(struct call *call)
{
    if (!call)
        return;
    await(call);
    if (call->result != PAPERS_OK)
        reject(call, papers_strerror(call->result), 0);

    unsigned char *wanted = allocate(call->out.bytes + call->in.bytes);
    model_output(&call->step, call->rank, call->size, wanted);
    model_normalise(&call->step, call->out.data);
    require_bytes(call, call->out, wanted, "the result is wrong");
    memset(wanted, FILLER, call->in.bytes);
    model_input(&call->step, call->rank, call->size, wanted);
    require_bytes(call, call->in, wanted, "the input was changed");
    free(wanted);
    release(call);
}

static struct call *begin_either_form(papers_t *group, struct step step)
{
    return call_begin(group, step, pick(own_seed(step.seed), 7, 3) == 0);
}

void call_check(papers_t *group, struct step step)
{
    call_end(begin_either_form(group, step));
}

int call_result(papers_t *group, struct step step)
{
    struct call *call = begin_either_form(group, step);
    await(call);
    int result = call->result;
    release(call);
    return result;
}

struct step random_step(uint64_t seed)
{
    struct step step = {
        .function = (enum function)pick(seed, 20, FUNCTIONS),
        .type = (papers_type_t)pick(seed, 21, TYPES),
        .op = (papers_op_t)pick(seed, 22, OPERATORS),
        .count = pick(seed, 23, 2) ? 1 : (size_t)pick(seed, 24, 9),
        .seed = seed,
    };
    if (!model_allows(step.type, step.op))
        step.op = PAPERS_SUM;
    return step;
}

struct step with_length(struct step step, size_t bytes)
{
    if (step.function == GATHER || step.function == ALLTOALL || step.function == SCATTER)
        bytes = bytes * 2 / (size_t)(suite.size + 1);
    step.count = bytes / model_element_bytes(&step);
    return step;
}

size_t longest_vector(void)
{
    size_t scale = suite.scale < 16 ? (size_t)suite.scale : 16;
    return 1100 * scale * scale;
}
