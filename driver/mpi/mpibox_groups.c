/*
 * Groups. Each member numbers a group for itself and tells the others in its JOIN. Messages between
 * two nodes keep their order, so a node's k-th JOIN with a key is for the k-th group with that key.
 */
#include "mpibox.h"

#include <stdlib.h>

static bool is_job(const struct mpibox_group *group)
{
    return group->id == 1;
}

static void tell_members(struct mpibox_group *group, enum message_kind kind, const void *body,
                         size_t bytes)
{
    struct message head = {.kind = kind,
                           .group = {.id = group->id,
                                     .value = group->base.key,
                                     .signature = (uint32_t)group->box->first_reading.earliest,
                                     .member = group->base.rank}};
    for (int i = 0; i < group->base.size; i++)
        mpibox_send(group->box, group->members[i].job_rank, head, body, bytes);
}

static void destroy(struct mpibox_group *group)
{
    box_group_remove(&group->base);
    for (int i = 0; i < group->base.size; i++)
        message_queue_free(&group->members[i].parts);
    free(group->own_part);
    free(group->parts);
    free(group);
}

static struct mpibox_member *sender_in(struct mpibox_group *group, int source,
                                       const struct message *head)
{
    int index = head->group.member;
    if (index >= group->base.size || group->members[index].job_rank != source)
        return NULL;
    struct mpibox_member *member = &group->members[index];
    bool fits = member->id ? member->id == head->group.id
                           : head->kind == MESSAGE_JOIN && head->group.value == group->base.key;
    return fits ? member : NULL;
}

static void accept_message(struct mpibox_group *group, struct mpibox_member *member,
                           const struct message *head, const void *body, size_t bytes)
{
    if (head->kind == MESSAGE_LEAVE) {
        member->left = true;
    } else if (head->kind == MESSAGE_PART) {
        mpibox_count_round(group->box, member->job_rank);
        if (!group->base.left)
            message_enqueue(group->box, &member->parts, member->job_rank, head, body, bytes);
    } else {
        member->id = head->group.id;
        group->joined++;
        if (is_job(group))
            mpibox_meet(group->box, member->job_rank, head, body, bytes);
        if (is_job(group) && member->job_rank == MPIBOX_SERVER)
            mpibox_bulletin_open(group->box, head->group.signature);
        if (is_job(group) && group->box->server)
            mpibox_send(group->box, member->job_rank,
                        (struct message){.kind = MESSAGE_CLOCK, .time = clock_raw()}, NULL, 0);
        if (is_job(group) && group->joined == group->base.size)
            mpibox_set_pace(group->box);
    }
}

static bool follows_early_join(const struct mpibox *box, int source, const struct message *head)
{
    for (const struct queued_message *each = box->early_joins; each; each = each->next)
        if (each->source == source && each->head.group.id == head->group.id)
            return true;
    return false;
}

void mpibox_group_deliver(struct mpibox *box, int source, const struct message *head,
                          const void *body, size_t bytes)
{
    FOR_EACH_GROUP (mpibox_group, group, &box->base) {
        struct mpibox_member *member = sender_in(group, source, head);
        if (!member)
            continue;
        accept_message(group, member, head, body, bytes);
        if (group->base.freed)
            mpibox_group_free(group);
        return;
    }
    /* The group is yet to be opened here, or else it has been freed. */
    if (head->kind == MESSAGE_JOIN || follows_early_join(box, source, head))
        message_enqueue(box, &box->early_joins, source, head, body, bytes);
}

static void accept_early_joins(struct mpibox_group *group)
{
    for (struct queued_message **place = &group->box->early_joins; *place;) {
        struct queued_message *queued = *place;
        struct mpibox_member *member = sender_in(group, queued->source, &queued->head);
        if (member) {
            accept_message(group, member, &queued->head, queued->body, queued->bytes);
            message_dequeue(place);
        } else {
            place = &queued->next;
        }
    }
}

/* The job's own group has NULL for its members. */
int mpibox_group_open(struct mpibox *box, const struct group_spec *spec,
                      struct mpibox_group **opened)
{
    size_t size = (size_t)spec->size;
    struct mpibox_group *group = calloc(1, sizeof *group + size * sizeof group->members[0]);
    const void **parts = calloc(size, sizeof *parts);
    if (!group || !parts) {
        free(group);
        free(parts);
        return fault_no_memory();
    }
    box_group_init(&group->base, &box->base, spec);
    group->box = box;
    group->id = ++box->groups_opened;
    group->parts = parts;
    for (int i = 0; i < spec->size; i++)
        group->members[i].job_rank = box_group_job_rank(&group->base, i);
    box_group_append(&group->base);
    *opened = group;

    size_t bytes = 0;
    const void *body = is_job(group) ? mpibox_describe_host(&bytes) : NULL;
    tell_members(group, MESSAGE_JOIN, body, bytes);
    accept_early_joins(group);
    return 0;
}

void mpibox_group_leave(struct mpibox_group *group)
{
    group->base.left = true;
    tell_members(group, MESSAGE_LEAVE, NULL, 0);
}

void mpibox_group_free(struct mpibox_group *group)
{
    group->base.freed = true;
    if (group->joined == group->base.size)
        destroy(group);
}

void mpibox_groups_free(struct mpibox *box)
{
    FOR_EACH_GROUP (mpibox_group, each, &box->base)
        destroy(each);
    message_queue_free(&box->early_joins);
    message_queue_free(&box->neighbours);
}

bool mpibox_group_has_heard(const struct mpibox_group *group, operation_kind kind, int member)
{
    if (kind == OPERATION_JOIN)
        return group->members[member].id != 0;
    return member == group->base.rank || group->members[member].parts;
}

static int departure_of(const struct mpibox_group *group, int member)
{
    const struct mpibox_member *who = &group->members[member];
    return who->left ? PAPERS_ELEFT : group->box->peers[who->job_rank].departure;
}

/* A member that has joined a subgroup and left it cannot have seen it form, and now none will. */
static bool has_entered(const struct mpibox_group *group, operation_kind kind, int member)
{
    bool gave_up = kind == OPERATION_JOIN && !is_job(group) && group->members[member].left;
    return !gave_up && mpibox_group_has_heard(group, kind, member);
}

static int verdict_on_missing(const struct mpibox_group *group, operation_kind kind)
{
    struct absentees absentees = {0};
    for (int i = 0; i < group->base.size; i++)
        if (!has_entered(group, kind, i))
            absentees_add(&absentees, group->members[i].job_rank, departure_of(group, i));
    return absentees_verdict(&absentees);
}

/* 0 once every member has been heard. One that has gone fails only a step that it never entered. */
int mpibox_group_await(const struct mpibox_group *group, operation_kind kind)
{
    int status = 0;
    for (int i = 0; i < group->base.size; i++) {
        if (has_entered(group, kind, i))
            continue;
        if (departure_of(group, i))
            return verdict_on_missing(group, kind);
        status = PAPERS_PENDING;
    }
    return status;
}
