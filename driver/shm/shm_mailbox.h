/* One step of an exchange: a member fills in its own mailbox, and reads everybody else's. */
#ifndef DRIVER_SHM_SHM_MAILBOX_H
#define DRIVER_SHM_SHM_MAILBOX_H

#include "driver/os/inline.h"
#include "shm.h"

/* How long a call polls before it hands over to the library's wait loop: a few microseconds. */
enum { POLL_SPINS = 256, POLL_YIELDS = 8 };

/* A header holds the step in its low half and the call above, so one comparison checks both. */
#define HEADER_HAS_COUNT (UINT64_C(1) << 63)

INLINE uint64_t header_for(uint32_t step, const struct aggregate *call)
{
    return step | (uint64_t)aggregate_signature(call) << 32 |
           (aggregate_is_scalar(call) ? 0 : HEADER_HAS_COUNT);
}

INLINE uint64_t header_of(const struct mailbox *mailbox)
{
    /* Pairs with the release in publish(): the mailbox and the bulk buffer are complete. */
    return atomic_load_explicit(&mailbox->header, memory_order_acquire);
}

INLINE uint32_t step_of(const struct shm_group *group)
{
    return atomic_load_explicit(&group->step, memory_order_relaxed);
}

INLINE void publish(struct shm_group *group, struct mailbox *mine, uint64_t header)
{
    /*
     * Publishes the mailbox, the part and all that the program wrote before. It also tells the
     * others that this member has finished reading their mailboxes of the last step.
     */
    atomic_store_explicit(&mine->header, header, memory_order_release);
    atomic_store_explicit(&group->step, (uint32_t)header, memory_order_relaxed);
}

#endif
