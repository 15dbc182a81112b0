/* Keeps this node's bulletin. The work is left until the node has nothing to do but wait. */
#include "mpibox.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static bool claim(struct mpibox *box)
{
    struct segment_file *file = &box->bulletin_file;
    size_t bytes = (size_t)box->size * sizeof *box->bulletin;
    if (!segment_is_occupied(file))
        segment_sweep();
    return segment_reserve(file, 0, bytes) && segment_map(file, &box->bulletin_memory) == 0 &&
           segment_claim_rank(file, box->rank);
}

void mpibox_bulletin_open(struct mpibox *box, uint32_t instance)
{
    char suffix[16];
    snprintf(suffix, sizeof suffix, BULLETIN_SUFFIX "%" PRIu32, instance);
    if (box->size == 1 || box->size > BULLETIN_NODES || box->peers[box->rank].departure ||
        segment_open(&box->bulletin_file, box->name, suffix) != 0)
        return;
    if (!claim(box)) {
        segment_leave(&box->bulletin_file, box->bulletin_memory);
        return;
    }
    box->bulletin = (struct bulletin *)box->bulletin_memory + box->rank;
    *box->bulletin = (struct bulletin){.magic = BULLETIN_MAGIC, .process = getpid()};
    sched_getaffinity(0, sizeof box->bulletin->cores, &box->bulletin->cores);
    box->bulletin_is_fresh = false;
    segment_unlock(&box->bulletin_file);
}

static enum node_state state_of(const struct mpibox *box, int rank)
{
    const struct mpibox_group *job = (const struct mpibox_group *)box->base.groups;
    int departure = box->peers[rank].departure;
    if (departure)
        return departure == PAPERS_ELEFT ? NODE_LEFT : NODE_DEAD;
    return job && job->members[rank].id ? NODE_PRESENT : NODE_ABSENT;
}

static bool find_open_call(const struct mpibox_group *group, struct open_call *call)
{
    operation_kind kind = group->joined < group->base.size ? OPERATION_JOIN : OPERATION_AGGREGATE;
    int entered = 0;
    *call = (struct open_call){0};
    for (int i = 0; i < group->base.size; i++) {
        bool has_entered = i == group->base.rank && kind == OPERATION_AGGREGATE
                               ? group->is_exchanging
                               : mpibox_group_has_heard(group, kind, i);
        mask_add(has_entered ? call->entered : call->missing, group->members[i].job_rank);
        entered += has_entered;
    }
    return entered > 0 && entered < group->base.size;
}

void mpibox_bulletin_update(struct mpibox *box)
{
    struct bulletin *bulletin = box->bulletin;
    if (!bulletin || box->bulletin_is_fresh)
        return;
    box->bulletin_is_fresh = true;
    uint32_t count = 0;
    struct open_call call;
    FOR_EACH_GROUP (mpibox_group, group, &box->base)
        if (count < BULLETIN_CALLS && !group->base.left && find_open_call(group, &call))
            bulletin->open[count++] = call;
    bulletin->open_count = count;
    for (int rank = 0; rank < box->size; rank++)
        bulletin->states[rank] = (uint8_t)state_of(box, rank);
}

void mpibox_bulletin_close(struct mpibox *box)
{
    if (!box->bulletin)
        return;
    box->bulletin->states[box->rank] = (uint8_t)state_of(box, box->rank);
    box->bulletin = NULL;
    bool locked = segment_lock(&box->bulletin_file) == 0;
    (locked ? segment_leave : segment_close)(&box->bulletin_file, box->bulletin_memory);
}
