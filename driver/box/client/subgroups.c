/* Opening and closing groups, and how their operations end. */
#include "client.h"

#include "engine/mask.h"

#include <stdlib.h>

int client_group_open(struct box *box, const struct group_spec *spec, struct box_group **group)
{
    struct client *c = (struct client *)box;
    struct client_group *g = calloc(1, sizeof *g);

    if (!g)
        return fault_no_memory();
    box_group_init(&g->base, box, spec);
    g->handle = NO_HANDLE;

    client_lock(c);
    g->tag = ++c->last_tag;
    box_group_append(&g->base);
    struct msg_open open = {
        MSG_OPEN, (uint16_t)c->job.base.rank, g->tag, (uint16_t)spec->size, (uint16_t)spec->rank,
        spec->key};
    client_send(c, &open, sizeof open);
    client_unlock(c);
    *group = &g->base;
    return 0;
}

static void send_close(struct client *c, uint8_t handle)
{
    if (handle != NO_HANDLE && c->phase == PHASE_RUNNING)
        client_send(c, &(struct msg_byte){MSG_CLOSE, handle}, sizeof(struct msg_byte));
}

void client_leave(struct box_group *group)
{
    struct client_group *g = (struct client_group *)group;
    struct client *c = client_of(g);

    client_lock(c);
    g->operation = NULL;
    client_set_due(g, 0);
    free(g->fallback);
    g->fallback = NULL;
    c->by_handle[g->handle] = NULL;
    box_group_remove(group);
    send_close(c, g->handle);
    client_unlock(c);
}

void client_group_free(struct box_group *group)
{
    free(group);
}

/* A group's first round is a barrier, by the end of which the boxes know its shape. */
void client_make_ready(struct client_group *g)
{
    g->ready = true;
    if (g->operation && g->status == MEMBER_ALIVE)
        client_start_aggregate(g);
}

/* The box would wait for ever for a member that went before it opened the group. */
static void check_opening(struct client *c, const struct client_group *g)
{
    if (c->gone == 0 || g->ready || g->handle == NO_HANDLE || g->status != MEMBER_ALIVE)
        return;
    for (int member = 0; member < g->base.size; member++) {
        struct msg_broken check = {MSG_CHECK, g->handle,
                                   c->departure[client_job_rank(g, member)].status,
                                   (uint16_t)member};
        if (check.status != MEMBER_ALIVE) {
            client_send(c, &check, sizeof check);
            return;
        }
    }
}

void client_check_openings(struct client *c)
{
    FOR_EACH_GROUP (client_group, g, &c->base)
        check_opening(c, g);
}

static bool mark_broken(struct client_group *g, uint8_t status, uint16_t failed_member)
{
    if (failed_member >= g->base.size)
        return false;
    if (g->status == MEMBER_ALIVE) {
        g->status = status;
        g->failed_member = failed_member;
    }
    return true;
}

static struct client_group *opening_tagged(struct client *c, uint16_t tag)
{
    FOR_EACH_GROUP (client_group, g, &c->base)
        if (g->tag == tag && g->handle == NO_HANDLE)
            return g;
    return NULL;
}

bool client_on_opened(struct client *c, const void *message, size_t length)
{
    const struct msg_opened *opened = message;
    struct client_group *g = opening_tagged(c, opened->tag);

    (void)length;
    if (!g) {
        send_close(c, opened->handle); /* it was given up meanwhile */
        return true;
    }
    if (opened->handle == JOB_HANDLE || c->by_handle[opened->handle] ||
        !mark_broken(g, opened->status, opened->failed_member))
        return false;
    g->handle = opened->handle;
    if (g->handle != NO_HANDLE)
        c->by_handle[g->handle] = g;
    check_opening(c, g);
    return true;
}

/* NULL if this node has closed it. */
static struct client_group *group_named(struct client *c, const void *message)
{
    return c->by_handle[((const struct msg_byte *)message)->value];
}

bool client_on_ready(struct client *c, const void *message, size_t length)
{
    struct client_group *g = group_named(c, message);

    (void)length;
    if (g && !g->ready)
        client_make_ready(g);
    return true;
}

bool client_on_linear(struct client *c, const void *message, size_t length)
{
    struct client_group *g = group_named(c, message);

    (void)length;
    if (g)
        g->linear = true;
    return true;
}

bool client_on_broken(struct client *c, const void *message, size_t length)
{
    const struct msg_broken *broken = message;
    struct client_group *g = group_named(c, message);

    (void)length;
    return !g || mark_broken(g, broken->status, broken->member);
}

/* ---- Outcomes ---- */

static int fault_broken(const struct client_group *g)
{
    const struct client *c = client_of(g);
    uint64_t gone[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    int failed_rank = client_job_rank(g, g->failed_member);

    if (g->status == MEMBER_NO_ROOM)
        return fault_set(PAPERS_ELIMIT, "too many groups: the box has no room for another; "
                                        "close one on all of its members");
    for (int member = 0; member < g->base.size; member++)
        if (c->departure[client_job_rank(g, member)].status == MEMBER_DEAD)
            mask_add(gone, client_job_rank(g, member));
    bool left = g->status == MEMBER_LEFT || c->departure[failed_rank].status == MEMBER_LEFT;
    /* A group with a dead member could never have formed, whoever gave it up first. */
    if (left && !g->ready && mask_count(gone, c->job.base.size) > 0)
        return fault_gone(PAPERS_EDEAD, gone, c->job.base.size);
    if (left)
        mask_empty(gone, c->job.base.size);
    mask_add(gone, failed_rank);
    return fault_gone(left ? PAPERS_ELEFT : PAPERS_EDEAD, gone, c->job.base.size);
}

static int fault_round_error(const struct client_group *g)
{
    const struct round_error *error = &g->error;
    int other =
        error->call[0].signature == g->call.signature && error->call[0].count == g->call.count;
    struct aggregate mine = aggregate_from_signature(g->call.signature, g->call.count);
    struct aggregate theirs =
        aggregate_from_signature(error->call[other].signature, error->call[other].count);
    return fault_mismatch(&mine, &theirs, client_job_rank(g, error->member[other] % g->base.size));
}

int client_outcome(const struct client_group *g)
{
    if (!g->operation)
        return g->error.reason ? fault_round_error(g) : 0;
    return g->status == MEMBER_ALIVE ? PAPERS_PENDING : fault_broken(g);
}
