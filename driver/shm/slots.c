/*
 * Groups. A member takes any free slot of its own, where the others read what it says. The slot is
 * used again once every member has left the group, or as soon as the group has failed to form.
 */
#include "shm.h"

#include <stdlib.h>
#include <unistd.h>

/* How long a node that gives a group up waits to say so. After that, its next opening does. */
#define LEAVING_PATIENCE SECOND

static void group_destroy(struct shm_group *group)
{
    free(group->others);
    free(group->inline_parts[0]);
    free(group->members);
    free(group);
}

static struct shm_group *group_create(struct shm_box *box, const struct group_spec *spec)
{
    int size = spec->size;
    struct shm_group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    box_group_init(&group->base, &box->base, spec);
    group->box = box;
    group->neighbours = size - 1;
    group->segment = box->segment;
    atomic_init(&group->step, FIRST_STEP);
    group->members = calloc((size_t)size, sizeof *group->members);
    group->others = calloc((size_t)size, sizeof *group->others);
    group->inline_parts[0] = calloc((size_t)size * 4, sizeof *group->inline_parts[0]);
    if (!group->members || !group->others || !group->inline_parts[0]) {
        group_destroy(group);
        return NULL;
    }
    for (int i = 0; i < size; i++)
        group->members[i] =
            (struct member){.rank = box_group_job_rank(&group->base, i), .slot = -1};
    group->inline_parts[1] = group->inline_parts[0] + size;
    group->bulk_parts[0] = group->inline_parts[1] + size;
    group->bulk_parts[1] = group->bulk_parts[0] + size;
    return group;
}

void slots_place_member(struct shm_group *group, int index, int slot)
{
    struct shm_box *box = group->box;
    struct member *member = &group->members[index];
    member->slot = slot;
    char *bulk = (char *)box->segment + bulk_offset(box->size, member->rank, slot);
    int me = group->base.rank;
    member->mailboxes = slot_mailboxes(box->segment, member->rank, slot);
    if (index == me)
        group->own_bulk = bulk;
    *(index == me ? &group->own : &group->others[index - (index > me)]) = member->mailboxes;
    for (int parity = 0; parity < 2; parity++) {
        group->inline_parts[parity][index] =
            index == me ? group->own_part : member->mailboxes[parity].data;
        group->bulk_parts[parity][index] = bulk + (size_t)parity * bulk_bytes(slot);
    }
}

enum node_state member_state(const struct shm_group *group, int index)
{
    const struct member *member = &group->members[index];
    if (atomic_load(&slot_of(group, index)->left) >= group->number)
        return NODE_LEFT;
    return node_state(group->segment, member->rank);
}

int slots_open_job(struct shm_box *box, struct shm_group **job)
{
    struct shm_group *group =
        group_create(box, &(struct group_spec){.rank = box->rank, .size = box->size});
    if (!group)
        return fault_no_memory();
    group->channel = CHANNEL_JOB;
    group->number = JOB_GROUP;
    group->bulk_bytes = bulk_bytes(0);
    for (int rank = 0; rank < box->size; rank++)
        slots_place_member(group, rank, 0);
    *job = group;
    return 0;
}

/* For the job alone: the core of a subgroup's member may be wanted by nodes outside it. */
void slots_list_neighbours_first(struct shm_group *job)
{
    const struct node_record *nodes = job->segment->nodes;
    int me = job->base.rank;
    /* Linux shares a core fairly between sessions, and makes one that spins pay for it later. */
    for (int rank = 0; rank < job->base.size; rank++)
        if (nodes[rank].session != nodes[me].session)
            return;
    int remote_from = job->base.size - 1;
    job->neighbours = 0;
    for (int rank = 0; rank < job->base.size; rank++) {
        cpu_set_t shared;
        CPU_AND(&shared, &nodes[me].cores, &nodes[rank].cores);
        if (rank != me)
            job->others[CPU_COUNT(&shared) > 0 ? job->neighbours++ : --remote_from] =
                job->members[rank].mailboxes;
    }
}

static bool is_finished(const struct shm_group *group)
{
    for (int i = 0; group->number && i < group->base.size; i++)
        if (group->members[i].slot >= 0 && !state_is_gone(member_state(group, i)))
            return false;
    return group->base.freed && (group->number || group->refusal);
}

/* Returns the set of slots that are still taken. */
static uint64_t reclaim_slots(struct shm_box *box)
{
    uint64_t taken = 1;
    FOR_EACH_GROUP (shm_group, group, &box->base) {
        if (is_finished(group)) {
            box_group_remove(&group->base);
            group_destroy(group);
            continue;
        }
        if (group->members[group->base.rank].slot >= 0)
            mask_add(&taken, group->members[group->base.rank].slot);
    }
    return taken;
}

static bool reserve_bulk(struct shm_box *box, int slot)
{
    if (!mask_has(&box->reserved, slot) &&
        !segment_reserve(&box->file, bulk_offset(box->size, box->rank, slot), 2 * bulk_bytes(slot)))
        return false;
    mask_add(&box->reserved, slot);
    return true;
}

static void take_slot(struct shm_group *group, int slot)
{
    struct shm_box *box = group->box;
    if (!reserve_bulk(box, slot))
        group->base.refusal = PAPERS_ENOMEM;
    slots_place_member(group, group->base.rank, slot);
    struct slot *own = slot_of(group, group->base.rank);
    atomic_store(&own->group, 0);
    atomic_store(&own->refusal, 0);
    atomic_store(&own->key, group->base.key);
    for (int parity = 0; parity < 2; parity++)
        atomic_store(&group->own[parity].header, 0);
}

int slots_open(struct box *base, const struct group_spec *spec, struct box_group **opened)
{
    struct shm_box *box = (struct shm_box *)base;
    struct shm_group *group = group_create(box, spec);
    if (!group)
        return fault_no_memory();
    group->channel = UINT32_C(1) << (CHANNELS_FIXED + spec->key % (32 - CHANNELS_FIXED));
    group->bulk_bytes = bulk_bytes(1);

    pthread_mutex_lock(&box->lock);
    uint64_t taken = reclaim_slots(box);
    if (taken != UINT64_MAX)
        take_slot(group, __builtin_ctzll(~taken));
    box_group_append(&group->base);
    forming_publish(box, 0);
    pthread_mutex_unlock(&box->lock);
    *opened = &group->base;
    return 0;
}

void slots_leave(struct box_group *base)
{
    struct shm_group *group = (struct shm_group *)base;
    struct shm_box *box = group->box;
    if (atomic_load(&box->segment->phase) != JOB_RUNNING)
        return;
    pthread_mutex_lock(&box->lock);
    group->base.left = true;
    if (group->number)
        atomic_store(&slot_of(group, base->rank)->left, group->number);
    else
        forming_publish(box, LEAVING_PATIENCE);
    pthread_mutex_unlock(&box->lock);
    presence_announce_departure(box->segment);
}

void slots_free(struct box_group *base)
{
    struct shm_group *group = (struct shm_group *)base;
    pthread_mutex_lock(&group->box->lock);
    group->base.freed = true;
    pthread_mutex_unlock(&group->box->lock);
}

void slots_free_all(struct shm_group *job)
{
    FOR_EACH_GROUP (shm_group, each, job->base.box)
        group_destroy(each);
    group_destroy(job);
}
