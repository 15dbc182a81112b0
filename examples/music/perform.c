/*
 * A beat is an instant at which notes start. In sync, the nodes meet at a barrier just before each
 * beat, and then sleep until the box's clock reaches it.
 */
#include "perform.h"
#include "display.h"
#include "roll.h"
#include "sequence.h"
#include "timebase.h"

#include <math.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define COUNT_IN 0.05   /* seconds from agreeing on the start to the start */
#define LEAD 0.01       /* how long before a beat a node comes to the barrier, at the latest */
#define LONGEST_NAP 0.1 /* how soon a node that holds a note sees that another has died */

typedef struct {
    papers_t *job;
    const score_t *score;
    const messages_t *sequence;
    const manner_t *manner;
    int rank, size;
    int error;           /* the first, after which nothing waits */
    bool on_host;        /* emulated time is not real time, so the one host's clock sets the pace */
    int64_t origin;      /* the score's time 0, on the common clock */
    double host_origin;  /* and on this host's */
    int *owners;         /* of each note */
    const note_t **held; /* of each node: the note that ends last, or NULL before its first */
    size_t cued;         /* the messages that the card has been given */
    size_t beats;
    double *due, *began; /* of each beat: when it was to start, and when it did on this node */
    roll_t *roll;
} player_t;

static bool goes_on(player_t *player, int error)
{
    if (!player->error)
        player->error = error;
    return !player->error;
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t x = *state += UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

/* The box adds up a lot from each node, and from that all work out the same deal. */
static bool deal(player_t *player)
{
    uint64_t lots;
    if (getrandom(&lots, sizeof lots, GRND_NONBLOCK) < 0)
        lots = (uint64_t)(host_time() * 1e9) ^ (uint64_t)getpid();
    if (!goes_on(player, papers_reduce_one(player->job, &lots, PAPERS_SUM)))
        return false;
    for (size_t i = 0; i < player->score->count; i++)
        player->owners[i] = (int)(next_random(&lots) % (uint64_t)player->size);
    return true;
}

/* Times are in seconds from the score's start. */
static double box_time(player_t *player)
{
    int64_t now = player->origin;
    if (!player->error)
        player->error = papers_clock(player->job, &now);
    return (double)(now - player->origin) * 1e-9;
}

static double real_time(player_t *player)
{
    return player->on_host ? host_time() - player->host_origin : box_time(player);
}

static bool agree_on_start(player_t *player)
{
    int64_t now;
    if (!goes_on(player, papers_clock(player->job, &now)) || /* the first reading takes longest */
        !goes_on(player, papers_barrier(player->job)) ||
        !goes_on(player, papers_clock(player->job, &now)))
        return false;
    player->origin = now + llround(COUNT_IN * 1e9);
    if (!goes_on(player, papers_bcast_one(player->job, &player->origin, 0)))
        return false;
    if (player->on_host) {
        player->host_origin = host_time() + COUNT_IN;
        return goes_on(player, papers_bcast_one(player->job, &player->host_origin, 0));
    }
    player->host_origin = host_time() - box_time(player);
    return !player->error;
}

/* If a node has gone, the barrier fails at once, and names it. */
static void check_company(player_t *player)
{
    for (int node = 0; node < player->size && !player->error; node++)
        if (papers_node_status(player->job, node) != 0)
            player->error = papers_barrier(player->job);
}

/* Without sync a node trusts its host's clock. */
static bool sleep_until(player_t *player, double time)
{
    bool by_host = player->on_host || !player->manner->sync;
    for (bool last = !player->manner->live; !last && !player->error;) {
        double now = by_host ? host_time() - player->host_origin : box_time(player);
        last = time - now < 2 * LONGEST_NAP;
        double until = last ? time : now + LONGEST_NAP;
        if (by_host)
            host_sleep(until - now);
        else
            goes_on(player, papers_sleep_until(player->job, player->origin + llround(until * 1e9)));
        if (!last)
            check_company(player);
    }
    return !player->error;
}

static size_t end_of_beat(const score_t *score, size_t first)
{
    size_t end = first;
    while (end < score->count && score->notes[end].start == score->notes[first].start)
        end++;
    return end;
}

/* Gives the card every message before the next beat. This one is due at `due` on host_time(). */
static void cue(player_t *player, size_t first, size_t end, double due)
{
    const score_t *score = player->score;
    double next_beat = end < score->count ? score->notes[end].start : INFINITY;
    double origin = due + player->manner->notice - score->notes[first].start;
    for (; player->manner->card && player->cued < player->sequence->count; player->cued++) {
        const message_t *message = &player->sequence->items[player->cued];
        if (message->time >= next_beat)
            break;
        bool own = message_is_note(message) && player->owners[message->note] == player->rank;
        card_play(player->manner->card, message, own, origin + message->time);
    }
}

static void finish_beat(player_t *player, size_t first, size_t end, double due, double began)
{
    const note_t *notes = player->score->notes;
    player->due[player->beats] = due;
    player->began[player->beats++] = began;
    for (size_t i = first; i < end; i++) {
        const note_t **held = &player->held[player->owners[i]];
        if (!*held || notes[i].end >= (*held)->end)
            *held = &notes[i];
    }
    if (player->manner->show && !player->roll)
        display_beat(&(beat_view_t){.notes = notes + first,
                                    .owners = player->owners + first,
                                    .count = end - first,
                                    .held = player->held,
                                    .nodes = player->size,
                                    .sync = player->manner->sync});
}

/* A node stays away from the barrier, with its LED green, for as long as it holds a note. */
static void play_in_sync(player_t *player, size_t first, size_t end)
{
    double time = player->score->notes[first].start;
    const note_t *held = player->held[player->rank];
    if (held && !sleep_until(player, fmin(held->end, time - LEAD)))
        return;
    double entered = box_time(player);
    if (player->error || !goes_on(player, papers_barrier(player->job)))
        return;
    double left = box_time(player);
    if (!sleep_until(player, time))
        return;
    double now = real_time(player);
    cue(player, first, end, host_time() + time - now); /* so a late waking is not heard */
    if (player->manner->live && !player->on_host)
        finish_beat(player, first, end, time, now);
    else /* with no real time to keep, a beat is due once all have come */
        finish_beat(player, first, end, entered, left);
}

/* Each node starts a fixed time after its own launch. Gives how long after the first that is. */
static double lag_of_launch(player_t *player)
{
    double launched = real_time(player) - (host_time() - player->manner->launched);
    double earliest = launched;
    if (!player->error)
        player->error = papers_reduce_one(player->job, &earliest, PAPERS_MIN);
    return launched - earliest;
}

/* The box's clock only measures the result. */
static void play_alone(player_t *player, size_t first, size_t end, double own_time)
{
    if (!sleep_until(player, own_time))
        return;
    cue(player, first, end, player->host_origin + own_time);
    finish_beat(player, first, end, player->score->notes[first].start,
                player->manner->live ? real_time(player) : own_time);
}

static bool play(player_t *player)
{
    const score_t *score = player->score;
    const manner_t *manner = player->manner;
    double lag = manner->sync ? 0 : lag_of_launch(player), stretch = 1;
    if (!manner->sync && player->rank > 0)
        stretch += manner->drift * player->rank / (player->size - 1);
    for (size_t first = 0, end; first < score->count && !player->error; first = end) {
        end = end_of_beat(score, first);
        if (manner->sync)
            play_in_sync(player, first, end);
        else
            play_alone(player, first, end, lag + score->notes[first].start * stretch);
    }
    return sleep_until(player, lag + sequence_length(player->sequence) * stretch);
}

static bool reduce(player_t *player, const void *in, void *out, size_t count, papers_op_t op)
{
    return goes_on(player, papers_reduce(player->job, in, out, count, PAPERS_F64, op));
}

/* Each node fills in the notes that it played, and leaves the others 0. */
static bool collect_lateness(player_t *player, played_t *played)
{
    const score_t *score = player->score;
    if (!reduce(player, player->due, player->due, player->beats, PAPERS_MAX))
        return false;
    for (size_t i = 0, beat = 0; i < score->count; i++) {
        beat += i > 0 && score->notes[i].start != score->notes[i - 1].start;
        if (player->owners[i] == player->rank)
            played[i] = (played_t){player->rank, player->began[beat] - player->due[beat]};
    }
    return reduce(player, played, played, 2 * score->count, PAPERS_SUM);
}

/* A beat's skew is the time from the first node to the last. */
static void measure_skew(player_t *player, record_t *record)
{
    size_t beats = player->beats;
    double *earliest = player->began, *skews = player->due;
    if (!reduce(player, earliest, skews, beats, PAPERS_MAX) ||
        !reduce(player, earliest, earliest, beats, PAPERS_MIN))
        return;
    for (size_t i = 0; i < beats; i++)
        skews[i] -= earliest[i];
    sort_times(skews, beats);
    record->median_skew = (skews[(beats - 1) / 2] + skews[beats / 2]) / 2;
    record->worst_skew = skews[beats - 1];
}

static void start_showing(player_t *player)
{
    const manner_t *manner = player->manner;
    if (roll_is_possible())
        player->roll = roll_start(player->score, player->owners, player->size, manner->sync,
                                  player->host_origin + manner->notice);
    if (!player->roll)
        display_heading(player->size);
}

static void give_performance(player_t *player, record_t *record)
{
    const manner_t *manner = player->manner;
    if (!deal(player) || !agree_on_start(player))
        return;
    if (manner->show)
        start_showing(player);
    if (play(player) && collect_lateness(player, record->played))
        measure_skew(player, record);
    if (manner->card && !player->error)
        host_sleep(manner->notice + manner->tail + COUNT_IN);
    roll_end(player->roll, !player->error);
}

int perform(papers_t *job, const score_t *score, const messages_t *sequence, const manner_t *manner,
            record_t *record)
{
    player_t player = {
        .job = job,
        .score = score,
        .sequence = sequence,
        .manner = manner,
        .rank = papers_rank(job),
        .size = papers_size(job),
        .on_host = papers_is_emulated(job),
        .owners = calloc(score->count, sizeof *player.owners),
        .held = calloc((size_t)papers_size(job), sizeof *player.held),
        .due = calloc(score->count, sizeof *player.due),
        .began = calloc(score->count, sizeof *player.began),
    };
    record->played = calloc(score->count, sizeof *record->played);
    if (player.owners && player.held && player.due && player.began && record->played)
        give_performance(&player, record);
    else
        player.error = PAPERS_ENOMEM;
    free(player.owners);
    free(player.held);
    free(player.due);
    free(player.began);
    return player.error;
}
