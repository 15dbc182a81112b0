/*
 * Long waits. All nodes sleep on one futex, each for its own channels.
 *
 * A node that publishes does not fence before it looks for sleepers, since that would slow every
 * barrier. The sleeper makes up for it: it names its channels, lets stores in flight land, and
 * tests once more. Sleeps are short enough that even a missed ring could only cost time.
 */
#include "shm.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STORE_LANDING_TIME (1 * MICROSECOND)
#define LONGEST_SLEEP (100 * MILLISECOND)

/* What idle->scratch holds. */
struct sleeper {
    int64_t stalled_at; /* the wait's age when the group last took a step */
    uint32_t step;
    uint32_t armed_value; /* the futex's value plus 1, once the channels are named; else 0 */
};
_Static_assert(sizeof(struct sleeper) <= sizeof((struct idle){0}.scratch), "it must fit");

void futex_wake(struct segment *segment, uint32_t channels)
{
    atomic_fetch_and(&segment->sleepers, ~channels);
    /* Always even, so that armed_value is never 0. */
    atomic_fetch_add(&segment->futex, 2);
    syscall(SYS_futex, &segment->futex, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, channels);
}

static void futex_wait(struct segment *segment, uint32_t futex, uint32_t channels, int64_t limit)
{
    /* SYS_futex takes longs even where time_t is wider. */
    struct timespec until = clock_timespec(clock_now() + clock_min(limit, LONGEST_SLEEP));
    long deadline[2] = {(long)until.tv_sec, until.tv_nsec};
    syscall(SYS_futex, &segment->futex, FUTEX_WAIT_BITSET, futex, deadline, NULL, channels);
}

static uint32_t channels_for(const struct shm_group *group, const struct idle *idle)
{
    uint32_t channels = idle->wants_signals ? CHANNEL_SIGNALS : 0;
    if (idle->operation)
        channels |=
            operation_is_collective(idle->operation) ? group->channel : CHANNEL_ACKNOWLEDGEMENTS;
    return channels ? channels : CHANNEL_SIGNALS; /* the futex needs at least one */
}

static void doze(struct shm_group *group, const struct idle *idle, struct sleeper *sleeper)
{
    struct segment *segment = group->box->segment;
    uint32_t channels = channels_for(group, idle);
    if (sleeper->armed_value) {
        futex_wait(segment, sleeper->armed_value - 1, channels, idle->limit);
        sleeper->armed_value = 0;
        return;
    }
    sleeper->armed_value = atomic_load(&segment->futex) + 1;
    atomic_fetch_or(&segment->sleepers, channels);
    for (int64_t began = clock_now(); clock_now() - began < STORE_LANDING_TIME;)
        cpu_relax();
}

void shm_idle(struct box_group *base, struct idle *idle)
{
    struct shm_group *group = (struct shm_group *)base;
    struct sleeper sleeper;
    __builtin_memcpy(&sleeper, idle->scratch, sizeof sleeper);

    /* A long vector that is still moving is not a long wait. */
    uint32_t step = atomic_load_explicit(&group->step, memory_order_relaxed);
    if (step != sleeper.step || idle->waited < sleeper.stalled_at)
        sleeper = (struct sleeper){.stalled_at = idle->waited, .step = step};

    presence_check_liveness(group->box);
    bool may_pause = !idle->is_sleep || group->box->pace.never_sleep;
    if ((may_pause && pace_pause(&group->box->pace, idle->waited - sleeper.stalled_at)) ||
        idle->limit == 0)
        sleeper.armed_value = 0;
    else
        doze(group, idle, &sleeper);
    __builtin_memcpy(idle->scratch, &sleeper, sizeof sleeper);
}
