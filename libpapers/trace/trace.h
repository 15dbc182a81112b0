/* A trace in memory. docs/tracing.md gives the format. Times are microseconds. */
#ifndef LIBPAPERS_TRACE_TRACE_H
#define LIBPAPERS_TRACE_TRACE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define TRACE_FORMAT "papers-trace"
enum { TRACE_VERSION = 1, TRACE_NAMES_MAX = 128 };
enum { TRACE_NAME_BYTES = 32, TRACE_HOST_BYTES = 80, TRACE_BOX_BYTES = 64 };
enum { TRACE_RANKS_MAX = 1 << 20 }; /* an MPI job may be larger than any box */

struct trace_event {
    double began, duration, blocked;
    uint64_t group, bytes;
    int rank, nodes, thread;
    int name; /* an index into the trace's names */
    bool posted;
    int meeting; /* an index into the trace's meetings; -1 unless every member's call is there */
    size_t turn; /* how many calls on the group came before it on this rank */
};

/* One collective call: `count` events, one from each member. */
struct trace_meeting {
    struct trace_event *const *events;
    int count;
    const struct trace_event *last; /* to arrive */
};

/* A rank's latest call that did not succeed. One that never ended goes before one that failed. */
struct trace_stop {
    enum { STOP_NONE, STOP_FAILED, STOP_UNFINISHED } kind;
    double began;
    char name[TRACE_NAME_BYTES];
};

struct trace_rank {
    bool recorded;
    int source; /* the last that held its record */
    struct trace_stop stop;
};

/* Start from zeros. */
struct trace {
    int source; /* the number of the file that is being added */
    struct trace_rank *by_rank;
    int rank_capacity;
    struct trace_event *events; /* by rank and then time, once linked */
    size_t event_count, event_capacity;
    struct trace_meeting *meetings;
    size_t meeting_count;
    struct trace_event **by_meeting;

    char names[TRACE_NAMES_MAX][TRACE_NAME_BYTES];
    int name_count;
    int ranks;          /* one past the highest */
    int ranks_recorded; /* how many wrote their calls */
    char box[TRACE_BOX_BYTES], host[TRACE_HOST_BYTES];
    bool several_clocks, emulated;
    double dropped;
    char problem[160]; /* after a call that gave false */
};

/*
 * When a member arrived, on a scale that serves within one meeting. The clocks of different hosts
 * disagree, but the members of a call leave it together.
 */
static inline double trace_arrival(const struct trace *trace, const struct trace_event *event)
{
    return trace->several_clocks ? -event->duration : event->began;
}

/* Text is cut to fit, and made safe for a terminal. */
bool trace_add_node(struct trace *trace, int rank, const char *host, const char *box, bool emulated,
                    double dropped);
bool trace_add_event(struct trace *trace, const struct trace_event *event, const char *name);
bool trace_add_stop(struct trace *trace, const struct trace_event *event, const char *name,
                    bool failed);

/* Sorts the events and finds the meetings, once all files are read. */
bool trace_link(struct trace *trace);
void trace_free(struct trace *trace);

/* Writes which ranks kept the others waiting, and where the time went. */
void trace_summarise(const struct trace *trace, FILE *out);

/* Says how many collective calls lack a member's record, if any do. */
void trace_report_unmatched(const struct trace *trace, FILE *out);

#endif
