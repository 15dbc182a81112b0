/* One step of an exchange: a member fills in its own notice, and reads everybody else's. */
#ifndef DRIVER_SHM_NOTICE_H
#define DRIVER_SHM_NOTICE_H

#include "driver/os/inline.h"
#include "shm.h"

/* How long a call polls before it hands over to the library's wait loop: a few microseconds. */
enum { LINGER_SPINS = 256, LINGER_YIELDS = 8 };

/* A heading holds the step in its low half and the call above, so one comparison checks both. */
#define HEADING_HAS_COUNT (UINT64_C(1) << 63)

INLINE uint64_t heading_for(uint32_t step, const struct aggregate *call)
{
    return step | (uint64_t)aggregate_signature(call) << 32 |
           (aggregate_is_scalar(call) ? 0 : HEADING_HAS_COUNT);
}

INLINE uint64_t heading_of(const struct notice *notice)
{
    /* Pairs with the release in publish(): the notice and the bulk buffer are complete. */
    return atomic_load_explicit(&notice->heading, memory_order_acquire);
}

INLINE uint32_t step_of(const struct shm_group *group)
{
    return atomic_load_explicit(&group->step, memory_order_relaxed);
}

INLINE void publish(struct shm_group *group, struct notice *mine, uint64_t heading)
{
    /*
     * Publishes the notice, the part and all that the program wrote before. It also tells the
     * others that this member has finished reading their notices of the last step.
     */
    atomic_store_explicit(&mine->heading, heading, memory_order_release);
    atomic_store_explicit(&group->step, (uint32_t)heading, memory_order_relaxed);
}

#endif
