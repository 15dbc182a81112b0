/*
 * Groups. A member takes any free seat of its own and labels it with the group's key; the others
 * find it there. A seat is used again only once every member has finished with the group.
 */
#include "shm.h"

#include <stdlib.h>
#include <unistd.h>

/* Kept for groups that are about to be refused, since a refusal needs a seat to be told from. */
enum { SPARE_SEATS = 4 };

static void group_destroy(struct shm_group *group)
{
    free(group->others);
    free(group->inline_parts[0]);
    free(group->members);
    free(group);
}

static struct shm_group *group_create(struct shm_box *box, int rank, int size)
{
    struct shm_group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    group->base = (struct box_group){.box = &box->base, .rank = rank, .size = size};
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
    group->inline_parts[1] = group->inline_parts[0] + size;
    group->bulk_parts[0] = group->inline_parts[1] + size;
    group->bulk_parts[1] = group->bulk_parts[0] + size;
    return group;
}

static void place_member(struct shm_group *group, int index, int seat, uint64_t serial)
{
    struct shm_box *box = group->box;
    struct member *member = &group->members[index];
    member->seat = seat;
    member->serial = serial;
    char *bulk = (char *)box->segment + bulk_offset(box->size, member->rank, seat);
    int me = group->base.rank;
    member->notices = seat_notices(box->segment, member->rank, seat);
    if (index == me)
        group->own_bulk = bulk;
    *(index == me ? &group->own : &group->others[index - (index > me)]) = member->notices;
    for (int parity = 0; parity < 2; parity++) {
        group->inline_parts[parity][index] =
            index == me ? group->own_part : member->notices[parity].data;
        group->bulk_parts[parity][index] = bulk + (size_t)parity * bulk_bytes(seat);
    }
}

static struct seat *seat_of(const struct shm_group *group, int index)
{
    const struct member *member = &group->members[index];
    return &group->segment->nodes[member->rank].seats[member->seat];
}

enum node_state member_state(const struct shm_group *group, int index)
{
    const struct member *member = &group->members[index];
    if (member->seat >= 0 && atomic_load(&seat_of(group, index)->left) >= member->serial)
        return NODE_LEFT;
    return node_state(group->segment, member->rank);
}

int seats_open_job(struct shm_box *box, struct shm_group **job)
{
    struct shm_group *group = group_create(box, box->rank, box->size);
    if (!group)
        return fault_no_memory();
    group->channel = CHANNEL_JOB;
    group->bulk_bytes = bulk_bytes(0);
    for (int rank = 0; rank < box->size; rank++) {
        group->members[rank].rank = rank;
        place_member(group, rank, 0, 1);
    }
    *job = group;
    return 0;
}

/* For the job alone: the core of a subgroup's member may be wanted by nodes outside it. */
void seats_list_neighbours_first(struct shm_group *job)
{
    const struct node_record *nodes = job->segment->nodes;
    int me = job->base.rank;
    /* Linux shares a core fairly between sessions, and makes one that spins pay for it later. */
    for (int rank = 0; rank < job->base.size; rank++)
        if (nodes[rank].session != nodes[me].session)
            return;
    int strangers_from = job->base.size - 1;
    job->neighbours = 0;
    for (int rank = 0; rank < job->base.size; rank++) {
        cpu_set_t shared;
        CPU_AND(&shared, &nodes[me].cores, &nodes[rank].cores);
        if (rank != me)
            job->others[CPU_COUNT(&shared) > 0 ? job->neighbours++ : --strangers_from] =
                job->members[rank].notices;
    }
}

/* Groups with one key pair up in the order that they were opened. */
static bool older_twin_lacks(const struct shm_group *group, int index)
{
    for (const struct shm_group *each = group->box->seated; each != group; each = each->next)
        if (each->key == group->key && each->members[index].seat < 0)
            return true;
    return false;
}

static void look_for_member(struct shm_group *group, int index)
{
    struct shm_box *box = group->box;
    int rank = group->members[index].rank;
    struct node_record *node = &box->segment->nodes[rank];
    uint64_t *paired = &box->paired[rank * SHM_SEATS];

    /* Seatings after this count may be half written. */
    uint64_t oldest = atomic_load(&node->seatings) + 1;
    int found = -1;
    for (int seat = 1; seat < SHM_SEATS; seat++) {
        if (atomic_load(&node->seats[seat].key) != group->key)
            continue;
        uint64_t serial = atomic_load(&node->seats[seat].serial);
        if (serial > paired[seat] && serial < oldest) {
            oldest = serial;
            found = seat;
        }
    }
    if (found >= 0 && !older_twin_lacks(group, index)) {
        paired[found] = oldest;
        place_member(group, index, found, oldest);
    }
}

/* Returns how many live members are still to be found, and notes those that never will be. */
static int look_for_members(struct shm_group *group, struct absentees *absentees)
{
    int unfound = 0;
    for (int i = 0; i < group->base.size; i++) {
        if (group->members[i].seat >= 0)
            continue;
        enum node_state state = member_state(group, i);
        look_for_member(group, i);
        if (group->members[i].seat < 0) {
            absentees_add(absentees, group->members[i].rank, state);
            unfound += !state_is_gone(state);
        }
    }
    return unfound;
}

/* A group that was left before it formed must still pair up, or its twins would be out of step. */
static void finish_if_paired(struct shm_group *group)
{
    int me = group->base.rank;
    if (group->left && look_for_members(group, &(struct absentees){0}) == 0)
        atomic_store(&seat_of(group, me)->finished, group->members[me].serial);
}

static bool all_have_finished(const struct shm_group *group)
{
    for (int i = 0; i < group->base.size; i++) {
        const struct member *member = &group->members[i];
        if (!state_is_gone(node_state(group->segment, member->rank)) &&
            (member->seat < 0 || atomic_load(&seat_of(group, i)->finished) < member->serial))
            return false;
    }
    return true;
}

/* Returns the set of seats that are still taken. */
static uint64_t reclaim_seats(struct shm_box *box)
{
    uint64_t taken = 1;
    for (struct shm_group **place = &box->seated; *place;) {
        struct shm_group *group = *place;
        finish_if_paired(group);
        if (group->freed && all_have_finished(group)) {
            *place = group->next;
            group_destroy(group);
        } else {
            mask_add(&taken, group->members[group->base.rank].seat);
            place = &group->next;
        }
    }
    return taken;
}

static bool reserve_bulk(struct shm_box *box, int seat)
{
    if (!mask_has(&box->reserved, seat) &&
        !segment_reserve(&box->file, bulk_offset(box->size, box->rank, seat), 2 * bulk_bytes(seat)))
        return false;
    mask_add(&box->reserved, seat);
    return true;
}

static void take_seat(struct shm_group *group, uint64_t taken)
{
    struct shm_box *box = group->box;
    struct node_record *me = &box->segment->nodes[box->rank];
    int seat = __builtin_ctzll(~taken);
    if (mask_count(&taken, SHM_SEATS) >= SHM_SEATS - SPARE_SEATS)
        group->base.refusal = PAPERS_ELIMIT;
    else if (!reserve_bulk(box, seat))
        group->base.refusal = PAPERS_ENOMEM;

    uint64_t serial = atomic_load(&me->seatings) + 1;
    for (int parity = 0; parity < 2; parity++)
        atomic_store(&seat_notices(box->segment, box->rank, seat)[parity].heading, 0);
    atomic_store(&me->seats[seat].serial, serial);
    atomic_store(&me->seats[seat].key, group->key);
    atomic_store(&me->seatings, serial);
    place_member(group, group->base.rank, seat, serial);

    struct shm_group **end = &box->seated;
    while (*end)
        end = &(*end)->next;
    *end = group;
    if (atomic_load(&box->segment->sleepers) & group->channel)
        bell_ring(box->segment, group->channel);
}

int seats_open(struct box *base, const struct group_spec *spec, struct box_group **opened)
{
    struct shm_box *box = (struct shm_box *)base;
    struct shm_group *group = group_create(box, spec->rank, spec->size);
    if (!group)
        return fault_no_memory();
    group->key = spec->key;
    group->channel = UINT32_C(1) << (CHANNELS_FIXED + spec->key % (32 - CHANNELS_FIXED));
    group->bulk_bytes = bulk_bytes(1);
    for (int i = 0; i < spec->size; i++)
        group->members[i] = (struct member){.rank = spec->members[i], .seat = -1};

    pthread_mutex_lock(&box->lock);
    uint64_t taken = reclaim_seats(box);
    if (taken != UINT64_MAX)
        take_seat(group, taken);
    pthread_mutex_unlock(&box->lock);
    if (taken == UINT64_MAX) {
        group_destroy(group);
        return fault_set(PAPERS_ELIMIT, "too many groups are still open on other nodes");
    }
    *opened = &group->base;
    return 0;
}

int seats_test_join(struct shm_group *group)
{
    struct absentees absentees = {0};
    pthread_mutex_lock(&group->box->lock);
    reclaim_seats(group->box);
    int unfound = look_for_members(group, &absentees);
    pthread_mutex_unlock(&group->box->lock);
    int status = absentees_verdict(&absentees);
    return status == PAPERS_PENDING && unfound == 0 ? 0 : status;
}

void seats_leave(struct box_group *base)
{
    struct shm_group *group = (struct shm_group *)base;
    struct shm_box *box = group->box;
    if (box->file.descriptor < 0 || atomic_load(&box->segment->phase) != JOB_RUNNING)
        return;
    pthread_mutex_lock(&box->lock);
    group->left = true;
    atomic_store(&seat_of(group, base->rank)->left, group->members[base->rank].serial);
    finish_if_paired(group);
    pthread_mutex_unlock(&box->lock);
    presence_announce_departure(box->segment);
}

void seats_free(struct box_group *base)
{
    struct shm_group *group = (struct shm_group *)base;
    pthread_mutex_lock(&group->box->lock);
    group->freed = true;
    pthread_mutex_unlock(&group->box->lock);
}

void seats_free_all(struct shm_group *job)
{
    for (struct shm_group *each = job->box->seated, *next; each; each = next) {
        next = each->next;
        group_destroy(each);
    }
    group_destroy(job);
}
