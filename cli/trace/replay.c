/*
 * Each rank keeps its recorded computing between calls. A collective call ends, for all its
 * members, when the last one has arrived and its cost has passed.
 */
#include "replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Sizes by powers of two, for the whole job and then for smaller groups. */
enum { SIZE_CLASSES = 65, CLASSES = 2 * SIZE_CLASSES };

static const double cautious_slowdown = 1.25;

/* The calls of one name and class, once for each member. */
struct bucket {
    double median; /* of the recorded costs */
    size_t calls;  /* that have a price, and the sums of their costs */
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
    const struct costs *costs;
    enum replay_mode mode;
    uint32_t stand_ins[TRACE_NAMES_MAX][2]; /* for smaller groups, and for the whole job */
    struct bucket buckets[TRACE_NAMES_MAX][CLASSES];
    double *prices; /* by event; NaN for none */
    bool priced_any;
    double squares; /* of the collectives' departures from their medians */
    double start, recorded_end;
    struct runner *runners;
    int *arrivals; /* by meeting; negative once it is given up */
};

static bool is_whole_job(const struct trace *trace, const struct trace_event *event)
{
    return event->nodes == 0 || event->nodes >= trace->ranks;
}

static struct bucket *bucket_of(struct replay *replay, const struct trace_event *event)
{
    int size = event->bytes ? 64 - __builtin_clzll(event->bytes) : 0;
    return &replay->buckets[event->name]
                           [is_whole_job(replay->trace, event) ? size : SIZE_CLASSES + size];
}

static bool is_served(const struct replay *replay, const struct bucket *bucket)
{
    return bucket->calls > 0 &&
           (replay->mode == REPLAY_EVERYWHERE || bucket->on_box < bucket->recorded);
}

/* NaN if the costs have nothing for it. */
static double listed_cost(const struct replay *replay, const struct trace_event *event)
{
    return cost_of_call(replay->costs,
                        replay->stand_ins[event->name][is_whole_job(replay->trace, event)],
                        event->bytes, event->nodes > 0 ? event->nodes : replay->trace->ranks);
}

double replay_recorded_cost(const struct trace *trace, const struct trace_event *event)
{
    if (event->meeting < 0)
        return event->duration;
    const struct trace_event *last = trace->meetings[event->meeting].last;
    double cost = trace_arrival(trace, event) + event->duration - trace_arrival(trace, last);
    return cost >= 0 ? cost : event->duration;
}

static double box_cost(struct replay *replay, const struct trace_event *event)
{
    if (replay->mode == REPLAY_NO_BOX || event->posted ||
        (event->nodes > 0 && event->meeting < 0) || (event->nodes == 1 && replay->trace->ranks > 1))
        return NAN;
    double cost = listed_cost(replay, event);
    if (replay->mode != REPLAY_CAUTIOUS)
        return cost;
    double excess = replay_recorded_cost(replay->trace, event) - bucket_of(replay, event)->median;
    return cost * cautious_slowdown + fmax(excess, 0);
}

static void price(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    for (int name = 0; name < trace->name_count; name++)
        for (struct bucket *b = replay->buckets[name]; b < replay->buckets[name] + CLASSES; b++)
            *b = (struct bucket){.median = b->median};
    replay->priced_any = false;
    for (size_t i = 0; i < trace->event_count; i++) {
        replay->prices[i] = box_cost(replay, &trace->events[i]);
        if (isnan(replay->prices[i]))
            continue;
        struct bucket *bucket = bucket_of(replay, &trace->events[i]);
        bucket->calls++;
        bucket->recorded += replay_recorded_cost(trace, &trace->events[i]);
        bucket->on_box += replay->prices[i];
        replay->priced_any = true;
    }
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
    return is_served(replay, bucket_of(replay, event))
               ? replay->prices[event - replay->trace->events]
               : NAN;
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
        complete(replay, event, from + (isnan(cost) ? replay_recorded_cost(trace, event) : cost));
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
        for (const struct bucket *b = replay->buckets[name]; b < replay->buckets[name] + CLASSES;
             b++) {
            all = (struct bucket){0, all.calls + b->calls, all.recorded + b->recorded,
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

static void line_up(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    replay->start = INFINITY;
    replay->recorded_end = -INFINITY;
    memset(replay->arrivals, 0, trace->meeting_count * sizeof *replay->arrivals);
    const struct trace_event *event = trace->events;
    for (int rank = 0; rank < trace->ranks; rank++) {
        struct runner *runner = &replay->runners[rank];
        *runner = (struct runner){.next = event, .busy_until = -INFINITY};
        while (event < trace->events + trace->event_count && event->rank == rank)
            event++;
        runner->end = event;
        runner->shift = clock_offset(trace, runner);
        for (const struct trace_event *e = runner->next; e < runner->end; e++) {
            replay->start = fmin(replay->start, e->began + runner->shift);
            replay->recorded_end =
                fmax(replay->recorded_end, e->began + e->duration + runner->shift);
        }
    }
}

double replay_run(struct replay *replay, const struct costs *costs, enum replay_mode mode)
{
    const struct trace *trace = replay->trace;
    replay->costs = costs;
    replay->mode = mode;
    line_up(replay);
    price(replay);
    run(replay);
    double end = -INFINITY;
    for (const struct trace_event *e = trace->events; e < trace->events + trace->event_count; e++)
        if (e->began + e->duration >= replay->runners[e->rank].busy_until)
            end = fmax(end, replayed_arrival(replay, e) + e->duration);
    return end - replay->start;
}

bool replay_priced_any(const struct replay *replay)
{
    return replay->priced_any;
}

void replay_print(struct replay *replay, const struct costs *costs, enum replay_mode mode)
{
    double replayed = replay_run(replay, costs, mode),
           recorded = replay->recorded_end - replay->start;
    trace_report_unmatched(replay->trace, stdout);
    if (replay->priced_any) {
        printf("From the first call to the last: %.3f ms as recorded, %.3f ms with the box "
               "(modelled).\n",
               recorded / 1e3, replayed / 1e3);
        printf("The box would %s %.3f ms, or %.1f%%.\n", replayed <= recorded ? "save" : "lose",
               fabs(recorded - replayed) / 1e3,
               recorded > 0 ? 100 * fabs(recorded - replayed) / recorded : 0);
    } else {
        printf("No estimate: %s.\n", why_unpriced(replay));
    }
    print_calls(replay);
}

struct sample {
    struct bucket *bucket;
    double cost;
};

static int by_bucket_and_cost(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return a->bucket != b->bucket ? (a->bucket > b->bucket) - (a->bucket < b->bucket)
                                  : (a->cost > b->cost) - (a->cost < b->cost);
}

static bool find_medians(struct replay *replay)
{
    const struct trace *trace = replay->trace;
    struct sample *samples = calloc(trace->event_count + 1, sizeof *samples);
    size_t count = 0;
    if (!samples)
        return false;
    for (const struct trace_event *e = trace->events; e < trace->events + trace->event_count; e++)
        if (e->meeting >= 0)
            samples[count++] =
                (struct sample){bucket_of(replay, e), replay_recorded_cost(trace, e)};
    qsort(samples, count, sizeof *samples, by_bucket_and_cost);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && samples[end].bucket == samples[first].bucket)
            end++;
        double median = samples[first].bucket->median = samples[(first + end - 1) / 2].cost;
        for (size_t i = first; i < end; i++)
            replay->squares += pow(samples[i].cost - median, 2);
    }
    free(samples);
    return true;
}

double replay_scatter(const struct replay *replay)
{
    return 2 * sqrt(replay->squares / replay->trace->ranks);
}

struct replay *replay_open(const struct trace *trace)
{
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay)
        return NULL;
    replay->trace = trace;
    replay->runners = calloc((size_t)trace->ranks + 1, sizeof *replay->runners);
    replay->arrivals = calloc(trace->meeting_count + 1, sizeof *replay->arrivals);
    replay->prices = calloc(trace->event_count + 1, sizeof *replay->prices);
    for (int name = 0; name < trace->name_count; name++)
        for (int whole_job = 0; whole_job < 2; whole_job++)
            replay->stand_ins[name][whole_job] = cost_stand_ins(trace->names[name], whole_job);
    if (replay->runners && replay->arrivals && replay->prices && find_medians(replay))
        return replay;
    replay_close(replay);
    return NULL;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    free(replay->prices);
    free(replay->arrivals);
    free(replay->runners);
    free(replay);
}
