/*
 * A beat is an instant at which notes start. In sync, each beat takes two collective calls: a
 * barrier, whose release starts the notes, and a gather, which compares the nodes' clocks and
 * draws the lots for the next beat.
 */
#include "perform.h"
#include "display.h"
#include "synth.h"
#include "timebase.h"

#include <math.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define COUNT_IN 0.05   /* seconds from agreeing on the start to the start */
#define LONGEST_NAP 0.1 /* how soon a node that holds a note sees that another has died */

enum { TUNING_ROUNDS = 4 };

/* What each node tells the others in the gather. */
typedef struct {
    passage_t barrier, last_gather;
    uint64_t lot;
} report_t;

enum { REPORT_WORDS = sizeof(report_t) / sizeof(uint64_t) };

typedef struct {
    papers_t *job;
    const score_t *score;
    const manner_t *manner;
    int rank, size;
    double slowness;   /* of this node's modelled clock */
    double origin;     /* the score's time 0, on node 0's clock */
    uint64_t own_lots; /* this node's random numbers */
    uint64_t lots;     /* those that all nodes share, drawn through the box */
    report_t report;
    report_t *reports;   /* of each node */
    double *offsets;     /* of each node: its clock less node 0's */
    const note_t **held; /* of each node: the note that ends last, or NULL before its first */
    int timekeeper;      /* the node whose note ends last, which also counts the rests */
    int *owners;         /* of each note */
    double *lateness;    /* this node's, at each beat */
    size_t beats;
    played_t *played;
} player_t;

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t x = *state += UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

/* Without the box, the model stretches the score instead, and this clock measures the result. */
static double own_clock(const player_t *player)
{
    return papers_time(player->job) / (player->manner->sync ? 1 + player->slowness : 1);
}

/* Node 0's clock. Emulated time stands still during a sleep, so the host's serves there. */
static double common_clock(const player_t *player)
{
    if (papers_is_emulated(player->job))
        return host_time();
    return own_clock(player) - player->offsets[player->rank];
}

static bool someone_has_gone(const player_t *player)
{
    for (int node = 0; node < player->size; node++)
        if (papers_node_status(player->job, node) != 0)
            return true;
    return false;
}

/* Sleeps until a time in the score. Returns false, early, if the job cannot go on. */
static bool sleep_until(const player_t *player, double time)
{
    for (;;) {
        double remaining = player->origin + time - common_clock(player);
        if (remaining <= 0)
            return true;
        if (remaining > LONGEST_NAP / 10 && someone_has_gone(player))
            return false;
        host_sleep(fmin(player->origin + time - common_clock(player), LONGEST_NAP));
    }
}

static int meet(player_t *player)
{
    player->report.barrier.entered = own_clock(player);
    int error = papers_barrier(player->job);
    player->report.barrier.left = own_clock(player);
    return error;
}

static int confer(player_t *player)
{
    report_t *all = player->reports;
    player->report.lot = next_random(&player->own_lots);
    double entered = own_clock(player);
    int error = papers_gather(player->job, &player->report, all, REPORT_WORDS, PAPERS_U64);
    player->report.last_gather = (passage_t){entered, own_clock(player)};
    for (int node = 0; node < player->size && !error; node++) {
        double *offset = &player->offsets[node];
        *offset = timebase_correct(*offset, all[node].last_gather, all[0].last_gather);
        *offset = timebase_correct(*offset, all[node].barrier, all[0].barrier);
        player->lots ^= all[node].lot;
    }
    return error;
}

static int tune_clocks(player_t *player)
{
    int error = 0;
    player->report.last_gather = (passage_t){-INFINITY, INFINITY};
    for (int round = 0; round < TUNING_ROUNDS && !error; round++) {
        error = meet(player);
        if (!error)
            error = confer(player);
    }
    return error;
}

static double end_of(const note_t *note)
{
    return note ? note->start + note->length : 0;
}

/* Gives each note of the beat that starts with note `first` to a node. Returns the next beat's. */
static size_t deal(player_t *player, size_t first)
{
    const note_t *notes = player->score->notes;
    size_t i = first;
    for (; i < player->score->count && notes[i].start == notes[first].start; i++) {
        int node = (int)(next_random(&player->lots) % (uint64_t)player->size);
        player->owners[i] = node;
        if (end_of(&notes[i]) >= end_of(player->held[node]))
            player->held[node] = &notes[i];
        if (end_of(&notes[i]) >= end_of(player->held[player->timekeeper]))
            player->timekeeper = node;
    }
    return i;
}

static void sound(const player_t *player, size_t first, size_t end)
{
    if (!player->manner->card)
        return;
    double heard_at = host_time() + player->manner->notice;
    for (size_t i = first; i < end; i++)
        if (player->owners[i] == player->rank)
            card_play(player->manner->card, &player->score->notes[i], heard_at);
}

static void finish_beat(player_t *player, size_t first, size_t end, double lateness)
{
    player->lateness[player->beats++] = lateness;
    for (size_t i = first; i < end; i++)
        if (player->owners[i] == player->rank)
            player->played[i] = (played_t){player->rank, lateness};
    if (player->manner->show)
        display_beat(&(beat_view_t){.notes = player->score->notes + first,
                                    .owners = player->owners + first,
                                    .count = end - first,
                                    .held = player->held,
                                    .nodes = player->size,
                                    .sync = player->manner->sync});
}

/* A node stays away from the barrier, with its LED green, for as long as it holds a note. */
static void hold_notes(const player_t *player, double next_beat)
{
    bool keeps_time = player->rank == player->timekeeper;
    double held_until = fmin(end_of(player->held[player->rank]), next_beat);
    if (keeps_time || player->held[player->rank])
        sleep_until(player, keeps_time ? next_beat : held_until);
}

/* A beat is due at its time in the score or, with no real time to keep, once all have come. */
static double lateness_in_sync(const player_t *player, double time)
{
    double due = player->origin + time;
    if (!player->manner->live || papers_is_emulated(player->job)) {
        due = -INFINITY;
        for (int node = 0; node < player->size; node++)
            due = fmax(due, player->reports[node].barrier.entered - player->offsets[node]);
    }
    return player->report.barrier.left - player->offsets[player->rank] - due;
}

static int play_in_sync(player_t *player)
{
    for (size_t first = 0, end; first < player->score->count; first = end) {
        double time = player->score->notes[first].start;
        if (player->manner->live)
            hold_notes(player, time);
        end = deal(player, first);
        int error = meet(player);
        if (error)
            return error;
        sound(player, first, end);
        error = confer(player);
        if (error)
            return error;
        finish_beat(player, first, end, lateness_in_sync(player, time));
    }
    if (player->manner->live)
        hold_notes(player, score_length(player->score));
    return papers_barrier(player->job);
}

/*
 * A node cannot see that its own clock drifts, so the clocks are compared again at the end, and
 * what this one has gained is spread over the piece.
 */
static int allow_for_drift(player_t *player)
{
    double before = player->offsets[player->rank];
    int error = tune_clocks(player);
    if (error || !player->manner->live)
        return error;
    double elapsed = common_clock(player) - player->origin;
    double gain = (player->offsets[player->rank] - before) / elapsed;
    const note_t *notes = player->score->notes;
    for (size_t i = 0, beat = 0; i < player->score->count; i++) {
        if (i == 0 || notes[i].start != notes[i - 1].start)
            player->lateness[beat++] -= gain * notes[i].start;
        if (player->owners[i] == player->rank)
            player->played[i].lateness = player->lateness[beat - 1];
    }
    return 0;
}

/* Each node starts a fixed time after its own launch, and then trusts its own clock. */
static int play_alone(player_t *player)
{
    double age = host_time() - player->manner->launched;
    double launched = common_clock(player) - age, earliest = launched;
    int error = papers_reduce_one(player->job, &earliest, PAPERS_MIN);
    if (error)
        return error;
    double lag = launched - earliest;
    for (size_t first = 0, end; first < player->score->count; first = end) {
        double time = player->score->notes[first].start;
        double own_time = lag + time * (1 + player->slowness);
        end = deal(player, first);
        if (player->manner->live && !sleep_until(player, own_time))
            return papers_barrier(player->job); /* which names the node that has gone */
        double now = player->manner->live ? common_clock(player) - player->origin : own_time;
        sound(player, first, end);
        finish_beat(player, first, end, now - time);
    }
    if (player->manner->live)
        sleep_until(player, lag + score_length(player->score) * (1 + player->slowness));
    return allow_for_drift(player);
}

/* A beat's skew is the time from the first node to the last. */
static int measure_skew(player_t *player, record_t *record)
{
    size_t beats = player->beats;
    double *earliest = player->lateness, *skews = player->lateness + beats;
    int error = papers_reduce(player->job, earliest, skews, beats, PAPERS_F64, PAPERS_MAX);
    if (!error)
        error = papers_reduce(player->job, earliest, earliest, beats, PAPERS_F64, PAPERS_MIN);
    if (error)
        return error;
    for (size_t i = 0; i < beats; i++)
        skews[i] -= earliest[i];
    sort_times(skews, beats);
    record->median_skew = (skews[(beats - 1) / 2] + skews[beats / 2]) / 2;
    record->worst_skew = skews[beats - 1];
    return 0;
}

static int play(player_t *player, record_t *record)
{
    int error = tune_clocks(player);
    if (error)
        return error;
    player->origin = common_clock(player) + COUNT_IN;
    error = papers_bcast_one(player->job, &player->origin, 0);
    if (!error)
        error = player->manner->sync ? play_in_sync(player) : play_alone(player);
    if (!error)
        error = measure_skew(player, record);
    if (error)
        return error;
    if (player->manner->card)
        host_sleep(player->manner->notice + 2 * SYNTH_RELEASE);
    /* Each node has filled in the notes that it played, and left the others 0. */
    return papers_reduce(player->job, player->played, player->played, 2 * player->score->count,
                         PAPERS_F64, PAPERS_SUM);
}

int perform(papers_t *job, const score_t *score, const manner_t *manner, record_t *record)
{
    int rank = papers_rank(job), size = papers_size(job);
    player_t player = {
        .job = job,
        .score = score,
        .manner = manner,
        .rank = rank,
        .size = size,
        .slowness = rank > 0 ? manner->drift * rank / (size - 1) : 0,
        .reports = calloc((size_t)size, sizeof *player.reports),
        .offsets = calloc((size_t)size, sizeof *player.offsets),
        .held = calloc((size_t)size, sizeof *player.held),
        .owners = calloc(score->count, sizeof *player.owners),
        .lateness = calloc(score->count, 2 * sizeof *player.lateness),
        .played = calloc(score->count, sizeof *player.played),
    };
    if (getrandom(&player.own_lots, sizeof player.own_lots, GRND_NONBLOCK) < 0)
        player.own_lots = (uint64_t)(host_time() * 1e9) ^ (uint64_t)getpid();
    bool allocated = player.reports && player.offsets && player.held && player.owners &&
                     player.lateness && player.played;
    int error = allocated ? play(&player, record) : PAPERS_ENOMEM;
    record->played = player.played;
    free(player.reports);
    free(player.offsets);
    free(player.held);
    free(player.owners);
    free(player.lateness);
    return error;
}
