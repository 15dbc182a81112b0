/* Which rank kept the others waiting. */
#include "trace.h"

#include <stdlib.h>

struct account {
    size_t calls, times_last;
    double blocked, waited, caused;
    double last_began;
};

static void settle(const struct trace *trace, const struct trace_meeting *meeting,
                   struct account *ranks, struct account *names)
{
    const struct trace_event *last = meeting->last;
    ranks[last->rank].times_last += meeting->count > 1;

    for (int i = 0; i < meeting->count; i++) {
        const struct trace_event *event = meeting->events[i];
        double blocked_from = trace_arrival(trace, event) + event->duration - event->blocked;
        double lost = event == last ? 0 : trace_arrival(trace, last) - blocked_from;
        lost = lost < 0 ? 0 : lost > event->blocked ? event->blocked : lost;
        ranks[event->rank].waited += lost;
        ranks[last->rank].caused += lost;
        names[event->name].waited += lost;
    }
}

/* A failure that the rank got over is not where it stopped. */
static const struct trace_stop *stop_of(const struct trace *trace, const struct account *ranks,
                                        int rank)
{
    const struct trace_stop *stop = &trace->by_rank[rank].stop;
    bool went_on = ranks[rank].calls > 0 && ranks[rank].last_began > stop->began;
    return stop->kind == STOP_NONE || (stop->kind == STOP_FAILED && went_on) ? NULL : stop;
}

static void write_stops(const struct trace *trace, const struct account *ranks, FILE *out)
{
    bool any = false;
    for (int rank = 0; rank < trace->ranks; rank++)
        any |= stop_of(trace, ranks, rank) != NULL;
    for (int rank = 0; any && rank < trace->ranks; rank++) {
        const struct trace_stop *stop = stop_of(trace, ranks, rank);
        if (stop)
            fprintf(out, "Rank %d was last in %s, which %s.\n", rank, stop->name,
                    stop->kind == STOP_FAILED ? "failed" : "did not end");
        else if (trace->by_rank[rank].recorded)
            fprintf(out, "Rank %d was in no traced call.\n", rank);
    }
}

void trace_report_unmatched(const struct trace *trace, FILE *out)
{
    size_t unmatched = 0;
    for (size_t i = 0; i < trace->event_count; i++)
        unmatched += trace->events[i].nodes > 0 && trace->events[i].meeting < 0;
    if (unmatched > 0)
        fprintf(out, "%zu calls are not judged, since some member's record of them is missing.\n",
                unmatched);
}

static void write_verdict(const struct trace *trace, const struct account *ranks, FILE *out)
{
    int worst = 0;
    double total = 0;
    for (int rank = 0; rank < trace->ranks; rank++) {
        worst = ranks[rank].caused > ranks[worst].caused ? rank : worst;
        total += ranks[rank].caused;
    }
    fprintf(out, "%zu calls by %d ranks on %s, %s\n", trace->event_count, trace->ranks, trace->box,
            trace->emulated ? "emulated" : "measured");
    if (total > 0)
        fprintf(out, "Rank %d kept the others waiting longest: %.3f ms, %.0f%% of all waiting.\n",
                worst, ranks[worst].caused / 1e3, 100 * ranks[worst].caused / total);
    else
        fputs("No rank kept another waiting.\n", out);
    write_stops(trace, ranks, out);
    trace_report_unmatched(trace, out);
    if (trace->dropped > 0)
        fprintf(out, "%.0f later calls were not recorded: raise PAPERS_TRACE_LIMIT.\n",
                trace->dropped);
}

void trace_summarise(const struct trace *trace, FILE *out)
{
    struct account names[TRACE_NAMES_MAX] = {0};
    struct account *ranks = calloc((size_t)trace->ranks + 1, sizeof *ranks);
    if (!ranks) {
        fputs("There is no memory for a summary.\n", out);
        return;
    }
    for (const struct trace_event *e = trace->events; e < trace->events + trace->event_count; e++) {
        ranks[e->rank].calls++;
        ranks[e->rank].last_began = e->began;
        ranks[e->rank].blocked += e->blocked;
        names[e->name].calls++;
        names[e->name].blocked += e->blocked;
    }
    for (size_t i = 0; i < trace->meeting_count; i++)
        settle(trace, &trace->meetings[i], ranks, names);

    write_verdict(trace, ranks, out);
    fprintf(out, "\n%4s %10s %12s %12s %10s %16s\n", "rank", "calls", "in_calls_ms", "waited_ms",
            "came_last", "others_waited_ms");
    for (int rank = 0; rank < trace->ranks; rank++)
        fprintf(out, "%4d %10zu %12.3f %12.3f %10zu %16.3f\n", rank, ranks[rank].calls,
                ranks[rank].blocked / 1e3, ranks[rank].waited / 1e3, ranks[rank].times_last,
                ranks[rank].caused / 1e3);
    fprintf(out, "\n%-24s %10s %12s %12s\n", "call", "calls", "in_calls_ms", "waited_ms");
    for (int i = 0; i < trace->name_count; i++)
        fprintf(out, "%-24s %10zu %12.3f %12.3f\n", trace->names[i], names[i].calls,
                names[i].blocked / 1e3, names[i].waited / 1e3);
    free(ranks);
}
