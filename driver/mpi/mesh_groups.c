/*
 * Groups. Each member numbers a group for itself and tells the others in its JOIN. Messages between
 * two nodes keep their order, so a node's k-th JOIN with a key is for the k-th group with that key.
 */
#include "mesh.h"

#include <stdlib.h>

static bool is_job(const struct mesh_group *group)
{
    return group->id == 1;
}

static void tell_members(struct mesh_group *group, enum message_kind kind, const void *body,
                         size_t bytes)
{
    struct message head = {
        .kind = kind, .group = {.id = group->id, .value = group->key, .member = group->base.rank}};
    for (int i = 0; i < group->base.size; i++)
        mesh_send(group->mesh, group->members[i].job_rank, head, body, bytes);
}

static void destroy(struct mesh_group *group)
{
    struct mesh_group **place = &group->mesh->groups;
    while (*place != group)
        place = &(*place)->next;
    *place = group->next;
    for (int i = 0; i < group->base.size; i++)
        parcels_free(&group->members[i].parts);
    free(group->own_part);
    free(group->parts);
    free(group);
}

static struct mesh_member *sender_in(struct mesh_group *group, int source,
                                     const struct message *head)
{
    int index = head->group.member;
    if (index >= group->base.size || group->members[index].job_rank != source)
        return NULL;
    struct mesh_member *member = &group->members[index];
    bool fits = member->id ? member->id == head->group.id
                           : head->kind == MESSAGE_JOIN && head->group.value == group->key;
    return fits ? member : NULL;
}

static void accept_message(struct mesh_group *group, struct mesh_member *member,
                           const struct message *head, const void *body, size_t bytes)
{
    if (head->kind == MESSAGE_LEAVE) {
        member->left = true;
    } else if (head->kind == MESSAGE_PART) {
        if (!group->left)
            parcel_append(group->mesh, &member->parts, member->job_rank, head, body, bytes);
    } else {
        member->id = head->group.id;
        group->joined++;
        if (is_job(group))
            mesh_meet(group->mesh, member->job_rank, head, body, bytes);
        if (is_job(group) && group->joined == group->base.size)
            mesh_set_pace(group->mesh);
    }
}

static bool follows_early_join(const struct mesh *mesh, int source, const struct message *head)
{
    for (const struct parcel *each = mesh->early_joins; each; each = each->next)
        if (each->source == source && each->head.group.id == head->group.id)
            return true;
    return false;
}

void mesh_group_deliver(struct mesh *mesh, int source, const struct message *head, const void *body,
                        size_t bytes)
{
    for (struct mesh_group *group = mesh->groups; group; group = group->next) {
        struct mesh_member *member = sender_in(group, source, head);
        if (!member)
            continue;
        accept_message(group, member, head, body, bytes);
        if (group->freed)
            mesh_group_free(group);
        return;
    }
    /* The group is yet to be opened here, or else it has been freed. */
    if (head->kind == MESSAGE_JOIN || follows_early_join(mesh, source, head))
        parcel_append(mesh, &mesh->early_joins, source, head, body, bytes);
}

static void accept_early_joins(struct mesh_group *group)
{
    for (struct parcel **place = &group->mesh->early_joins; *place;) {
        struct parcel *parcel = *place;
        struct mesh_member *member = sender_in(group, parcel->source, &parcel->head);
        if (member) {
            accept_message(group, member, &parcel->head, parcel->body, parcel->bytes);
            parcel_remove(place);
        } else {
            place = &parcel->next;
        }
    }
}

/* The job's own group has NULL for its members. */
int mesh_group_open(struct mesh *mesh, const struct group_spec *spec, struct mesh_group **opened)
{
    size_t size = (size_t)spec->size;
    struct mesh_group *group = calloc(1, sizeof *group + size * sizeof group->members[0]);
    const void **parts = calloc(size, sizeof *parts);
    if (!group || !parts) {
        free(group);
        free(parts);
        return fault_no_memory();
    }
    group->base = (struct box_group){.box = &mesh->base, .rank = spec->rank, .size = spec->size};
    group->mesh = mesh;
    group->key = spec->key;
    group->id = ++mesh->groups_opened;
    group->parts = parts;
    for (int i = 0; i < spec->size; i++)
        group->members[i].job_rank = spec->members ? spec->members[i] : i;

    struct mesh_group **place = &mesh->groups;
    while (*place)
        place = &(*place)->next;
    *opened = *place = group;

    size_t bytes = 0;
    const void *body = is_job(group) ? mesh_describe_host(&bytes) : NULL;
    tell_members(group, MESSAGE_JOIN, body, bytes);
    accept_early_joins(group);
    return 0;
}

void mesh_group_leave(struct mesh_group *group)
{
    group->left = true;
    tell_members(group, MESSAGE_LEAVE, NULL, 0);
}

void mesh_group_free(struct mesh_group *group)
{
    group->freed = true;
    if (group->joined == group->base.size)
        destroy(group);
}

void mesh_groups_free(struct mesh *mesh)
{
    for (struct mesh_group *each = mesh->groups, *next; each; each = next) {
        next = each->next;
        destroy(each);
    }
    parcels_free(&mesh->early_joins);
    parcels_free(&mesh->neighbours);
}

bool mesh_group_has_heard(const struct mesh_group *group, operation_kind kind, int member)
{
    if (kind == OPERATION_JOIN)
        return group->members[member].id != 0;
    return member == group->base.rank || group->members[member].parts;
}

static int departure_of(const struct mesh_group *group, int member)
{
    const struct mesh_member *who = &group->members[member];
    return who->left ? PAPERS_ELEFT : group->mesh->peers[who->job_rank].departure;
}

/* A member that has joined a subgroup and left it cannot have seen it form, and now none will. */
static bool has_entered(const struct mesh_group *group, operation_kind kind, int member)
{
    bool gave_up = kind == OPERATION_JOIN && !is_job(group) && group->members[member].left;
    return !gave_up && mesh_group_has_heard(group, kind, member);
}

static int fail_for_absentees(const struct mesh_group *group, operation_kind kind, int code)
{
    uint64_t absent[MESH_MASK_WORDS] = {0};
    for (int i = 0; i < group->base.size; i++)
        if (!has_entered(group, kind, i) && departure_of(group, i) == code)
            mask_add(absent, group->members[i].job_rank);
    return fault_gone(code, absent, PAPERS_MAX_NODES);
}

/* 0 once every member has been heard. One that has gone fails only a step that it never entered. */
int mesh_group_await(const struct mesh_group *group, operation_kind kind)
{
    int status = 0;
    for (int i = 0; i < group->base.size && status != PAPERS_EDEAD; i++) {
        if (has_entered(group, kind, i))
            continue;
        int departure = departure_of(group, i);
        status = departure ? departure : status ? status : PAPERS_PENDING;
    }
    return status < 0 ? fail_for_absentees(group, kind, status) : status;
}
