/*
 * Reading the clock costs a good part of a barrier. So the median comes from batches with no
 * reading inside them, and the tail, the skew and the phases from batches of their own. The routes
 * take turns, so that a busy moment falls on them all.
 */
#include "measure.h"

#include "libpapers/inspect/inspect.h"
#include "samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TURNS_MIN = 5, TURNS_PER_DISSECTION = 4, CALLS_MAX = 1 << 24 };
enum { EMULATED_TURNS = 3, EMULATED_CALLS = 9, EMULATED_WARM_UP = 2 };
static const double batch_seconds_per_node = 50e-6;

/* The nodes do not start a batch at one instant, so it holds a few calls unless they are slow. */
enum { FEW_CALLS = 16 };
static const double slow_batch_seconds = 2e-3;

struct contender {
    struct route route;
    int calls; /* in a batch */
    uint64_t round;
    struct samples seconds[FIGURES]; /* P99 holds the single calls, and WORST nothing */
};

struct trial {
    const struct method *method;
    struct backend *backend;
    struct batch batch;
    struct contender contenders[ROUTES_MAX];
    int count;
    const struct contender *current;
    double stamps[BATCH_MAX + 1];
    double shared[3 * BATCH_MAX + 2];
};

double measure_clock_cost(const struct backend *backend)
{
    enum { TRIES = 16, READINGS = 64 };
    double least = backend->emulated ? 0 : INFINITY;
    for (int try = 0; try < TRIES && least > 0; try++) {
        double began = backend->now(), ended = began;
        for (int i = 0; i < READINGS; i++)
            ended = backend->now();
        least = fmin(least, (ended - began) / READINGS);
    }
    return least;
}

static double between(const struct trial *trial, double from, double to)
{
    return fmax(to - from - trial->method->clock_cost, 0);
}

/* A batch's first call warms the caches, so it is not timed unless it is the only one. */
static int timed_calls(const struct contender *contender)
{
    return contender->calls - (contender->calls > 1);
}

static const struct call *first_timed(const struct trial *trial, const struct contender *contender)
{
    return trial->batch.calls + (contender->calls > 1);
}

static int begin_batch(struct trial *trial, struct contender *contender)
{
    trial->current = contender;
    batch_fill(&trial->batch, contender->calls, contender->round);
    contender->round += (uint64_t)contender->calls;
    if (contender->route.algorithm)
        trial->backend->force(contender->route.algorithm);
    int status = trial->backend->meet();
    return status || contender->calls == 1 ? status : contender->route.run(trial->batch.calls);
}

/* Where nodes share a core, one that checked at once would hold up those still being timed. */
static int end_batch(struct trial *trial, const struct contender *contender, int status)
{
    if (contender->route.algorithm)
        trial->backend->force(0);
    if (status == 0)
        status = trial->backend->meet();
    return status ? status : batch_check(&trial->batch, contender->calls);
}

/* Gives every node the slowest one's time for the whole batch. */
static int time_batch(struct trial *trial, struct contender *contender, double *seconds)
{
    const struct call *call = first_timed(trial, contender), *end = call + timed_calls(contender);
    int (*run)(const struct call *) = contender->route.run;
    int status = begin_batch(trial, contender);
    double began = trial->backend->now();
    for (; call < end && status == 0; call++)
        status = run(call);
    *seconds = between(trial, began, trial->backend->now());
    status = end_batch(trial, contender, status);
    return status ? status : trial->backend->combine(seconds, 1, false);
}

static int size_batch(struct trial *trial, struct contender *contender)
{
    int capacity = trial->batch.capacity, status = 0;
    double seconds, enough = batch_seconds_per_node * trial->backend->size;
    if (trial->backend->emulated) {
        contender->calls = capacity < EMULATED_WARM_UP ? capacity : EMULATED_WARM_UP;
        status = time_batch(trial, contender, &seconds);
        contender->calls = capacity < EMULATED_CALLS ? capacity : EMULATED_CALLS;
        return status;
    }
    struct batch_size size = {.calls = 1, .most = capacity};
    for (bool settled = false; status == 0 && !settled;) {
        contender->calls = size.calls;
        status = time_batch(trial, contender, &seconds);
        bool full = size.calls >= FEW_CALLS || seconds >= slow_batch_seconds;
        settled = batch_size_settles(&size, full && seconds >= enough);
    }
    return status;
}

/* Finds each call's longest time on any node, and how far apart the nodes left it. */
static int compare_stamps(struct trial *trial, struct contender *contender)
{
    int calls = timed_calls(contender);
    enum op op = trial->batch.calls[0].op;
    bool has_release = trial->method->shared_clock && op != OP_FETCHADD;
    double *longest = trial->shared, *latest = longest + calls, *earliest = latest + calls + 1;
    latest[0] = trial->stamps[0];
    for (int i = 0; i < calls; i++) {
        longest[i] = between(trial, trial->stamps[i], trial->stamps[i + 1]);
        latest[i + 1] = trial->stamps[i + 1];
        earliest[i] = -trial->stamps[i + 1];
    }
    int status = trial->backend->combine(trial->shared,
                                         (size_t)(has_release ? 3 * calls + 1 : calls), false);
    for (int i = 0; i < calls && status == 0 && trial->backend->rank == 0; i++) {
        samples_add(&contender->seconds[P99], longest[i]);
        if (has_release)
            samples_add(&contender->seconds[SKEW], latest[i + 1] + earliest[i]);
        /* A barrier's answer is that no node leaves before the last has come. */
        if (has_release && op == OP_BARRIER && -earliest[i] < latest[i])
            status = WRONG_ANSWER;
    }
    return status;
}

static int time_calls(struct trial *trial, struct contender *contender)
{
    const struct call *calls = first_timed(trial, contender);
    int count = timed_calls(contender), status = begin_batch(trial, contender);
    trial->stamps[0] = trial->backend->now();
    for (int i = 0; i < count && status == 0; i++) {
        status = contender->route.run(&calls[i]);
        trial->stamps[i + 1] = trial->backend->now();
    }
    status = end_batch(trial, contender, status);
    return status ? status : compare_stamps(trial, contender);
}

/*
 * Between sending and receiving, a node waits for the others and then for the box. The
 * last to send waits for the box alone, so the shortest such gap is the box's share of them all.
 */
static int time_phases(struct trial *trial, struct contender *contender)
{
    const struct backend *backend = trial->backend;
    int calls = timed_calls(contender), status = begin_batch(trial, contender);
    struct parts sum = {0}, parts;
    for (int i = 0; i < calls && status == 0; i++) {
        status =
            backend->dissect(first_timed(trial, contender) + i, trial->method->clock_cost, &parts);
        sum.send += parts.send;
        sum.gap += parts.gap;
        sum.receive += parts.receive;
        trial->shared[i] = -parts.gap;
    }
    double sums[] = {sum.send, sum.gap, sum.receive};
    status = end_batch(trial, contender, status);
    if (status || (status = backend->combine(sums, 3, true)) ||
        (status = backend->combine(trial->shared, (size_t)calls, false)))
        return status;

    double each = 1.0 / calls / backend->size, gap = sums[1] * each, box = 0;
    for (int i = 0; i < calls; i++)
        box -= trial->shared[i] / calls;
    if (trial->batch.calls[0].op == OP_FETCHADD) /* it needs no other node */
        box = gap;
    samples_add(&contender->seconds[SEND], sums[0] * each);
    samples_add(&contender->seconds[WAIT], fmax(gap - box, 0));
    samples_add(&contender->seconds[BOX], fabs(box));
    samples_add(&contender->seconds[RECEIVE], sums[2] * each);
    return 0;
}

static int take_turn(struct trial *trial, struct contender *contender, int turn)
{
    double seconds;
    int status = time_batch(trial, contender, &seconds);
    samples_add(&contender->seconds[MEDIAN], seconds / timed_calls(contender));
    /* The emulator is slow, and gives the same times again. */
    if (status || (trial->backend->emulated && turn > 0))
        return status;
    status = time_calls(trial, contender);
    if (status == 0 && trial->backend->dissect && turn % TURNS_PER_DISSECTION == 0 &&
        trial->batch.calls[0].op != OP_SIGNAL && trial->batch.calls[0].op != OP_MIX)
        status = time_phases(trial, contender);
    return status;
}

static int race(struct trial *trial, struct contender *contenders, int count)
{
    int status = 0;
    double deadline = (double)clock_now() + trial->method->seconds * count * SECOND;
    for (int i = 0; i < count && status == 0; i++)
        status = size_batch(trial, &contenders[i]);
    double over = 0;
    for (int turn = 0; status == 0 && over == 0; turn++) {
        for (int i = 0; i < count && status == 0; i++)
            status = take_turn(trial, &contenders[i], turn);
        if (trial->backend->emulated && turn + 1 == EMULATED_TURNS)
            break;
        if (status || turn + 1 < TURNS_MIN)
            continue;
        over = (double)clock_now() > deadline || contenders[0].round > CALLS_MAX;
        status = trial->backend->combine(&over, 1, false);
    }
    return status;
}

static int summarise(const struct trial *trial, struct contender *contender, struct result *row)
{
    struct samples *seconds = contender->seconds;
    memcpy(row->path, contender->route.name, sizeof row->path);
    row->nodes = trial->backend->size;
    row->emulated = trial->backend->emulated;
    row->calls = contender->round;
    for (int figure = 0; figure < FIGURES; figure++) {
        if (seconds[figure].incomplete)
            return OUT_OF_MEMORY;
        row->us[figure] = samples_quantile(&seconds[figure], figure == P99 ? 0.99 : 0.5) * 1e6;
    }
    /* The slowest call took at least the mean of its batch. */
    row->us[WORST] =
        fmax(samples_quantile(&seconds[P99], 1), samples_quantile(&seconds[MEDIAN], 1)) * 1e6;
    row->us[P99] = fmax(row->us[P99], row->us[MEDIAN]);
    return 0;
}

static int run_trial(struct trial *trial, enum op op, size_t bytes, struct measurement *result)
{
    struct route routes[ROUTES_MAX];
    int status = batch_open(&trial->batch, trial->backend, op, bytes);
    if (status == 0)
        status = trial->backend->prepare(trial->batch.calls, trial->method->paths, routes,
                                         &trial->count);
    for (int i = 0; i < trial->count; i++)
        trial->contenders[i].route = routes[i];
    /* On a shared core, the scheduler makes the next route pay for one that spins. */
    int together = trial->method->crowded ? 1 : trial->count;
    for (int i = 0; status == 0 && i < trial->count; i += together)
        status = race(trial, &trial->contenders[i], together);
    for (; status == 0 && result->count < trial->count; result->count++) {
        struct result *row = &result->rows[result->count];
        *row = result_blank();
        memcpy(row->op, workloads[op].name, strlen(workloads[op].name));
        row->bytes = bytes;
        status = summarise(trial, &trial->contenders[result->count], row);
    }
    return status ? status : trial->backend->conclude();
}

int measure(const struct method *method, enum op op, size_t bytes, struct measurement *result)
{
    result->count = 0;
    result->last_path[0] = '\0';
    struct trial *trial = calloc(1, sizeof *trial);
    if (!trial)
        return OUT_OF_MEMORY;
    trial->method = method;
    trial->backend = method->backend;
    int status = run_trial(trial, op, bytes, result);
    if (trial->current)
        memcpy(result->last_path, trial->current->route.name, sizeof result->last_path);
    for (int i = 0; i < trial->count; i++)
        for (int figure = 0; figure < FIGURES; figure++)
            samples_free(&trial->contenders[i].seconds[figure]);
    batch_close(&trial->batch);
    free(trial);
    return status;
}
