#include "pace.h"

#include "clock.h"

#include <sched.h>

#define SPIN_TIME (250 * MICROSECOND)
#define BRIEF_SPIN_TIME (5 * MICROSECOND)
#define WAKING_TIME (100 * MICROSECOND) /* spin for less, and two nodes keep waking each other */
#define YIELD_TIME (2 * MILLISECOND)
#define TURN_TIME (20 * MICROSECOND) /* a generous turn on the core for another waiting node */

#define SHARED_YIELD (100 * MICROSECOND)
#define SHARED_TIME (10 * MILLISECOND)
#define SLOW_YIELD (700 * MICROSECOND) /* about the shortest time slice that Linux gives */
#define SLOW_YIELDS_APART (5 * MILLISECOND)
#define HOGGED_TIME (200 * MILLISECOND)

/* Reading the clock adds to every turn on a crowded core, so after a quick yield these go untimed.
 */
enum { UNTIMED_YIELDS = 7 };

#define get(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define set(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static int64_t spin_time(struct pace *pace, bool rationed)
{
    int64_t now = clock_now();
    if (!rationed && now < get(pace->hogged_until))
        return WAKING_TIME;
    return rationed || now < get(pace->shared_until) ? BRIEF_SPIN_TIME : SPIN_TIME;
}

static bool yield_unless_hogged(struct pace *pace, int64_t round_time)
{
    int untimed = get(pace->untimed_yields);
    if (untimed > 0) {
        set(pace->untimed_yields, untimed - 1);
        sched_yield();
        return true;
    }
    int64_t before = clock_now();
    if (before < get(pace->hogged_until) && !pace->never_sleep)
        return false;
    sched_yield();
    int64_t after = clock_now();
    if (after - before > SHARED_YIELD)
        set(pace->shared_until, after + SHARED_TIME);
    if (after - before > SLOW_YIELD + round_time) {
        if (before - get(pace->last_slow_yield) < SLOW_YIELDS_APART)
            set(pace->hogged_until, after + HOGGED_TIME);
        set(pace->last_slow_yield, after);
    } else if (!pace_has_own_core(pace)) {
        set(pace->untimed_yields, UNTIMED_YIELDS);
    }
    return true;
}

bool pace_pause(struct pace *pace, int64_t waited)
{
    bool rationed = get(pace->rationed) && !pace->never_sleep;
    if (pace_has_own_core(pace) &&
        (waited < BRIEF_SPIN_TIME || waited < spin_time(pace, rationed))) {
        cpu_relax();
        return true;
    }
    int64_t round_time = get(pace->nodes_per_core) * TURN_TIME;
    if (rationed || (waited > YIELD_TIME + round_time && !pace->never_sleep))
        return false;
    return yield_unless_hogged(pace, round_time);
}
