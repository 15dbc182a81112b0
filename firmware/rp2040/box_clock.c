#include "box_clock.h"

#include "hardware/structs/systick.h"
#include "hardware/sync.h"
#include "hardware/timer.h"

#include "uplink.h"

/* Emulated: a lag is the middle of its range, and an error covers that and a cable. */
enum { OFFER_LAG_NS = 215, OFFER_ERROR_NS = 40, STAMP_LAG_NS = 10, STAMP_ERROR_NS = 60 };
enum { CYCLE_NS = 5, LAP_US = 256, LAP_CYCLES = LAP_US * 1000 / CYCLE_NS };
enum { LEAD_US = 3, PATIENCE_POLLS = 2000, ERROR_MAX_NS = 100000, GROWTH_ALLOWED_NS = 50 };

/* A reading is of no use for long, as the root may have been reset with no word to a grandchild. */
enum { REFRESH_US = 10000, EXPIRY_US = 20000, BASELINE_US = 1000000 };

/* A rate is in parts of a nanosecond in each microsecond. Warming moves it by 1 ppm a second. */
enum { RATE_ONE = 4096, RATE_MAX = RATE_ONE / 4, RATE_WANDER = RATE_ONE / 500 };

static struct fix {
    int64_t at_us, offset_ns; /* the root's clock less this box's */
    int32_t error_ns;
} latest, baseline;

static int32_t rate, rate_error;
static bool follows;

/* SysTick runs in step with the timer's low byte, and tells the cycles within a microsecond. */
void box_clock_follow(void)
{
    latest.at_us = baseline.at_us = INT64_MIN / 2;
    if (follows)
        return;
    follows = true;
    systick_hw->rvr = LAP_CYCLES - 1;
    systick_hw->cvr = 0;
    for (uint32_t lap = timer_hw->timerawl / LAP_US + 2; timer_hw->timerawl != lap * LAP_US;)
        continue;
    systick_hw->csr = M0PLUS_SYST_CSR_CLKSOURCE_BITS | M0PLUS_SYST_CSR_ENABLE_BITS;
}

static void take_fix(const struct notice_time *time, uint32_t countdown)
{
    uint32_t into_lap_ns = (LAP_CYCLES - 1 - countdown) * CYCLE_NS;
    int64_t now = (int64_t)time_us_64();
    int64_t lap = (now - into_lap_ns / 1024 + 8) & -LAP_US; /* the edge was under 200 us ago */

    latest = (struct fix){lap + into_lap_ns / 1000,
                          (int64_t)time->ns - (lap * 1000 + into_lap_ns - STAMP_LAG_NS),
                          (int32_t)time->error_ns + STAMP_ERROR_NS};

    int64_t span = latest.at_us - baseline.at_us, moved = latest.offset_ns - baseline.offset_ns;
    int32_t errors = latest.error_ns + baseline.error_ns;
    if (span > BASELINE_US ||
        (moved < 0 ? -moved : moved) > span / (RATE_ONE / RATE_MAX) + errors) {
        baseline = latest;
        rate = 0, rate_error = RATE_MAX;
    } else if (errors * (RATE_ONE / RATE_MAX) < span) {
        rate = (int32_t)moved * RATE_ONE / (int32_t)span;
        rate_error = errors * RATE_ONE / (int32_t)span + RATE_WANDER;
    }
}

/* Gives SysTick's count as ATTN rises; LAP_CYCLES if it has risen already, and -1 if it does not.
 */
static __attribute__((noinline)) int32_t await_attention(uint32_t resting)
{
    unsigned polls = PATIENCE_POLLS;
    uint32_t pins;

    while ((pins = gpio_get_all() & UPLINK_PINS) == resting && --polls)
        continue;

    int32_t countdown = (int32_t)systick_hw->cvr;
    return pins != (resting | UPLINK_ATTN) ? -1 : polls == PATIENCE_POLLS ? LAP_CYCLES : countdown;
}

void box_clock_refresh(void)
{
    int64_t age = (int64_t)time_us_64() - latest.at_us;
    struct frame answer;
    const struct notice_time *time = (const struct notice_time *)answer.message;

    if (!follows || (age < REFRESH_US && (int32_t)age * rate_error < GROWTH_ALLOWED_NS * RATE_ONE))
        return;

    uint32_t interrupts = save_and_disable_interrupts();
    int32_t countdown = uplink_ask_time() ? await_attention(uplink_resting_pins()) : -1;
    /* What the parent had on offer comes first, and it will send that again. */
    for (int others = LINK_WINDOW; countdown >= 0 && !uplink_read_time(&answer); others--)
        countdown = others ? await_attention(uplink_resting_pins()) : -1;
    if (countdown >= 0 && countdown < LAP_CYCLES && time->error_ns < ERROR_MAX_NS)
        take_fix(time, (uint32_t)countdown);
    restore_interrupts(interrupts);
}

void box_clock_stamp(struct frame *notice, uint64_t us, uint32_t error_ns)
{
    struct notice_time *time = (struct notice_time *)notice->message;
    int64_t age = follows ? (int64_t)us - latest.at_us : 0;

    if (age > EXPIRY_US) {
        time->error_ns = TIME_UNKNOWN;
        return;
    }
    time->ns =
        us * 1000 + (uint64_t)(latest.offset_ns + (int32_t)age * rate / RATE_ONE + OFFER_LAG_NS);
    time->error_ns = error_ns + (uint32_t)(latest.error_ns + (int32_t)age * rate_error / RATE_ONE);
}

void box_clock_answer(struct downlink *d)
{
    if (!downlink_is_read(d))
        return;
    box_clock_refresh();

    uint32_t interrupts = save_and_disable_interrupts();
    bool in_time = false; /* or the main loop comes back */
    uint64_t at = time_us_64() + LEAD_US;
    box_clock_stamp(&d->link.notice, at, OFFER_ERROR_NS);
    while ((int32_t)(timer_hw->timerawl - (uint32_t)at) < 0)
        in_time = true;
    if (in_time)
        downlink_offer(d, &d->link.notice, LINK_NOTICE_SEED);
    d->link.has_notice = !in_time;
    restore_interrupts(interrupts);
}
