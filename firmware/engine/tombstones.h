/*
 * What is left of groups that failed before every member had opened them. The k-th openings of a
 * key belong together, so a member that comes late must fail too, and not join the others' next
 * try. A tombstone tells it so, and lets the group's room go at once.
 */
#ifndef ENGINE_TOMBSTONES_H
#define ENGINE_TOMBSTONES_H

#include "mask.h"
#include "protocol.h"

enum { TOMBSTONES_MAX = 128 };

struct tombstone {
    uint64_t key;
    uint64_t openers[PAPERS_MASK_WORDS(ENGINE_RANKS)]; /* the members that know */
    uint32_t copies;                                   /* of this very failure, less one */
    uint16_t missing;                                  /* members yet to come */
    uint16_t failed_member;
    uint8_t status;
};

struct tombstones {
    uint32_t count;
    struct tombstone at[TOMBSTONES_MAX]; /* oldest first */
};

/* Keeps nothing if no member is missing. When the list is full, it drops the oldest. */
void tombstones_add(struct tombstones *list, struct tombstone added);

/* If this opening belongs to a group that has failed, counts it and gives the cause; else 0. */
unsigned tombstones_take(struct tombstones *list, uint64_t key, unsigned member,
                         uint16_t *failed_member);

#endif
