/*
 * Cells whose free has failed, or whose group was closed. They cannot go back to the box at once:
 * other members may still use them. Each member remembers them instead, and a later allocation that
 * finds no room takes back those that all of their living members have freed.
 */
#include "internal.h"

#include <stdlib.h>

struct orphan {
    struct orphan *next;
    uint64_t name; /* the same on every member */
    int first, count;
    bool surely_taken; /* false if the first member may have returned them after all */
    int size;
    int members[]; /* job ranks */
};

static void keep(struct job *job, struct orphan *orphan)
{
    pthread_mutex_lock(&job->lock);
    orphan->next = job->orphans;
    job->orphans = orphan;
    pthread_mutex_unlock(&job->lock);
}

void orphans_add(papers_t *group, int first, int count, bool surely_taken)
{
    struct orphan *orphan = malloc(sizeof *orphan + (size_t)group->size * sizeof(int));
    if (!orphan)
        return;
    *orphan = (struct orphan){.name = group->identity << 16 | (uint64_t)first,
                              .first = first,
                              .count = count,
                              .surely_taken = surely_taken,
                              .size = group->size};
    for (int rank = 0; rank < group->size; rank++)
        orphan->members[rank] = group_job_rank(group, rank);
    keep(group->job, orphan);
}

/* Takes out the one with the lowest name from `least` up, so that no other thread offers it. */
static struct orphan *take_lowest(struct job *job, uint64_t least)
{
    struct orphan **lowest = NULL;
    pthread_mutex_lock(&job->lock);
    for (struct orphan **place = &job->orphans; *place; place = &(*place)->next)
        if ((*place)->name >= least && (!lowest || (*place)->name < (*lowest)->name))
            lowest = place;
    struct orphan *taken = lowest ? *lowest : NULL;
    if (taken)
        *lowest = taken->next;
    pthread_mutex_unlock(&job->lock);
    return taken;
}

/* Its members that are in `group`, or may still be alive outside it. */
static int count_owners(const struct orphan *orphan, const papers_t *group)
{
    const struct job *job = group->job;
    uint64_t present[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    for (int rank = 0; rank < group->size; rank++)
        mask_add(present, group_job_rank(group, rank));
    int owners = 0;
    for (int i = 0; i < orphan->size; i++) {
        int status = job->driver->node_status(job->box, orphan->members[i]);
        owners += mask_has(present, orphan->members[i]) ||
                  (status != PAPERS_EDEAD && status != PAPERS_ELEFT);
    }
    return owners;
}

/* Collective. Takes over `mine`, which is NULL on a member that has not freed these cells. */
static int vote(papers_t *group, struct orphan *mine, bool *reclaimed)
{
    struct {
        int32_t first, count, surely_taken, negated_owners;
    } facts = {0, 0, 0, INT32_MIN};
    if (mine) {
        facts.first = mine->first;
        facts.count = mine->count;
        facts.surely_taken = mine->surely_taken;
        facts.negated_owners = -count_owners(mine, group);
    }
    int voters = 0;
    int status = BLOCKING(group, papers_reduce(group, &facts, &facts, 4, PAPERS_I32, PAPERS_MAX));
    if (status == 0)
        status = BLOCKING(group, papers_count(group, mine != NULL, &voters));
    bool agreed = status == 0 && facts.surely_taken && voters == -facts.negated_owners;

    /* The others may finish a vote that this node gave up, and no cell may be returned twice. */
    if (agreed || wait_was_ended(status))
        free(mine);
    else if (mine)
        keep(group->job, mine);
    *reclaimed |= agreed;
    return agreed ? cells_give_back(group, facts.first, facts.count) : status;
}

int orphans_reclaim(papers_t *group, bool *reclaimed)
{
    int status = 0;
    for (uint64_t name = 0; status == 0; name++) {
        struct orphan *mine = take_lowest(group->job, name);
        name = mine ? mine->name : UINT64_MAX;
        status = BLOCKING(group, papers_reduce_one(group, &name, PAPERS_MIN));
        if (mine && (status || mine->name != name)) {
            keep(group->job, mine);
            mine = NULL;
        }
        if (status || name == UINT64_MAX)
            break;
        status = vote(group, mine, reclaimed);
    }
    return status;
}

void orphans_free(struct job *job)
{
    for (struct orphan *each; (each = take_lowest(job, 0));)
        free(each);
}
