#include "activity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The window moves on a slice at a time. One more is being filled. */
enum { SLICES = 10 };

#define LEAST_BLAME 0.05

/*
 * A sample that takes a node's core stops that node for some 50 us, and the others soon wait for
 * it. At more calls a second than this, the samples would show little else.
 */
#define FASTEST_SHARING 2000.0

struct tally {
    double present, waiting, awaited; /* seconds */
    double calls;
};

struct history {
    struct history *next;
    char name[INSPECT_NAME_MAX];
    uint32_t instance;
    int row_count, slice;
    int64_t sampled_at, slice_began;
    uint32_t calls[PANEL_ROWS];
    struct tally slices[][SLICES + 1]; /* of each row */
};

static struct history *histories;
static int64_t slice_time;

void activity_set_window(int64_t window)
{
    slice_time = window / SLICES;
}

static struct history *find(const struct panel *panel)
{
    struct history *history = histories;
    while (history &&
           (history->row_count != panel->row_count || history->instance != panel->instance ||
            strcmp(history->name, panel->name) != 0))
        history = history->next;
    return history;
}

static struct history *begin(const struct panel *panel, int64_t now)
{
    struct history *history =
        calloc(1, sizeof *history + (size_t)panel->row_count * sizeof *history->slices);
    if (!history)
        return NULL;
    history->next = histories;
    memcpy(history->name, panel->name, sizeof history->name);
    history->instance = panel->instance;
    history->row_count = panel->row_count;
    history->sampled_at = history->slice_began = now;
    return histories = history;
}

void activity_sample(const struct panel *panel, int64_t now)
{
    struct history *history = find(panel);
    if (!history && !(history = begin(panel, now)))
        return;
    bool turns = history->sampled_at - history->slice_began >= slice_time;
    if (turns) {
        history->slice = (history->slice + 1) % (SLICES + 1);
        history->slice_began = history->sampled_at;
    }
    double seconds = (double)(now - history->sampled_at) / (double)SECOND;
    history->sampled_at = now;
    for (int i = 0; i < panel->row_count; i++) {
        const struct row *row = &panel->rows[i];
        struct tally *tally = &history->slices[i][history->slice];
        int32_t gained = (int32_t)(row->calls - history->calls[i]);
        history->calls[i] = row->calls;
        if (turns)
            *tally = (struct tally){0};
        if (seconds == 0 || (row->led == LED_DARK && !row->is_awaited))
            continue;
        tally->present += seconds;
        tally->waiting += row->led == LED_RED ? seconds : 0;
        tally->awaited += row->is_awaited ? seconds : 0;
        tally->calls += gained > 0 ? gained : 0; /* a count falls when its group or job ends */
    }
}

void activity_forget(int64_t since)
{
    for (struct history **link = &histories, *history; (history = *link);) {
        if (history->sampled_at >= since) {
            link = &history->next;
        } else {
            *link = history->next;
            free(history);
        }
    }
}

static struct tally total_of(const struct history *history, int row)
{
    struct tally total = {0};
    for (int i = 0; history && i <= SLICES; i++) {
        const struct tally *slice = &history->slices[row][i];
        total.present += slice->present;
        total.waiting += slice->waiting;
        total.awaited += slice->awaited;
        total.calls += slice->calls;
    }
    return total;
}

/* The slowest is the one for whom others have waited longest. */
static void name_slowest(const struct panel *panel, struct activity *activity, char *text,
                         size_t size)
{
    double most = LEAST_BLAME;
    int equals = 0;
    for (int i = 0; i < panel->row_count; i++) {
        double awaited = activity->rows[i].awaited;
        equals += awaited == most;
        if (awaited > most) {
            most = awaited;
            activity->slowest = i;
            equals = 0;
        }
    }
    const char *name = activity->slowest < 0 ? "none" : panel->rows[activity->slowest].name;
    snprintf(text, size, equals && activity->slowest >= 0 ? "%s and %d more" : "%s", name, equals);
}

void activity_of(const struct panel *panel, struct activity *activity)
{
    const struct history *history = find(panel);
    double present = 0, waiting = 0, fastest = NAN;
    for (int i = 0; i < panel->row_count; i++) {
        struct tally total = total_of(history, i);
        double seconds = total.present > 0 ? total.present : NAN;
        activity->rows[i].waiting = total.waiting / seconds;
        activity->rows[i].awaited = total.awaited / seconds;
        activity->rows[i].calls_a_second = total.calls / seconds;
        fastest = fmax(fastest, total.calls / seconds);
        present += panel->rows[i].is_uplink ? 0 : total.present;
        waiting += panel->rows[i].is_uplink ? 0 : total.waiting;
    }

    char rate[FIGURE_TEXT], share[FIGURE_TEXT], slowest[64];
    activity->slowest = -1;
    *activity->summary = '\0';
    if (panel->takes_every_core && fastest > FASTEST_SHARING) {
        for (int i = 0; i < panel->row_count; i++)
            activity->rows[i].waiting = activity->rows[i].awaited = NAN;
        snprintf(activity->summary, sizeof activity->summary,
                 "%s calls/s; waits this short are timed only from a spare core",
                 rate_text(fastest, rate));
    } else if (present > 0) {
        name_slowest(panel, activity, slowest, sizeof slowest);
        snprintf(activity->summary, sizeof activity->summary,
                 "%s calls/s; %s of the time waiting; slowest: %s", rate_text(fastest, rate),
                 share_text(waiting / present, share), slowest);
    }
}

const char *share_text(double share, char text[FIGURE_TEXT])
{
    snprintf(text, FIGURE_TEXT, "%.0f%%", 100 * share);
    return isnan(share) ? "-" : text;
}

const char *rate_text(double rate, char text[FIGURE_TEXT])
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    size_t power = 0;
    for (; rate >= 999.5 && power + 1 < sizeof prefixes / sizeof *prefixes; power++)
        rate /= 1000;
    snprintf(text, FIGURE_TEXT, "%.*f%s", rate > 0 && rate < 9.95, rate, prefixes[power]);
    return isnan(rate) ? "-" : text;
}
