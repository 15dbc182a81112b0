/* How a waiting node spends its time before it sleeps: spinning, or yielding its core. */
#ifndef DRIVER_OS_PACE_H
#define DRIVER_OS_PACE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The fields are hints, so threads may race on them. */
struct pace {
    atomic_int nodes_per_core; /* rounded up */
    atomic_bool rationed;      /* a CPU quota cannot pay for every node to spin */
    bool never_sleep;
    _Atomic int64_t shared_until; /* a yield showed that something else wants this core */
    _Atomic int64_t hogged_until; /* yields cost whole time slices, so sleeping is quicker */
    _Atomic int64_t last_slow_yield;
    atomic_int untimed_yields; /* still to go before the next is timed */
};

/* True if no other node needs this one's core, so that it should spin before anything else. */
static inline bool pace_has_own_core(struct pace *pace)
{
    return atomic_load_explicit(&pace->nodes_per_core, memory_order_relaxed) <= 1;
}

/* Spins or yields once, for a wait of this age in nanoseconds. False if it is time to sleep. */
bool pace_pause(struct pace *pace, int64_t waited);

#endif
