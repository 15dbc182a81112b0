/* A profile: how long each collective may be and still go to the box. See papers(1). */
#ifndef SHIM_PROFILE_H
#define SHIM_PROFILE_H

#include "calls.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROFILE_FORMAT "papers-profile"
enum { PROFILE_VERSION = 1, PROFILE_RULES_MAX = 512, PROFILE_PROBLEM_MAX = 400 };
enum { PROFILE_CALLS = CALL_BARRIER + 1, LIMIT_MAX = 1 << 24, ANY_RANKS = UINT16_MAX };

struct rule {
    uint16_t call;
    uint16_t ranks; /* it is for groups of up to this many */
    uint32_t bytes; /* in the longest buffer that any rank passes; 0 for never */
};

/* It holds no pointer, so it can be sent to another rank. */
struct profile {
    char box[16]; /* the driver that it is for, or "" for any */
    int count;
    struct rule rules[PROFILE_RULES_MAX];
};

/* On failure these say why, with the line's number, and leave the profile empty. */
bool profile_parse(struct profile *profile, const char *text, size_t length,
                   char problem[PROFILE_PROBLEM_MAX]);
bool profile_load(struct profile *profile, const char *file, char problem[PROFILE_PROBLEM_MAX]);

/* The call's rule for the fewest ranks that covers a group of this size, or NULL. */
const struct rule *profile_find(const struct profile *profile, call_kind call, int ranks);

#endif
