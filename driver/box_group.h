/* What every driver does with a `struct box_group`, and with its box's list of them. */
#ifndef DRIVER_BOX_GROUP_H
#define DRIVER_BOX_GROUP_H

#include "driver.h"

static inline void box_group_init(struct box_group *group, struct box *box,
                                  const struct group_spec *spec)
{
    *group = (struct box_group){.box = box,
                                .rank = spec->rank,
                                .size = spec->size,
                                .members = spec->members,
                                .key = spec->key};
}

static inline int box_group_job_rank(const struct box_group *group, int member)
{
    return group->members ? group->members[member] : member;
}

/* The link that points at `group`, or the list's last if that is NULL or not on it. */
static inline struct box_group **box_group_link(struct box *box, const struct box_group *group)
{
    struct box_group **link = &box->groups;
    while (*link && *link != group)
        link = &(*link)->next;
    return link;
}

static inline void box_group_append(struct box_group *group)
{
    *box_group_link(group->box, NULL) = group;
}

static inline void box_group_remove(struct box_group *group)
{
    struct box_group **link = box_group_link(group->box, group);
    if (*link)
        *link = group->next;
}

/* `each` is a `struct type *`, which starts with a box_group. The body may free it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared. */
#define FOR_EACH_GROUP(type, each, box)                                                            \
    for (struct type *each = (struct type *)(box)->groups, *next_;                                 \
         each && (next_ = (struct type *)each->base.next, true); each = next_)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
