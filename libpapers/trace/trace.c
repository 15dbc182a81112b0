#include "trace.h"

#include "libpapers/text/json.h"
#include "papers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REFUSE(trace, ...) (snprintf((trace)->problem, sizeof(trace)->problem, __VA_ARGS__), false)

/* One element of traceEvents, with its args. */
struct record {
    struct trace_event event;
    char phase;
    char name[32], host[80], box[64];
    double process, dropped;
    bool emulated;
};

static void copy_text(char *to, size_t capacity, const struct json_reader *json)
{
    snprintf(to, capacity, "%.*s", (int)capacity - 1, json->text);
}

/* A count that is missing, negative or absurd reads as 0. */
static double count_in(const struct json_reader *json, double most)
{
    double value = json_number(json);
    return value >= 0 && value <= most ? value : 0;
}

static void take_field(struct record *record, const struct json_reader *json, bool in_args)
{
    struct trace_event *event = &record->event;
    const char *key = json->key;
    if (strcmp(key, "ph") == 0)
        record->phase = json->text[0];
    else if (strcmp(key, "name") == 0 && !in_args)
        copy_text(record->name, sizeof record->name, json);
    else if (strcmp(key, "pid") == 0)
        record->process = json_number(json);
    else if (strcmp(key, "ts") == 0)
        event->began = json_number(json);
    else if (strcmp(key, "dur") == 0)
        event->duration = json_number(json);
    else if (strcmp(key, "bytes") == 0)
        event->bytes = (uint64_t)count_in(json, 1e18);
    else if (strcmp(key, "nodes") == 0)
        event->nodes = (int)count_in(json, 1e9);
    else if (strcmp(key, "group") == 0)
        event->group = strtoull(json->text, NULL, 16);
    else if (strcmp(key, "blocked_us") == 0)
        event->posted = true, event->blocked = count_in(json, 1e18);
    else if (strcmp(key, "dropped") == 0)
        record->dropped = count_in(json, 1e18);
    else if (strcmp(key, "timing") == 0)
        record->emulated = strcmp(json->text, "emulated") == 0;
    else if (strcmp(key, "host") == 0)
        copy_text(record->host, sizeof record->host, json);
    else if (strcmp(key, "box") == 0)
        copy_text(record->box, sizeof record->box, json);
}

static void add_node(struct trace *trace, const struct record *record)
{
    if (trace->ranks_recorded++ == 0) {
        memcpy(trace->host, record->host, sizeof trace->host);
        memcpy(trace->box, record->box, sizeof trace->box);
    }
    trace->several_clocks |= strcmp(trace->host, record->host) != 0;
    trace->emulated |= record->emulated;
    trace->dropped += record->dropped;
}

static int name_index(struct trace *trace, const char name[32])
{
    for (int i = 0; i < trace->name_count; i++)
        if (strcmp(trace->names[i], name) == 0)
            return i;
    if (trace->name_count == TRACE_NAMES_MAX)
        return -1;
    memcpy(trace->names[trace->name_count], name, sizeof trace->names[0]);
    return trace->name_count++;
}

static bool add_record(struct trace *trace, struct record *record, long line)
{
    enum { RANKS_MAX = 1 << 20 }; /* an MPI job may be larger than any box */
    struct trace_event *event = &record->event;
    if (record->phase != 'X' && (record->phase != 'M' || strcmp(record->name, "process_name") != 0))
        return true;
    if (!(record->process >= 1 && record->process <= RANKS_MAX))
        return REFUSE(trace, "line %ld: an event has no valid pid", line);
    event->rank = (int)record->process - 1;
    trace->ranks = event->rank < trace->ranks ? trace->ranks : event->rank + 1;
    if (record->phase == 'M') {
        add_node(trace, record);
        return true;
    }

    event->name = name_index(trace, record->name);
    if (event->name < 0 || !isfinite(event->began + event->duration) || event->duration < 0)
        return REFUSE(trace, "line %ld: an event has no valid name or time", line);
    event->blocked = event->posted ? event->blocked : event->duration;
    event->meeting = -1;
    if (trace->event_count == trace->event_capacity) {
        size_t capacity = trace->event_capacity * 2 + 1024;
        struct trace_event *grown = reallocarray(trace->events, capacity, sizeof *grown);
        if (!grown)
            return REFUSE(trace, "out of memory");
        trace->events = grown;
        trace->event_capacity = capacity;
    }
    trace->events[trace->event_count++] = *event;
    return true;
}

bool trace_read(struct trace *trace, FILE *file)
{
    enum { IN_SECTION = 2, IN_EVENT, IN_ARGS };
    struct json_reader json = {.file = file};
    struct record record = {0};
    bool in_events = false;
    bool is_ours = false;
    trace->several_clocks |= trace->ranks_recorded > 0; /* each file has its own origin */

    for (enum json_token token; (token = json_next(&json)) != JSON_END;) {
        long line = json.newlines + 1;
        if (token == JSON_MALFORMED)
            return REFUSE(trace, "line %ld: it is not JSON, or is cut short", line);
        if (token == JSON_OPEN && json.depth == IN_SECTION) {
            in_events = strcmp(json.key, "traceEvents") == 0;
        } else if (!in_events && json.depth == IN_SECTION) {
            is_ours |= strcmp(json.key, "format") == 0 && strcmp(json.text, TRACE_FORMAT) == 0;
            if (is_ours && strcmp(json.key, "version") == 0 && json_number(&json) != TRACE_VERSION)
                return REFUSE(trace, "it has version %.20s, but this release reads version %d",
                              json.text, TRACE_VERSION);
        } else if (in_events && token == JSON_OPEN && json.depth == IN_EVENT) {
            record = (struct record){.event = {.began = NAN, .duration = NAN}};
        } else if (in_events && token == JSON_VALUE && json.depth >= IN_EVENT) {
            take_field(&record, &json, json.depth >= IN_ARGS);
        } else if (in_events && token == JSON_CLOSE && json.depth == IN_SECTION &&
                   !add_record(trace, &record, line)) {
            return false;
        }
    }
    return is_ours || REFUSE(trace, "it is not a PAPERS trace");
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
    free(trace->events);
    free(trace->meetings);
    free(trace->by_meeting);
}
