#include "floor.h"

#include "driver/os/clock.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

static struct line {
    alignas(128) atomic_uint round;
} * lines;
static int rank, size;
static bool yields;

void floor_start(const struct track *track, bool crowded)
{
    rank = track->rank;
    size = track->size;
    yields = crowded;
    lines = track_share(track, (size_t)size * sizeof *lines);
}

void floor_barrier(void)
{
    static unsigned round;
    atomic_store_explicit(&lines[rank].round, ++round, memory_order_release);
    for (int i = 0; i < size; i++) {
        while (i != rank &&
               atomic_load_explicit(&lines[i].round, memory_order_acquire) == round - 1) {
            if (yields)
                sched_yield();
            else
                cpu_relax();
        }
    }
}
