/* Opening and closing groups, and how their operations end. */
#include "client.h"

#include "engine/mask.h"

#include <stdlib.h>

int wire_group_open(struct box *box, const struct group_spec *spec, struct box_group **group)
{
    struct wire *w = (struct wire *)box;
    struct wire_group *g = calloc(1, sizeof *g);

    if (!g)
        return fault_no_memory();
    g->base = (struct box_group){.box = box, .rank = spec->rank, .size = spec->size};
    g->members = spec->members;
    g->handle = NO_HANDLE;

    wire_lock(w);
    g->tag = ++w->last_tag;
    g->next = w->job.next;
    w->job.next = g;
    struct msg_open open = {
        MSG_OPEN, (uint16_t)w->job.base.rank, g->tag, (uint16_t)spec->size, (uint16_t)spec->rank,
        spec->key};
    wire_send(w, &open, sizeof open);
    wire_unlock(w);
    *group = &g->base;
    return 0;
}

static void send_close(struct wire *w, uint8_t handle)
{
    if (handle != NO_HANDLE && w->phase == PHASE_RUNNING)
        wire_send(w, &(struct msg_byte){MSG_CLOSE, handle}, sizeof(struct msg_byte));
}

void wire_leave(struct box_group *group)
{
    struct wire_group *g = (struct wire_group *)group;
    struct wire *w = wire_of(g);

    wire_lock(w);
    g->operation = NULL;
    g->on_wire = false;
    wire_set_due(g, 0);
    free(g->detour);
    g->detour = NULL;
    w->by_handle[g->handle] = NULL;
    for (struct wire_group **place = &w->job.next; *place; place = &(*place)->next) {
        if (*place == g) {
            *place = g->next;
            break;
        }
    }
    send_close(w, g->handle);
    wire_unlock(w);
}

void wire_group_free(struct box_group *group)
{
    free(group);
}

/* A group's first round is a barrier, by the end of which the boxes know its shape. */
void wire_start_join(struct wire_group *g)
{
    if (g->ready && g->fate == FATE_ALIVE)
        wire_enter_barrier(g);
}

void wire_make_ready(struct wire_group *g)
{
    g->ready = true;
    if (g->operation)
        wire_start_join(g);
}

/* The box would wait for ever for a member that went before it opened the group. */
static void check_opening(struct wire *w, const struct wire_group *g)
{
    if (w->gone == 0 || g->ready || g->handle == NO_HANDLE || g->fate != FATE_ALIVE)
        return;
    for (int member = 0; member < g->base.size; member++) {
        struct msg_broken check = {MSG_CHECK, g->handle, w->departure[g->members[member]].fate,
                                   (uint16_t)member};
        if (check.fate != FATE_ALIVE) {
            wire_send(w, &check, sizeof check);
            return;
        }
    }
}

void wire_check_openings(struct wire *w)
{
    for (const struct wire_group *g = w->job.next; g; g = g->next)
        check_opening(w, g);
}

static bool mark_broken(struct wire_group *g, uint8_t fate, uint16_t culprit)
{
    if (culprit >= g->base.size)
        return false;
    if (g->fate == FATE_ALIVE) {
        g->fate = fate;
        g->culprit = culprit;
    }
    return true;
}

bool wire_on_opened(struct wire *w, const void *message, size_t length)
{
    const struct msg_opened *opened = message;
    struct wire_group *g = w->job.next;

    (void)length;
    while (g && (g->tag != opened->tag || g->handle != NO_HANDLE))
        g = g->next;
    if (!g) {
        send_close(w, opened->handle); /* it was given up meanwhile */
        return true;
    }
    if (opened->handle == JOB_HANDLE || w->by_handle[opened->handle] ||
        !mark_broken(g, opened->fate, opened->culprit))
        return false;
    g->handle = opened->handle;
    if (g->handle != NO_HANDLE)
        w->by_handle[g->handle] = g;
    check_opening(w, g);
    return true;
}

/* NULL if this node has closed it. */
static struct wire_group *group_named(struct wire *w, const void *message)
{
    return w->by_handle[((const struct msg_byte *)message)->value];
}

bool wire_on_ready(struct wire *w, const void *message, size_t length)
{
    struct wire_group *g = group_named(w, message);

    (void)length;
    if (g && !g->ready)
        wire_make_ready(g);
    return true;
}

bool wire_on_linear(struct wire *w, const void *message, size_t length)
{
    struct wire_group *g = group_named(w, message);

    (void)length;
    if (g)
        g->linear = true;
    return true;
}

bool wire_on_broken(struct wire *w, const void *message, size_t length)
{
    const struct msg_broken *broken = message;
    struct wire_group *g = group_named(w, message);

    (void)length;
    return !g || mark_broken(g, broken->fate, broken->member);
}

/* ---- Outcomes ---- */

static int fault_broken(const struct wire_group *g)
{
    const struct wire *w = wire_of(g);
    uint64_t gone[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    int culprit = wire_job_rank(g, g->culprit);

    if (g->fate == FATE_NO_ROOM)
        return fault_set(PAPERS_ELIMIT, "too many groups: the box has no room for another; "
                                        "close one on all of its members");
    for (int member = 0; member < g->base.size; member++)
        if (w->departure[wire_job_rank(g, member)].fate == FATE_DEAD)
            mask_add(gone, wire_job_rank(g, member));
    bool left = g->fate == FATE_LEFT || w->departure[culprit].fate == FATE_LEFT;
    /* A group with a dead member could never have formed, whoever gave it up first. */
    if (left && !g->ready && mask_count(gone, w->job.base.size) > 0)
        return fault_gone(PAPERS_EDEAD, gone, w->job.base.size);
    if (left)
        mask_empty(gone, w->job.base.size);
    mask_add(gone, culprit);
    return fault_gone(left ? PAPERS_ELEFT : PAPERS_EDEAD, gone, w->job.base.size);
}

static int fault_spoiled(const struct wire_group *g)
{
    const struct spoilage *spoilage = &g->spoilage;
    int other = spoilage->call[0].signature == g->call.signature &&
                spoilage->call[0].count == g->call.count;
    struct aggregate mine = aggregate_from_signature(g->call.signature, g->call.count);
    struct aggregate theirs =
        aggregate_from_signature(spoilage->call[other].signature, spoilage->call[other].count);
    return fault_mismatch(&mine, &theirs, wire_job_rank(g, spoilage->member[other] % g->base.size));
}

int wire_outcome(const struct wire_group *g)
{
    if (!g->operation)
        return g->spoilage.reason ? fault_spoiled(g) : 0;
    return g->fate == FATE_ALIVE ? PAPERS_PENDING : fault_broken(g);
}
