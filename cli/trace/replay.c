/*
 * Each rank keeps its recorded computing between calls. A collective call ends, for all its
 * members, when the last one has arrived and its cost has passed.
 */
#include "replay.h"

#include <math.h>
#include <stdlib.h>

enum { SIZE_CLASSES = 65 };

/* The calls of one name and about one size, once for each member. Times are sums. */
struct bucket {
    size_t calls;
    double recorded, on_box;
};

struct runner {
    const struct trace_event *next, *end; /* this rank's events that are still to run */
    double shift;                         /* replayed time less recorded time */
    double busy_until;                    /* recorded; an event before this is inside another */
    bool waiting;
};

struct replay {
    const struct trace *trace;
    const struct results *costs;
    bool everywhere;
    struct bucket buckets[TRACE_NAMES_MAX][SIZE_CLASSES];
    struct runner *runners;
    int *arrivals; /* by meeting; negative once it is given up */
};

static struct bucket *bucket_of(struct replay *replay, const struct trace_event *event)
{
    return &replay->buckets[event->name][event->bytes ? 64 - __builtin_clzll(event->bytes) : 0];
}

static bool is_served(const struct replay *replay, const struct bucket *bucket)
{
    return bucket->calls > 0 && (replay->everywhere || bucket->on_box < bucket->recorded);
}

/* NaN if the costs have nothing for it. */
static double listed_cost(const struct replay *replay, const struct trace_event *event)
{
    return cost_of_call(replay->costs, replay->trace->names[event->name], event->bytes,
                        event->nodes > 0 ? event->nodes : replay->trace->ranks);
}

static double box_cost(const struct replay *replay, const struct trace_event *event)
{
    return event->posted || (event->nodes > 0 && event->meeting < 0) ? NAN
                                                                     : listed_cost(replay, event);
}

/* The time that the call took once nobody was waiting for a late member. */
static double recorded_cost(const struct trace *trace, const struct trace_event *event)
{
    if (event->meeting < 0)
        return event->duration;
    const struct trace_event *last = trace->meetings[event->meeting].last;
    double cost = trace_arrival(trace, event) + event->duration - trace_arrival(trace, last);
    return cost >= 0 ? cost : event->duration;
}

/* False if the costs have nothing for any call. */
static bool price(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    bool any = false;
    for (const struct trace_event *e = trace->events; e < trace->events + trace->event_count; e++) {
        double cost = box_cost(replay, e);
        if (isnan(cost))
            continue;
        struct bucket *bucket = bucket_of(replay, e);
        bucket->calls++;
        bucket->recorded += recorded_cost(trace, e);
        bucket->on_box += cost;
        any = true;
    }
    return any;
}

static void complete(struct replay *replay, const struct trace_event *event, double ended)
{
    struct runner *runner = &replay->runners[event->rank];
    runner->busy_until = event->began + event->duration;
    runner->shift = ended - runner->busy_until;
    runner->next = event + 1;
    runner->waiting = false;
}

static double replayed_arrival(const struct replay *replay, const struct trace_event *event)
{
    return event->began + replay->runners[event->rank].shift;
}

static double chosen_cost(struct replay *replay, const struct trace_event *event)
{
    return is_served(replay, bucket_of(replay, event)) ? box_cost(replay, event) : NAN;
}

static void release(struct replay *replay, const struct trace_meeting *meeting)
{
    const struct trace *trace = replay->trace;
    double recorded_last = trace_arrival(trace, meeting->last);
    double last = -INFINITY;
    for (int i = 0; i < meeting->count; i++)
        last = fmax(last, replayed_arrival(replay, meeting->events[i]));
    for (int i = 0; i < meeting->count; i++) {
        const struct trace_event *event = meeting->events[i];
        double cost = chosen_cost(replay, event);
        /* Plain MPI lets some members leave a broadcast or a scan before all have come. */
        bool left_early = trace_arrival(trace, event) + event->duration < recorded_last;
        double from = isnan(cost) && left_early ? replayed_arrival(replay, event) : last;
        complete(replay, event, from + (isnan(cost) ? recorded_cost(trace, event) : cost));
    }
}

static void run_alone(struct replay *replay, const struct trace_event *event)
{
    double cost = event->nodes == 0 ? chosen_cost(replay, event) : NAN;
    complete(replay, event,
             replayed_arrival(replay, event) + (isnan(cost) ? event->duration : cost));
}

/* True if the rank got any further. */
static bool run_rank(struct replay *replay, struct runner *runner)
{
    bool moved = false;
    for (const struct trace_event *event; (event = runner->next) < runner->end; moved = true) {
        int *arrivals = event->meeting >= 0 ? &replay->arrivals[event->meeting] : NULL;
        if (event->posted || event->began + event->duration <= runner->busy_until) {
            if (arrivals)
                *arrivals = -1;
            runner->next++;
        } else if (!arrivals || *arrivals < 0) {
            run_alone(replay, event);
        } else if (runner->waiting) {
            break;
        } else if (++*arrivals == event->nodes) {
            release(replay, &replay->trace->meetings[event->meeting]);
        } else {
            runner->waiting = true;
        }
    }
    return moved;
}

static void run(struct replay *replay)
{
    for (;;) {
        bool moved = false;
        const struct runner *stuck = NULL;
        for (int rank = 0; rank < replay->trace->ranks; rank++) {
            struct runner *runner = &replay->runners[rank];
            moved |= run_rank(replay, runner);
            stuck = runner->waiting ? runner : stuck;
        }
        if (!moved && !stuck)
            return;
        /* Threads can make the ranks' calls cross. Such a call keeps its recorded time. */
        if (!moved)
            replay->arrivals[stuck->next->meeting] = -1;
    }
}

/* Hosts' clocks are lined up at the end of each rank's first meeting. */
static double clock_offset(const struct trace *trace, const struct runner *runner)
{
    for (const struct trace_event *e = runner->next; trace->several_clocks && e < runner->end; e++)
        if (e->meeting >= 0)
            return -(e->began + e->duration);
    return 0;
}

static void print_calls(const struct replay *replay)
{
    printf("\n%-24s %10s %10s %14s %14s\n", "call", "priced", "on_box", "recorded_us", "box_us");
    for (int name = 0; name < replay->trace->name_count; name++) {
        struct bucket all = {0};
        size_t served = 0;
        for (const struct bucket *b = replay->buckets[name];
             b < replay->buckets[name] + SIZE_CLASSES; b++) {
            all = (struct bucket){all.calls + b->calls, all.recorded + b->recorded,
                                  all.on_box + b->on_box};
            served += is_served(replay, b) ? b->calls : 0;
        }
        if (all.calls > 0)
            printf("%-24s %10zu %10zu %14.3f %14.3f\n", replay->trace->names[name], all.calls,
                   served, all.recorded / (double)all.calls, all.on_box / (double)all.calls);
        else
            printf("%-24s %10d %10d %14s %14s\n", replay->trace->names[name], 0, 0, "-", "-");
    }
}

static const char *why_unpriced(const struct replay *replay)
{
    const struct trace *trace = replay->trace;
    const char *why =
        "the costs cover none of these calls. Give `papers bench` their operations and sizes";
    for (const struct trace_event *e = trace->events; e < trace->events + trace->event_count; e++) {
        if (isnan(listed_cost(replay, e)))
            continue;
        if (!e->posted)
            return "another rank's record is missing. Give the file of every host";
        why = "the calls that the costs cover were all posted, and those stay as they were";
    }
    return why;
}

static void estimate(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    double start = INFINITY, recorded_end = -INFINITY, replayed_end = -INFINITY;
    const struct trace_event *event = trace->events;
    for (int rank = 0; rank < trace->ranks; rank++) {
        struct runner *runner = &replay->runners[rank];
        *runner = (struct runner){.next = event, .busy_until = -INFINITY};
        while (event < trace->events + trace->event_count && event->rank == rank)
            event++;
        runner->end = event;
        runner->shift = clock_offset(trace, runner);
        for (const struct trace_event *e = runner->next; e < runner->end; e++) {
            start = fmin(start, e->began + runner->shift);
            recorded_end = fmax(recorded_end, e->began + e->duration + runner->shift);
        }
    }
    trace_report_unmatched(trace, stdout);
    if (!price(replay)) {
        printf("No estimate: %s.\n", why_unpriced(replay));
        print_calls(replay);
        return;
    }
    run(replay);
    for (event = trace->events; event < trace->events + trace->event_count; event++)
        if (event->began + event->duration >= replay->runners[event->rank].busy_until)
            replayed_end = fmax(replayed_end, replayed_arrival(replay, event) + event->duration);

    double recorded = recorded_end - start, replayed = replayed_end - start;
    printf(
        "From the first call to the last: %.3f ms as recorded, %.3f ms with the box (modelled).\n",
        recorded / 1e3, replayed / 1e3);
    printf("The box would %s %.3f ms, or %.1f%%.\n", replayed <= recorded ? "save" : "lose",
           fabs(recorded - replayed) / 1e3,
           recorded > 0 ? 100 * fabs(recorded - replayed) / recorded : 0);
    print_calls(replay);
}

bool replay(const struct trace *trace, const struct results *costs, bool everywhere)
{
    struct replay *state = calloc(1, sizeof *state);
    struct runner *runners = calloc((size_t)trace->ranks + 1, sizeof *runners);
    int *arrivals = calloc(trace->meeting_count + 1, sizeof *arrivals);
    bool have_memory = state && runners && arrivals;
    if (have_memory) {
        state->trace = trace;
        state->costs = costs;
        state->everywhere = everywhere;
        state->runners = runners;
        state->arrivals = arrivals;
        estimate(state);
    }
    free(arrivals);
    free(runners);
    free(state);
    return have_memory;
}
