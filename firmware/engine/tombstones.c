#include "tombstones.h"

static void drop(struct tombstones *list, struct tombstone *dropped)
{
    struct tombstone *last = &list->at[--list->count];

    for (; dropped < last; dropped++)
        dropped[0] = dropped[1];
}

static bool are_alike(const struct tombstone *a, const struct tombstone *b)
{
    return a->key == b->key && a->status == b->status && a->failed_member == b->failed_member &&
           __builtin_memcmp(a->openers, b->openers, sizeof a->openers) == 0;
}

void tombstones_add(struct tombstones *list, struct tombstone added)
{
    if (added.missing == 0)
        return;
    for (struct tombstone *each = list->at; each < list->at + list->count; each++) {
        if (are_alike(each, &added)) {
            added.copies += each->copies + 1;
            drop(list, each);
            break;
        }
    }
    if (list->count == TOMBSTONES_MAX)
        drop(list, list->at);
    list->at[list->count++] = added;
}

unsigned tombstones_take(struct tombstones *list, uint64_t key, unsigned member,
                         uint16_t *failed_member)
{
    struct tombstone *found = NULL;

    /* Members open in order, so the earliest group is the one that most of them have opened. */
    for (struct tombstone *each = list->at; each < list->at + list->count; each++)
        if (each->key == key && !mask_has(each->openers, (int)member) &&
            (!found || each->missing < found->missing))
            found = each;
    if (!found)
        return MEMBER_ALIVE;

    struct tombstone taken = *found;
    if (found->copies-- == 0)
        drop(list, found);
    taken.copies = 0;
    taken.missing--;
    mask_add(taken.openers, (int)member);
    tombstones_add(list, taken);
    *failed_member = taken.failed_member;
    return taken.status;
}
