#include "clock_estimate.h"

#include "driver/os/clock.h"

/* Two crystals differ by less than this, and warming moves them by less than 1 ppm a second. */
#define RATE_MAX 250e-6
#define WANDER (1e-6 / (double)SECOND)

/* A child box may step back by less than this, to follow its parent. */
#define STEP_MAX (1 * MILLISECOND)

/* A burst is due once the error may have grown by this, or by an eighth of what it was. */
#define GROWTH_ALLOWED 100.0
#define PERIOD_MIN (1 * MILLISECOND)
#define PERIOD_MAX (500 * MILLISECOND)

/* Many readings narrow a coarse phase. Where they are slow, a few must do; a fine one is enough. */
enum { BURST_MIN = 4, BURST_MAX = 16 };
#define BURST_TIME (1 * MILLISECOND)
#define FINE_WIDTH 400

static double width(struct bounds bounds)
{
    return bounds.high - bounds.low;
}

static double middle(struct bounds bounds)
{
    return (bounds.low + bounds.high) / 2;
}

static struct bounds widened(struct bounds bounds, double margin)
{
    return (struct bounds){bounds.low - margin, bounds.high + margin};
}

static struct bounds intersection(struct bounds a, struct bounds b)
{
    return (struct bounds){a.low > b.low ? a.low : b.low, a.high < b.high ? a.high : b.high};
}

static int64_t nearest(double x)
{
    return (int64_t)(x < 0 ? x - 0.5 : x + 0.5);
}

/* A fix's offset at another time, given the rate at either end. */
static struct bounds carried(const struct clock_fix *fix, struct bounds rate, int64_t to)
{
    double span = (double)(to - fix->at);
    struct bounds moved = {fix->offset.low + span * (span < 0 ? rate.high : rate.low),
                           fix->offset.high + span * (span < 0 ? rate.low : rate.high)};
    return widened(moved, WANDER * span * span / 2);
}

static void forget_rate(struct clock_estimate *estimate)
{
    estimate->rate = (struct bounds){-RATE_MAX, RATE_MAX};
    estimate->fix_count = 0;
}

/* The offset at the reading's end. */
static struct bounds offset_of(const struct clock_reading *reading, int64_t origin)
{
    double least = (double)(reading->box_ns - reading->latest - origin);
    double span = (double)(reading->latest - reading->earliest);
    return widened((struct bounds){least, least + span * (1 + RATE_MAX)}, (double)reading->error);
}

/* A reading that contradicts the past wins: the host was suspended, or a crystal has jumped. */
static void narrow_offset(struct clock_estimate *estimate, const struct clock_reading *reading)
{
    struct bounds offset =
        intersection(offset_of(reading, estimate->origin),
                     carried(&estimate->latest, estimate->rate, reading->latest));
    if (estimate->known && width(offset) >= 0) {
        double span = (double)(reading->latest - estimate->latest.at);
        estimate->rate = widened(estimate->rate, WANDER * span);
    } else {
        estimate->origin = reading->box_ns - reading->latest;
        offset = offset_of(reading, estimate->origin);
        forget_rate(estimate);
    }
    estimate->latest = (struct clock_fix){reading->latest, offset};
    estimate->known = true;
}

/* Each earlier fix bounds the mean rate since then, which is near the rate now. */
static void narrow_rate(struct clock_estimate *estimate)
{
    const struct clock_fix *now = &estimate->latest;
    for (uint64_t i = 0; i < estimate->fix_count && i < CLOCK_FIXES; i++) {
        const struct clock_fix *then = &estimate->fixes[i];
        double span = (double)(now->at - then->at);
        if (span <= 0)
            continue;
        struct bounds mean = {(now->offset.low - then->offset.high) / span,
                              (now->offset.high - then->offset.low) / span};
        estimate->rate = intersection(estimate->rate, widened(mean, WANDER * span / 2));
    }
    if (width(estimate->rate) < 0)
        forget_rate(estimate);
    estimate->fixes[estimate->fix_count++ % CLOCK_FIXES] = *now;
}

static void plan_next_burst(struct clock_estimate *estimate)
{
    double allowed = width(estimate->latest.offset) / 16;
    if (allowed < GROWTH_ALLOWED)
        allowed = GROWTH_ALLOWED;
    double growth = width(estimate->rate) / 2 + WANDER * (double)PERIOD_MAX / 2;
    int64_t period = clock_min(PERIOD_MIN + nearest(allowed / growth), PERIOD_MAX);
    estimate->due_at = estimate->latest.at + period;

    /* Replies that lay unread while the node computed say little, so they put nothing off. */
    estimate->best_width *= 2;
    if (estimate->fix_count > 1 && estimate->burst_width > estimate->best_width)
        return;
    estimate->best_width = estimate->burst_width;
    estimate->stale_at = estimate->due_at + period;
}

bool clock_estimate_add(struct clock_estimate *estimate, const struct clock_reading *reading)
{
    int64_t least_before =
        estimate->latest.at + estimate->origin + nearest(estimate->latest.offset.low);
    if (estimate->known && reading->box_ns + reading->error < least_before - STEP_MAX)
        estimate->restarted = true;
    narrow_offset(estimate, reading);

    double reading_width = width(offset_of(reading, estimate->origin));
    bool first = estimate->burst_readings++ == 0;
    if (first)
        estimate->burst_began = reading->earliest;
    if (first || reading_width < estimate->burst_width)
        estimate->burst_width = reading_width;
    bool slow = reading->latest - estimate->burst_began > BURST_TIME;
    bool fine = reading->latest - reading->earliest < FINE_WIDTH;
    if (!fine && estimate->burst_readings < (slow ? BURST_MIN : BURST_MAX))
        return false;

    estimate->burst_readings = 0;
    narrow_rate(estimate);
    plan_next_burst(estimate);
    return true;
}

papers_clock_status_t clock_estimate_at(const struct clock_estimate *estimate, int64_t local)
{
    struct bounds bounds = carried(&estimate->latest, estimate->rate, local);
    int64_t offset = estimate->origin + nearest(middle(bounds));
    return (papers_clock_status_t){.time = local + offset,
                                   .error = nearest(width(bounds) / 2) + 1,
                                   .offset = offset,
                                   .drift = middle(estimate->rate),
                                   .drift_error = width(estimate->rate) / 2};
}
