/*
 * A box runs one job at a time, and a running job takes nobody in. So when a node dies, the others
 * leave and open the job again. It stays forming until the node is back, and meanwhile they keep to
 * their timetable, since the box's clock needs no running job. Each time the job starts, all greet,
 * and a node with no timetable takes the others'.
 */
#include "fire.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From the last node's greeting to the first round. Greetings take longer in a larger job. */
#define LEAD_TIME (100 * MILLISECOND)
#define LEAD_PER_NODE (4 * MILLISECOND)
#define LEAD_MAX (2 * SECOND)

#define CENSUS_PERIOD (500 * MILLISECOND)
#define STAND_IN_PERIOD (5 * SECOND)
#define RETRY_TIME (200 * MILLISECOND)
#define CLOCK_PATIENCE 1.0
#define DRIFT_MAX 250e-6

/* Survivors may be a moment late to open again. A newcomer may collide with its own stand-in. */
enum { ABSENCES_TO_NAME = 3, TRIES = 4 };

void roster_close(struct roster *roster)
{
    papers_close(roster->job);
    free(roster->greetings);
    roster->job = NULL;
    roster->request = NULL;
    roster->greetings = NULL;
    roster->phase = ROSTER_CLOSED;
}

static bool has_begun(const struct roster *roster)
{
    return roster->mine.has_timetable || roster->mine.next_round > 0;
}

static void name_gone(struct roster *roster, int rank)
{
    if (!roster->gone[rank] && has_begun(roster))
        complain("rank %d has died; rank %d carries on", rank, roster->rank);
    roster->gone[rank] = true;
}

int roster_fail(struct roster *roster, int status)
{
    if (!roster->mine.terms.rejoin)
        return complain("%s", papers_strerror(status));
    if (status == PAPERS_EDEAD) {
        int ranks[PAPERS_MAX_NODES];
        for (int i = 0, count = papers_error_ranks(ranks, PAPERS_MAX_NODES); i < count; i++)
            name_gone(roster, ranks[i]);
    } else if (status != PAPERS_ELEFT) {
        roster->failures++;
        if (!has_begun(roster) && roster->failures >= TRIES)
            return complain_once("%s", papers_strerror(status));
        if (has_begun(roster) && roster->failures == 1)
            complain("rank %d will try again: %s", roster->rank, papers_strerror(status));
    }
    roster_close(roster);
    return 0;
}

/* ---- Greeting ---- */

static const char *describe(const struct terms *terms, char *text, size_t size)
{
    char count[32] = "";
    if (terms->period && terms->count != ENDLESS)
        snprintf(count, sizeof count, " --count %" PRId64, terms->count);
    snprintf(text, size, "%s%s%s%s", terms->period ? "--every " : "no --every",
             terms->period ? DURATION(terms->period) : "", count, terms->rejoin ? " --rejoin" : "");
    return text;
}

static int compare_terms(const struct roster *roster)
{
    const struct greeting *all = roster->greetings;
    for (int rank = 0, first = -1; rank < roster->size; rank++) {
        if (all[rank].is_stand_in)
            continue;
        first = first < 0 ? rank : first;
        const struct terms *one = &all[first].terms, *other = &all[rank].terms;
        char texts[2][96];
        if (memcmp(one, other, sizeof *one) != 0)
            return complain_once("the nodes' %s differ: rank %d has %s, but rank %d has %s",
                                 one->period != other->period ? "periods" : "options", first,
                                 describe(one, texts[0], sizeof texts[0]), rank,
                                 describe(other, texts[1], sizeof texts[1]));
    }
    return 0;
}

static void name_returned(struct roster *roster)
{
    for (int rank = 0; rank < roster->size; rank++) {
        const struct greeting *each = &roster->greetings[rank];
        if (each->is_stand_in)
            continue;
        if (roster->mine.has_timetable && (roster->gone[rank] || !each->has_timetable))
            complain("rank %d is back, says rank %d", rank, roster->rank);
        roster->gone[rank] = false;
    }
    memset(roster->absences, 0, sizeof roster->absences);
}

/* Only the whole job makes a new timetable, so there are never two. */
static void settle_timetable(struct roster *roster)
{
    struct greeting *mine = &roster->mine;
    const struct greeting *keeper = NULL;
    struct timetable fresh = {INT64_MIN, 0};
    bool whole = true;
    for (const struct greeting *each = roster->greetings; each < roster->greetings + roster->size;
         each++) {
        whole &= !each->is_stand_in;
        keeper = each->has_timetable ? each : keeper;
        fresh.origin = each->now > fresh.origin ? each->now : fresh.origin;
        fresh.first = each->next_round > fresh.first ? each->next_round : fresh.first;
    }
    if (mine->has_timetable || (!keeper && !whole))
        return;
    fresh.origin += clock_min(LEAD_TIME + roster->size * LEAD_PER_NODE, LEAD_MAX);
    mine->timetable = keeper ? keeper->timetable : fresh;
    mine->has_timetable = true;

    int64_t missed = fresh.origin - mine->timetable.origin;
    mine->next_round = mine->timetable.first;
    if (missed > 0 && mine->terms.period)
        mine->next_round += (missed - 1) / mine->terms.period + 1;
    if (keeper)
        complain("rank %d joins in at round %" PRId64, roster->rank, mine->next_round);
}

static int greet(struct roster *roster)
{
    roster->rank = papers_rank(roster->job);
    roster->size = papers_size(roster->job);
    roster->greetings = calloc((size_t)roster->size, sizeof *roster->greetings);
    if (!roster->greetings)
        return fault_no_memory();
    roster->phase = ROSTER_GREETING;
    roster->sent = roster->mine;
    int status = papers_clock(roster->job, &roster->sent.now);
    return status ? status
                  : papers_gather_post(roster->job, &roster->sent, roster->greetings,
                                       sizeof roster->sent, PAPERS_BYTE, &roster->request);
}

static int read_greetings(struct roster *roster)
{
    int status = objections_report(roster->greetings, sizeof roster->sent, roster->size);
    if (status || (status = compare_terms(roster)) != 0)
        return status;
    roster->phase = ROSTER_RUNNING;
    roster->failures = 0;
    name_returned(roster);
    settle_timetable(roster);
    return 0;
}

/* ---- Forming ---- */

/* A box that was reset counts from 0 again, and the timetable means nothing on it. */
static int check_clock(struct roster *roster)
{
    papers_clock_status_t before = roster->clock, now;
    papers_set_timeout(roster->job, CLOCK_PATIENCE);
    int status = papers_clock_status(roster->job, &now);
    papers_set_timeout(roster->job, PAPERS_FOREVER);
    if (status)
        return status;
    int64_t elapsed = (now.time - now.offset) - (before.time - before.offset);
    int64_t slack = before.error + now.error + llround((double)elapsed * DRIFT_MAX);
    if (elapsed < 0 || llabs(now.offset - before.offset) > slack) {
        complain("the box's clock has jumped, so rank %d waits for the others", roster->rank);
        roster->mine.has_timetable = false;
    }
    roster->clock = now;
    return 0;
}

static int reopen(struct roster *roster)
{
    int status = opening_post(&roster->options, &roster->job, &roster->request, &roster->timeout);
    if (status)
        return status;
    roster->phase = ROSTER_FORMING;
    roster->size = papers_size(roster->job);
    roster->census_at = clock_now() + CENSUS_PERIOD;
    return roster->mine.has_timetable ? check_clock(roster) : 0;
}

/* After a wait for the job has timed out, which names the ranks that are missing. */
static void take_census(struct roster *roster)
{
    int ranks[PAPERS_MAX_NODES];
    int count = papers_error_ranks(ranks, PAPERS_MAX_NODES);
    for (int rank = 0, i = 0; rank < roster->size; rank++) {
        bool absent = i < count && ranks[i] == rank;
        i += absent;
        if (!absent && roster->absences[rank])
            roster->stand_in_at = 0;
        if (!absent)
            roster->absences[rank] = 0;
        else if (roster->absences[rank] < ABSENCES_TO_NAME)
            roster->absences[rank]++;
        if (roster->absences[rank] == ABSENCES_TO_NAME)
            name_gone(roster, rank);
    }
    roster->census_at = clock_now() + CENSUS_PERIOD;
}

/* Moves a job that is not yet running on. It waits for up to `patience` only with no timetable. */
static int advance(struct roster *roster, bool calm, double patience)
{
    int status = 0;
    if (roster->phase == ROSTER_FORMING) {
        bool census = calm && clock_now() >= roster->census_at;
        status = census || patience > 0 ? papers_wait_timeout(&roster->request, patience)
                                        : papers_test(&roster->request);
        if (status == PAPERS_ETIMEDOUT && census)
            take_census(roster);
        if (status == 0) {
            opening_end(roster->job);
            status = greet(roster);
        }
    }
    if (status == 0) {
        status = patience > 0 ? papers_wait_timeout(&roster->request, patience)
                              : papers_test(&roster->request);
        if (status == 0)
            return read_greetings(roster);
    }
    bool goes_on = roster->request && (status == PAPERS_PENDING || status == PAPERS_ETIMEDOUT);
    return goes_on ? 0 : roster_fail(roster, status);
}

/* ---- Running ---- */

/* Nodes that leave have had their last round, or are opening the job again. */
static int watch_running(struct roster *roster, bool calm)
{
    bool broken = false;
    for (int rank = 0; rank < roster->size; rank++) {
        int status = papers_node_status(roster->job, rank);
        broken |= status != 0;
        if (status == PAPERS_EDEAD && roster->mine.terms.rejoin)
            name_gone(roster, rank);
        else if (status && status != PAPERS_ELEFT)
            return roster_fail(roster, status);
    }
    if (broken && calm && roster->mine.terms.rejoin)
        roster_close(roster);
    return 0;
}

int roster_watch(struct roster *roster, bool calm)
{
    return roster->phase == ROSTER_RUNNING ? watch_running(roster, calm) : advance(roster, calm, 0);
}

/* ---- Waiting for a timetable ---- */

struct attendance {
    struct roster *roster;
    int exit_status;
};

static bool has_met(void *context)
{
    struct attendance *attendance = context;
    struct roster *roster = attendance->roster;
    if (roster->phase == ROSTER_RUNNING || !roster->job || attendance->exit_status)
        return true;
    attendance->exit_status = advance(roster, false, 0.001);
    return false;
}

/* While other nodes are still absent, a newcomer could not learn the timetable without these. */
static bool needs_stand_ins(const struct roster *roster)
{
    int absent = 0;
    for (int rank = 0; rank < roster->size; rank++) {
        if (roster->absences[rank] % ABSENCES_TO_NAME != 0)
            return false;
        absent += roster->absences[rank] != 0;
    }
    return roster->phase == ROSTER_FORMING && absent > 0 && absent < roster->size - 1 &&
           clock_now() >= roster->stand_in_at;
}

static int await_step(struct roster *roster)
{
    if (roster->phase == ROSTER_RUNNING)
        roster_close(roster); /* it met only stand-ins, and nodes as new as itself */
    if (!roster->job) {
        if (roster->failures > 0)
            clock_sleep(RETRY_TIME);
        int status = reopen(roster);
        return status ? roster_fail(roster, status) : 0;
    }
    if (!has_begun(roster) && roster->phase == ROSTER_FORMING &&
        clock_now() - roster->began > roster->timeout) {
        int status = papers_wait_timeout(&roster->request, 0);
        if (status == PAPERS_ETIMEDOUT) {
            const char *missing = papers_strerror(status) + strlen("timed out after 0 s");
            return complain("timed out after %s%s", DURATION(roster->timeout), missing);
        }
        if (status)
            return roster_fail(roster, status);
    }
    if (!needs_stand_ins(roster))
        return advance(roster, true, 0.1);
    struct attendance attendance = {roster, 0};
    /* Two newcomers take turns. */
    int64_t stagger = papers_rank(roster->job) % 8 * RETRY_TIME;
    stand_ins_attend(roster, has_met, &attendance);
    roster->stand_in_at = clock_now() + STAND_IN_PERIOD + stagger;
    return attendance.exit_status;
}

static int join_once(struct roster *roster)
{
    if (!(roster->job = meeting_join(roster->options)))
        return EXIT_FAILURE;
    int status = greet(roster);
    if (status == 0)
        status = papers_wait(&roster->request);
    return status ? complain("%s", papers_strerror(status)) : read_greetings(roster);
}

int roster_await(struct roster *roster)
{
    if (!roster->began) {
        roster->began = clock_now();
        if (!roster->mine.terms.rejoin || roster->options.size == 1)
            return join_once(roster);
    }
    int status = 0;
    while (status == 0 && !roster_is_ready(roster))
        status = await_step(roster);
    return status;
}
