#include "trace.h"

#include "utf8.h"

#include <stdlib.h>
#include <string.h>

#define REFUSE(trace, ...) (snprintf((trace)->problem, sizeof(trace)->problem, __VA_ARGS__), false)

static void copy_text(char *to, size_t capacity, const char *text)
{
    size_t length = strnlen(text, capacity - 1);
    memcpy(to, text, length);
    to[length] = '\0';
    text_make_printable(to);
}

static bool add_rank(struct trace *trace, int rank)
{
    if (rank < 0 || rank >= TRACE_RANKS_MAX)
        return REFUSE(trace, "an event has no valid pid");
    if (rank >= trace->rank_capacity) {
        int capacity = 2 * rank + 1;
        struct trace_rank *grown = reallocarray(trace->by_rank, (size_t)capacity, sizeof *grown);
        if (!grown)
            return REFUSE(trace, "out of memory");
        trace->by_rank = grown;
        while (trace->rank_capacity < capacity)
            grown[trace->rank_capacity++] = (struct trace_rank){0};
    }
    trace->ranks = rank < trace->ranks ? trace->ranks : rank + 1;
    return true;
}

/* Within one file a rank may come twice: an MPI program can open a job of its own as well. */
bool trace_add_node(struct trace *trace, int rank, const char *host, const char *box, bool emulated,
                    double dropped)
{
    if (!add_rank(trace, rank))
        return false;
    struct trace_rank *known = &trace->by_rank[rank];
    if (known->recorded && known->source != trace->source)
        return REFUSE(trace, "rank %d comes twice: give each file once, and all from one run",
                      rank);
    known->recorded = true;
    known->source = trace->source;

    char shown_host[sizeof trace->host];
    copy_text(shown_host, sizeof shown_host, host);
    /* Each file has its own origin. */
    trace->several_clocks |=
        trace->source > 0 || (trace->ranks_recorded > 0 && strcmp(trace->host, shown_host) != 0);
    if (trace->ranks_recorded++ == 0) {
        memcpy(trace->host, shown_host, sizeof trace->host);
        copy_text(trace->box, sizeof trace->box, box);
    }
    trace->emulated |= emulated;
    trace->dropped += dropped;
    return true;
}

static int name_index(struct trace *trace, const char *given)
{
    char name[TRACE_NAME_BYTES];
    copy_text(name, sizeof name, given);
    for (int i = 0; i < trace->name_count; i++)
        if (strcmp(trace->names[i], name) == 0)
            return i;
    if (trace->name_count == TRACE_NAMES_MAX)
        return -1;
    memcpy(trace->names[trace->name_count], name, sizeof name);
    return trace->name_count++;
}

bool trace_add_event(struct trace *trace, const struct trace_event *given, const char *name)
{
    struct trace_event event = *given;
    if (!add_rank(trace, event.rank))
        return false;
    event.name = name_index(trace, name);
    if (event.name < 0)
        return REFUSE(trace, "the calls have more than %d names", TRACE_NAMES_MAX);
    event.blocked = event.posted ? event.blocked : event.duration;
    event.meeting = -1;
    if (trace->event_count == trace->event_capacity) {
        size_t capacity = trace->event_capacity * 2 + 1024;
        struct trace_event *grown = reallocarray(trace->events, capacity, sizeof *grown);
        if (!grown)
            return REFUSE(trace, "out of memory");
        trace->events = grown;
        trace->event_capacity = capacity;
    }
    trace->events[trace->event_count++] = event;
    return true;
}

bool trace_add_stop(struct trace *trace, const struct trace_event *event, const char *name,
                    bool failed)
{
    if (!add_rank(trace, event->rank))
        return false;
    struct trace_stop stop = {.kind = failed ? STOP_FAILED : STOP_UNFINISHED,
                              .began = event->began};
    struct trace_stop *known = &trace->by_rank[event->rank].stop;
    copy_text(stop.name, sizeof stop.name, name);
    if (stop.kind > known->kind || (stop.kind == known->kind && stop.began >= known->began))
        *known = stop;
    return true;
}

#define RETURN_IF_UNEQUAL(a, b)                                                                    \
    if ((a) != (b))                                                                                \
    return (a) < (b) ? -1 : 1

static int by_rank_and_time(const void *left, const void *right)
{
    const struct trace_event *a = left, *b = right;
    RETURN_IF_UNEQUAL(a->rank, b->rank);
    RETURN_IF_UNEQUAL(a->began, b->began);
    RETURN_IF_UNEQUAL(b->duration, a->duration);
    return 0;
}

/* Among equals it keeps the order of the events themselves, which is by rank and time. */
static int by_group_and_turn(const void *left, const void *right)
{
    const struct trace_event *a = *(struct trace_event *const *)left;
    const struct trace_event *b = *(struct trace_event *const *)right;
    RETURN_IF_UNEQUAL(a->group, b->group);
    RETURN_IF_UNEQUAL(a->turn, b->turn);
    RETURN_IF_UNEQUAL(a, b);
    return 0;
}

/* A thread cannot be in two calls at once, except for no time at all. */
static bool is_repeat(const struct trace_event *a, const struct trace_event *b)
{
    return by_rank_and_time(a, b) == 0 && a->thread == b->thread && a->name == b->name &&
           a->group == b->group && !a->posted && a->duration >= 1e-3;
}

bool trace_link(struct trace *trace)
{
    struct trace_event **sorted = calloc(trace->event_count + 1, sizeof *sorted);
    trace->by_meeting = sorted;
    trace->meetings = calloc(trace->event_count + 1, sizeof *trace->meetings);
    if (!sorted || !trace->meetings)
        return REFUSE(trace, "out of memory");
    if (trace->event_count == 0)
        return true;

    qsort(trace->events, trace->event_count, sizeof *trace->events, by_rank_and_time);
    for (size_t i = 1; i < trace->event_count; i++)
        if (is_repeat(&trace->events[i - 1], &trace->events[i]))
            return REFUSE(trace, "rank %d comes twice: it has the same call twice at %.3f us",
                          trace->events[i].rank, trace->events[i].began);
    size_t count = 0;
    for (size_t i = 0; i < trace->event_count; i++)
        if (trace->events[i].nodes > 0)
            sorted[count++] = &trace->events[i];

    qsort(sorted, count, sizeof *sorted, by_group_and_turn);
    for (size_t i = 1; i < count; i++)
        if (sorted[i]->group == sorted[i - 1]->group && sorted[i]->rank == sorted[i - 1]->rank)
            sorted[i]->turn = sorted[i - 1]->turn + 1;
    qsort(sorted, count, sizeof *sorted, by_group_and_turn);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end]->group == sorted[first]->group &&
               sorted[end]->turn == sorted[first]->turn)
            end++;
        if (end - first != (size_t)sorted[first]->nodes)
            continue;
        const struct trace_event *last = sorted[first];
        for (size_t i = first; i < end; i++) {
            sorted[i]->meeting = (int)trace->meeting_count;
            last = trace_arrival(trace, sorted[i]) > trace_arrival(trace, last) ? sorted[i] : last;
        }
        trace->meetings[trace->meeting_count++] =
            (struct trace_meeting){&sorted[first], sorted[first]->nodes, last};
    }
    return true;
}

void trace_free(struct trace *trace)
{
    free(trace->by_rank);
    free(trace->events);
    free(trace->meetings);
    free(trace->by_meeting);
}
