/*
 * Pairing the members' openings of a group, as the root of a tree of boxes does. The last to come
 * gives the group its number. One that gives up first, or has no slot, refuses it to all.
 */
#include "shm.h"

/* The lock is held for well under a microsecond, unless its holder is descheduled or stopped. */
#define TESTING_PATIENCE MILLISECOND

enum { LOCK_SPINS = 200 };

static bool try_lock(struct shm_box *box)
{
    _Atomic int32_t *lock = &box->segment->forming_lock;
    int32_t holder = atomic_load(lock);
    return (holder == 0 || state_is_gone(node_state(box->segment, holder - 1))) &&
           atomic_compare_exchange_strong(lock, &holder, box->rank + 1);
}

static bool lock_forming(struct shm_box *box, int64_t patience)
{
    for (int spins = 0; spins < LOCK_SPINS; spins++, cpu_relax())
        if (try_lock(box))
            return true;
    for (int64_t began = clock_now(); clock_now() - began < patience; sched_yield()) {
        presence_check_liveness(box);
        if (try_lock(box))
            return true;
    }
    return false;
}

/* The slot in which a member waits for this group, or -1. */
static int find_forming(const struct shm_group *group, int member)
{
    struct node_record *node = &group->segment->nodes[group->members[member].rank];
    for (uint64_t rest = atomic_load(&node->forming); rest; rest &= rest - 1)
        if (atomic_load(&node->slots[__builtin_ctzll(rest)].key) == group->base.key)
            return __builtin_ctzll(rest);
    return -1;
}

bool forming_has_entered(const struct shm_group *group, int member)
{
    return group->members[member].slot >= 0 || member == group->base.rank ||
           find_forming(group, member) >= 0;
}

/* Ends a member's wait, and gives its slot for the outcome; NULL if it was not waiting. */
static struct slot *take_forming(const struct shm_group *group, int member)
{
    struct node_record *node = &group->segment->nodes[group->members[member].rank];
    int slot = find_forming(group, member);
    if (slot < 0)
        return NULL;
    atomic_fetch_and(&node->forming, ~(UINT64_C(1) << slot));
    return &node->slots[slot];
}

static uint32_t refusal_of(unsigned status, int failed_member)
{
    return status << 16 | (uint32_t)failed_member;
}

static void refuse(struct shm_group *group, uint8_t status)
{
    int me = group->base.rank;
    struct tombstone tombstone = {
        .key = group->base.key, .failed_member = (uint16_t)me, .status = status};
    bool hopeless = false;
    group->refusal = refusal_of(status, me);
    for (int i = 0; i < group->base.size; i++) {
        struct slot *slot = take_forming(group, i);
        if (slot)
            atomic_store(&slot->refusal, group->refusal);
        if (slot || i == me)
            mask_add(tombstone.openers, i);
        else
            tombstone.missing++;
        hopeless |= node_state(group->segment, group->members[i].rank) == NODE_DEAD;
    }
    /* After a death every opening fails, however it is paired. */
    if (!hopeless)
        tombstones_add(&group->segment->tombstones, tombstone);
}

static void enter(struct shm_group *group)
{
    struct segment *segment = group->segment;
    const struct member *me = &group->members[group->base.rank];
    uint16_t failed_member;
    unsigned status = tombstones_take(&segment->tombstones, group->base.key,
                                      (unsigned)group->base.rank, &failed_member);

    group->entered = true;
    if (status != MEMBER_ALIVE) {
        group->refusal = refusal_of(status, failed_member % group->base.size);
        return;
    }
    if (me->slot < 0) {
        refuse(group, MEMBER_NO_ROOM);
        return;
    }
    atomic_fetch_or(&segment->nodes[me->rank].forming, UINT64_C(1) << me->slot);
    for (int i = 0; i < group->base.size; i++)
        if (find_forming(group, i) < 0)
            return;
    uint64_t number = JOB_GROUP + ++segment->subgroups_formed;
    for (int i = 0; i < group->base.size; i++)
        atomic_store(&take_forming(group, i)->group, number);
}

/* False while the last to come is still numbering the slots, or for good if it died doing so. */
static bool place_members(struct shm_group *group, uint64_t number)
{
    bool all = true;
    for (int i = 0; i < group->base.size; i++) {
        struct node_record *node = &group->segment->nodes[group->members[i].rank];
        for (int slot = 1; group->members[i].slot < 0 && slot < SHM_SLOTS; slot++)
            if (atomic_load(&node->slots[slot].group) == number)
                slots_place_member(group, i, slot);
        all &= group->members[i].slot >= 0;
    }
    return all;
}

static bool is_decided(const struct shm_group *group)
{
    return group->number || group->refusal;
}

static void read_outcome(struct shm_group *group)
{
    struct slot *own = slot_of(group, group->base.rank);
    uint64_t number = atomic_load(&own->group);
    group->refusal = atomic_load(&own->refusal);
    if (number && (place_members(group, number) || group->base.left))
        group->number = number;
}

static void give_up(struct shm_group *group)
{
    read_outcome(group);
    if (group->number)
        atomic_store(&slot_of(group, group->base.rank)->left, group->number);
    else if (!group->refusal)
        refuse(group, MEMBER_LEFT);
}

void forming_publish(struct shm_box *box, int64_t patience)
{
    uint32_t channels = 0;
    if (!lock_forming(box, patience))
        return;
    FOR_EACH_GROUP (shm_group, group, &box->base) {
        if (is_decided(group))
            continue;
        if (!group->entered)
            enter(group);
        if (group->base.left && !is_decided(group))
            give_up(group);
        if (is_decided(group) || atomic_load(&slot_of(group, group->base.rank)->group))
            channels |= group->channel;
    }
    atomic_store(&box->segment->forming_lock, 0);
    if (atomic_load(&box->segment->sleepers) & channels)
        futex_wake(box->segment, channels);
}

static int fault_no_slot(int rank)
{
    fault_record(PAPERS_ELIMIT,
                 "too many groups: those that rank %d has closed are still open on other nodes",
                 rank);
    fault_blame(rank);
    return PAPERS_ELIMIT;
}

int forming_test(struct shm_group *group)
{
    /* Read first: a member that went after the group had formed fails nothing here. */
    struct absentees absentees = {0};
    for (int i = 0; i < group->base.size; i++)
        absentees_add(&absentees, group->members[i].rank,
                      state_code(node_state(group->segment, group->members[i].rank)));

    pthread_mutex_lock(&group->box->lock);
    if (!group->entered)
        forming_publish(group->box, TESTING_PATIENCE);
    if (!is_decided(group) && group->entered)
        read_outcome(group);
    bool formed = group->number;
    uint32_t refusal = group->refusal;
    pthread_mutex_unlock(&group->box->lock);

    int failed_rank = group->members[refusal & UINT16_MAX].rank;
    if (refusal >> 16 == MEMBER_NO_ROOM)
        return fault_no_slot(failed_rank);
    if (refusal)
        absentees_add(&absentees, failed_rank, PAPERS_ELEFT);
    return formed ? 0 : absentees_verdict(&absentees);
}
