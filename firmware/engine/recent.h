/*
 * The job's last few different calls, newest first. Nodes and boxes keep the same list, so that a
 * node can name one of them in place of describing it.
 */
#ifndef ENGINE_RECENT_H
#define ENGINE_RECENT_H

#include "plan.h"

/* A descriptor, aligned. */
struct engine_call {
    uint32_t signature, count;
};

struct recent_call {
    struct engine_call call;
    struct plan plan;
};

struct recent_calls {
    uint32_t count;
    struct recent_call at[1 + PROTOCOL_RECALLS];
};

/* These two give a place in the list, or its count if there is none. */
static inline unsigned recent_find(const struct recent_calls *recent, struct engine_call call)
{
    unsigned place = 0;

    while (place < recent->count && (recent->at[place].call.signature != call.signature ||
                                     recent->at[place].call.count != call.count))
        place++;
    return place;
}

/* The call that a PICK stands for: the newest whose parts pick a member. */
static inline unsigned recent_picker(const struct recent_calls *recent)
{
    unsigned place = 0;

    while (place < recent->count && !recent->at[place].plan.lead)
        place++;
    return place;
}

/* Puts `newest` first, and drops what was at `place`. */
static inline void recent_promote(struct recent_calls *recent, unsigned place,
                                  struct recent_call newest)
{
    for (struct recent_call *to = &recent->at[place]; to != recent->at; to--)
        *to = to[-1];
    recent->at[0] = newest;
}

static inline void recent_note(struct recent_calls *recent, struct recent_call newest)
{
    unsigned place = recent_find(recent, newest.call);

    if (place > PROTOCOL_RECALLS)
        place--;
    else if (place == recent->count)
        recent->count++;
    recent_promote(recent, place, newest);
}

#endif
