#include "advice.h"

#include "cli/command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* No two runs of a program agree better than this share of their time. It is assumed. */
static const double least_noise = 0.02;

enum verdict { UNKNOWN, NOTHING, WITHIN_NOISE, PERHAPS, CLEAR };

/* Sums over the trace's calls. */
struct tally {
    double small_us, own_us; /* the second leaves out waiting for late ranks */
    double small_calls, nonblocking_calls;
};

static struct tally count_calls(const struct trace *trace)
{
    struct tally tally = {0};
    for (const struct trace_event *e = trace->events; e < trace->events + trace->event_count; e++) {
        const char *name = trace->names[e->name];
        if (e->posted || strncmp(name, "MPI_I", strlen("MPI_I")) == 0 || strstr(name, "_init")) {
            tally.nonblocking_calls++;
        } else if (e->nodes > 1 && e->bytes <= SMALL_BYTES) {
            tally.small_calls++;
            tally.small_us += e->duration;
            tally.own_us += fmin(replay_recorded_cost(trace, e), e->duration);
        }
    }
    return tally;
}

void run_from_trace(struct surveyed_run *run)
{
    const struct trace *trace = &run->trace;
    struct tally tally = count_calls(trace);
    run->hosts = !trace->several_clocks;
    run->small_us = tally.small_us;
    run->small_calls = tally.small_calls;
    const struct trace_event *first = trace->events;
    for (const struct trace_event *e = first; e < trace->events + trace->event_count; e++) {
        first = e->rank == first->rank ? first : e;
        run->run_us = fmax(run->run_us, e->began + e->duration - first->began);
    }
}

static bool read_rank(struct surveyed_run *run, FILE *survey, int rank,
                      const struct survey_head *head)
{
    char host[24];
    snprintf(host, sizeof host, "%lld", (long long)head->host);
    run->hosts += head->host == rank;
    run->run_us = fmax(run->run_us, (double)head->run_ns / 1e3);
    run->small_us += (double)head->small_ns / 1e3;
    run->small_calls += (double)head->small_calls;
    bool good = trace_add_node(&run->trace, rank, host, "plain MPI", false, 0);
    for (int64_t i = 0; good && i < head->kept; i++) {
        struct survey_call entry;
        const struct traced_call *call = &entry.call;
        good = fread(&entry, sizeof entry, 1, survey) == 1 && (uint64_t)entry.kind < CALL_COUNT &&
               trace_add_event(
                   &run->trace,
                   &(struct trace_event){.began = (double)call->began / 1e3,
                                         .duration = (double)(call->ended - call->began) / 1e3,
                                         .group = call->group,
                                         .bytes = call->bytes,
                                         .rank = rank,
                                         .nodes = call->nodes,
                                         .thread = call->thread},
                   call_name((call_kind)entry.kind));
    }
    return good;
}

int run_from_survey(struct surveyed_run *run, FILE *survey)
{
    struct survey_head head;
    bool good = true;
    for (int rank = 0; good && fread(&head, sizeof head, 1, survey) == 1; rank++)
        good = read_rank(run, survey, rank, &head);
    if (good && trace_link(&run->trace))
        return 0;
    return complain("cannot read the program's calls: %s",
                    *run->trace.problem ? run->trace.problem : "their record is cut short");
}

struct words {
    char text[24];
};

static struct words as_time(double us)
{
    struct words words;
    double value = us < 1e6 ? us / 1e3 : us / 1e6;
    snprintf(words.text, sizeof words.text, value < 100 ? "%.3g %s" : "%.0f %s", value,
             us < 1e6 ? "ms" : "s");
    return words;
}

static struct words as_share(const struct surveyed_run *run, double us)
{
    struct words words;
    double percent = run->run_us > 0 ? 100 * us / run->run_us : 0;
    snprintf(words.text, sizeof words.text, percent < 10 ? "%.1f%%" : "%.0f%%", percent);
    return words;
}

static void print_run(const struct surveyed_run *run, const struct tally *tally, double scale)
{
    const struct trace *trace = &run->trace;
    int ranks = trace->ranks_recorded;
    char hosts[24] = "several hosts";
    if (run->hosts)
        snprintf(hosts, sizeof hosts, "%d host%s", run->hosts, run->hosts > 1 ? "s" : "");
    printf("The program ran for %s, with %d rank%s on %s (%s).\n", as_time(run->run_us).text, ranks,
           ranks > 1 ? "s" : "", hosts, trace->emulated ? "emulated" : "measured");
    double small = run->small_us / ranks, own = tally->own_us * scale / ranks;
    printf("Small collectives took %s of that: %.0f calls a rank, of up to %d bytes.\n",
           as_share(run, small).text, run->small_calls / ranks, SMALL_BYTES);
    if (run->small_calls > 0)
        printf("The calls themselves took %s. Waiting for late ranks took %s, and no box helps "
               "there.\n",
               as_share(run, own).text, as_share(run, fmax(small - own, 0)).text);
}

static enum verdict print_saving(const struct surveyed_run *run, double low, double high,
                                 double noise)
{
    enum verdict verdict = high <= 0      ? NOTHING
                           : high < noise ? WITHIN_NOISE
                           : low < noise  ? PERHAPS
                                          : CLEAR;
    if (verdict == NOTHING)
        printf("nothing: MPI is as fast, and would keep the calls");
    else
        printf("%s to %s (%s to %s)%s", as_share(run, low).text, as_share(run, high).text,
               as_time(low).text, as_time(high).text,
               verdict == WITHIN_NOISE ? ", within the noise"
               : verdict == PERHAPS    ? ", perhaps within the noise"
                                       : "");
    return verdict;
}

static void print_limits(const struct surveyed_run *run, const struct tally *tally)
{
    if (tally->nonblocking_calls > 0)
        printf("%.0f nonblocking calls are left out, so the saving may be larger.\n",
               tally->nonblocking_calls);
    if (run->small_calls > tally->small_calls)
        printf("The first %.0f%% of the calls stand for the rest.\n",
               ceil(100 * tally->small_calls / run->small_calls));
    if (run->trace.dropped > 0)
        printf("The trace stops %.0f calls short of the program's end.\n", run->trace.dropped);
    trace_report_unmatched(&run->trace, stdout);
}

static enum verdict print_candidates(const struct surveyed_run *run, struct replay *replay,
                                     const struct candidate *candidates, int count, double scale,
                                     double most)
{
    double plain = replay_run(replay, NULL, REPLAY_NO_BOX);
    double noise = fmax(least_noise * run->run_us, replay_scatter(replay) * sqrt(scale));
    int hosts = run->hosts ? run->hosts : run->trace.ranks;
    enum verdict best = UNKNOWN;
    puts("\nWhat a box would save (modelled):");
    for (const struct candidate *each = candidates; each < candidates + count; each++) {
        double low = (plain - replay_run(replay, &each->costs, REPLAY_CAUTIOUS)) * scale;
        double high =
            fmin((plain - replay_run(replay, &each->costs, REPLAY_AS_LISTED)) * scale, most);
        printf("  %-26s ", each->title);
        if (!replay_priced_any(replay)) {
            puts("unknown: these costs cover none of the calls");
            continue;
        }
        enum verdict verdict = print_saving(run, fmin(fmax(low, 0), high), high, noise);
        int timed = cost_nodes(&each->costs, hosts);
        if (verdict != NOTHING && timed < hosts)
            printf("; less on more than the %d hosts that were timed", timed);
        putchar('\n');
        best = verdict > best ? verdict : best;
    }
    printf("The noise between runs is about %s. The box's own times are %s.\n\n",
           as_share(run, noise).text, candidates->costs.emulated ? "emulated" : "measured");
    return best;
}

int advice_print(const struct surveyed_run *run, const struct candidate *candidates, int count)
{
    static const char *const answers[] = {
        [UNKNOWN] = "Unknown: these calls cannot be judged. With a box, try papers mpi --stats.",
        [NOTHING] = "No: a box would save this run nothing.",
        [WITHIN_NOISE] = "No: what a box would save is within the noise.",
        [PERHAPS] = "Perhaps: a box may help, but the saving could be within the noise.",
        [CLEAR] = "Yes: a box would help, on the nodes whose saving is above the noise."};
    struct replay *replay = replay_open(&run->trace);
    if (!replay)
        return complain("out of memory");
    struct tally tally = count_calls(&run->trace);
    double scale = run->small_calls > tally.small_calls && tally.small_us > 0
                       ? run->small_us / tally.small_us
                       : 1;
    print_run(run, &tally, scale);
    enum verdict verdict = tally.nonblocking_calls > 0 ? UNKNOWN : NOTHING;
    if (tally.small_calls > 0)
        verdict = print_candidates(run, replay, candidates, count, scale,
                                   tally.own_us * scale / run->trace.ranks_recorded);
    print_limits(run, &tally);
    puts(answers[verdict]);
    if (run->hosts == 1)
        puts("But all ranks were on one host, so this says little. Run it across your network.");
    replay_close(replay);
    return 0;
}
