/* Group handles: making subgroups, and what a handle can be asked. */
#include "internal.h"

#include <stdlib.h>

static const struct fast_paths no_fast_paths;

papers_t *group_new(struct job *job, int64_t timeout)
{
    papers_t *group = calloc(1, sizeof *group);
    if (group) {
        group->job = job;
        group->timeout = timeout;
        group->fast_paths = &no_fast_paths;
        group->barrier.operation =
            (struct operation){OPERATION_AGGREGATE, .aggregate.kind = AGGREGATE_BARRIER};
    }
    return group;
}

/* From here on, only papers_close() frees the handle. */
void group_adopt(papers_t *group, struct box_group *link)
{
    struct job *job = group->job;
    group->link = link;
    group->rank = link->rank;
    group->size = link->size;
    if (job->driver->fast_paths && !job->recorder)
        group->fast_paths = job->driver->fast_paths;
    pthread_mutex_lock(&job->lock);
    group->next = job->groups;
    job->groups = group;
    job->subgroup_count += link != job->everyone;
    pthread_mutex_unlock(&job->lock);
}

/* Every later collective call gets the first cause. */
void group_fail(papers_t *group, const struct fault *cause)
{
    if (!group->failure.code)
        group->failure = *cause;
    group->fast_paths = &no_fast_paths;
}

/* The caller holds the job's lock. */
void group_leave(papers_t *group)
{
    static const struct fault given_up = {
        .code = PAPERS_ESTATE,
        .message = "this node left the group when an earlier call timed out or was cancelled"};
    if (group->left)
        return;
    group->left = true;
    group_fail(group, &given_up);
    group->job->driver->leave(group->link);
}

int group_give_up(papers_t *group, int status)
{
    if (wait_was_ended(status)) {
        pthread_mutex_lock(&group->job->lock);
        group_leave(group);
        pthread_mutex_unlock(&group->job->lock);
    }
    return status;
}

void group_free(papers_t *group)
{
    free(group->members);
    free(group);
}

static uint64_t hash_next(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    hash ^= hash >> 32;
    hash *= UINT64_C(0xD6E8FEB86659FD93);
    return hash ^ hash >> 32;
}

/* The members learn whether all have room for the group, and the identity that the first gave it.
 */
static int agree_on_group(papers_t *group)
{
    struct job *job = group->job;
    pthread_mutex_lock(&job->lock);
    int refusal = job->subgroup_count > PAPERS_MAX_GROUPS ? PAPERS_ELIMIT : group->link->refusal;
    uint32_t serial = ++job->groups_made;
    pthread_mutex_unlock(&job->lock);

    /* A refusal outweighs any identity, so one maximum carries both. */
    const uint64_t refused = UINT64_C(1) << 63;
    uint64_t say = (uint64_t)job->everyone->rank << 32;
    if (refusal)
        say |= refused | (uint64_t)-refusal;
    else
        say = group->rank == 0 ? say | serial : 0;
    int status = papers_reduce_one(group, &say, PAPERS_MAX);
    group->identity = say;
    if (status || !(say & refused))
        return status;

    int failed_rank = (int)((say & ~refused) >> 32);
    if (-(int)(uint32_t)say == PAPERS_ENOMEM)
        status = fault_set(PAPERS_ENOMEM,
                           "rank %d has no shared memory for another group: "
                           "/dev/shm is full",
                           failed_rank);
    else
        status = fault_set(PAPERS_ELIMIT,
                           "too many groups: rank %d has no room past the limit of "
                           "%d; close one on all of its members",
                           failed_rank, PAPERS_MAX_GROUPS);
    fault_blame(failed_rank);
    return status;
}

/* Part of a key, so that a split never pairs with a subset of the same members that timed out. */
enum origin { BY_SUBSET, BY_SPLIT };

/* Takes over `members`, which holds ranks of the parent. It does not wait for them. */
static int open_subgroup(papers_t *parent, enum origin origin, int *members, int size,
                         papers_t **opened)
{
    struct job *job = parent->job;
    struct group_spec spec = {.key = hash_next(hash_next(0, parent->identity), origin),
                              .members = members};
    for (spec.size = 0; spec.size < size; spec.size++) {
        int *member = &members[spec.size];
        if (*member == parent->rank)
            spec.rank = spec.size;
        *member = group_job_rank(parent, *member);
        spec.key = hash_next(spec.key, (uint64_t)*member);
    }

    papers_t *group = group_new(job, parent->timeout);
    if (!group) {
        free(members);
        return fault_no_memory();
    }
    group->members = members;
    struct box_group *link;
    int status = job->driver->group_open(job->box, &spec, &link);
    if (status) {
        group_free(group);
        return status;
    }
    group_adopt(group, link);
    *opened = group;
    return 0;
}

/* Stores the group once it has formed, or else closes it. */
static int join_subgroup(papers_t *group, papers_t **part)
{
    papers_request_t join;
    request_prepare(&join, group, OPERATION_JOIN);
    int status = request_run(&join);
    if (status == 0)
        status = agree_on_group(group);
    if (status)
        papers_close(group);
    else
        *part = group;
    return status;
}

static int check_parent(const papers_t *group, papers_t **part)
{
    if (part)
        *part = NULL;
    if (!group || !part)
        return fault_null(group ? "part" : "group");
    if (papers_in_handler())
        return fault_set(PAPERS_ESTATE, "a signal handler must not make groups");
    return 0;
}

struct wish {
    int32_t colour, key;
};

static int by_key_then_rank(const void *left, const void *right, void *context)
{
    const struct wish *wishes = context;
    int a = *(const int *)left;
    int b = *(const int *)right;
    if (wishes[a].key != wishes[b].key)
        return wishes[a].key < wishes[b].key ? -1 : 1;
    return a - b;
}

int papers_split(papers_t *group, int colour, int key, papers_t **part)
{
    int status = check_parent(group, part);
    if (status)
        return status;
    if (colour < PAPERS_NO_COLOUR)
        return fault_set(PAPERS_EINVAL, "the colour %d is negative, and not PAPERS_NO_COLOUR",
                         colour);

    struct wish *wishes = malloc((size_t)group->size * sizeof *wishes);
    int *members = malloc((size_t)group->size * sizeof *members);
    status = wishes && members ? BLOCKING(group, papers_gather(group, &(struct wish){colour, key},
                                                               wishes, 2, PAPERS_I32))
                               : fault_no_memory();
    int size = 0;
    if (status == 0 && colour != PAPERS_NO_COLOUR) {
        for (int rank = 0; rank < group->size; rank++)
            if (wishes[rank].colour == colour)
                members[size++] = rank;
        qsort_r(members, (size_t)size, sizeof *members, by_key_then_rank, wishes);
    }
    free(wishes);
    if (size == 0)
        free(members);
    if (status)
        return status;

    /*
     * A member may have entered the gather and then timed out. It cannot tell its group, which it
     * never learnt, so all first make sure that every member has opened one.
     */
    papers_t *opened = NULL;
    int failed = size > 0 && open_subgroup(group, BY_SPLIT, members, size, &opened) != 0;
    status = BLOCKING(group, papers_any(group, failed, &failed));
    if (status == 0 && failed)
        status = fault_set(PAPERS_ENOMEM, "a member has no memory for another group");
    if (status == 0)
        return opened ? join_subgroup(opened, part) : 0;
    papers_close(opened);
    return status;
}

int papers_subset(papers_t *group, const uint64_t *mask, papers_t **part)
{
    int status = check_parent(group, part);
    if (status)
        return status;
    if (!mask)
        return fault_null("mask");
    if (!mask_has(mask, group->rank))
        return fault_set(PAPERS_EINVAL, "the mask leaves out this node, rank %d: only members call",
                         group->rank);
    for (int rank = group->size; rank % 64 != 0; rank++)
        if (mask_has(mask, rank))
            return check_member(group, rank, "the mask's bit");

    int *members = malloc((size_t)group->size * sizeof *members);
    if (!members)
        return fault_no_memory();
    int size = 0;
    for (int rank = 0; rank < group->size; rank++)
        if (mask_has(mask, rank))
            members[size++] = rank;
    papers_t *opened = NULL;
    status = open_subgroup(group, BY_SUBSET, members, size, &opened);
    return opened ? join_subgroup(opened, part) : status;
}

int papers_rank(const papers_t *group)
{
    return group ? group->rank : fault_null("group");
}

int papers_size(const papers_t *group)
{
    return group ? group->size : fault_null("group");
}

int papers_job_rank(const papers_t *group, int rank)
{
    int status = check_member(group, rank, "rank");
    return status ? status : group_job_rank(group, rank);
}

int papers_node_status(papers_t *group, int rank)
{
    int job_rank = papers_job_rank(group, rank);
    if (job_rank < 0)
        return job_rank;
    int status = group->job->driver->node_status(group->job->box, job_rank);
    if (status != PAPERS_EDEAD && status != PAPERS_ELEFT)
        return status;
    uint64_t gone[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    mask_add(gone, job_rank);
    return fault_gone(status, gone, PAPERS_MAX_NODES);
}

const char *papers_box(const papers_t *group)
{
    return group ? group->job->box_name : "";
}

int papers_is_emulated(const papers_t *group)
{
    return group && group->job->driver->emulated_time;
}

double papers_time(const papers_t *group)
{
    return (double)(group ? job_clock(group->job) : clock_now()) / (double)SECOND;
}
