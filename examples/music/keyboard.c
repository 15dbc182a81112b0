/*
 * A release ends the oldest note of its key. One missing release would then shift all the later
 * ones, so the strikes that have none are found first, as unclosed brackets are, and set aside.
 */
#include "keyboard.h"

#include <stdlib.h>

struct stroke {
    double time, end;
    uint32_t order, release_order;
    size_t next; /* the key's next strike that has a release, counted from 1 */
    uint8_t channel, key, velocity;
};

struct key_state {
    size_t spare_releases;
    double following, later; /* the times of the next stroke, and of the next at a later time */
    size_t oldest;           /* the first strike that waits for its release, counted from 1 */
};

bool keyboard_add(keyboard_t *keyboard, double time, uint32_t order, uint8_t channel, uint8_t key,
                  uint8_t velocity)
{
    struct stroke *strokes =
        make_room(keyboard->strokes, &keyboard->capacity, keyboard->count, sizeof *strokes);
    if (!strokes)
        return false;
    keyboard->strokes = strokes;
    strokes[keyboard->count++] = (struct stroke){
        .time = time, .order = order, .channel = channel, .key = key, .velocity = velocity};
    return true;
}

static struct key_state *key_of(const keyboard_t *keyboard, const struct stroke *stroke)
{
    return &keyboard->keys[stroke->channel * KEYS + stroke->key];
}

/* A note with no release lasts until its key is next touched, and a drum for no time. */
static void set_aside_unreleased(keyboard_t *keyboard)
{
    for (size_t number = keyboard->count; number > 0; number--) {
        struct stroke *stroke = &keyboard->strokes[number - 1];
        struct key_state *key = key_of(keyboard, stroke);
        if (key->following > stroke->time)
            key->later = key->following;
        key->following = stroke->time;
        if (stroke->velocity == 0) {
            key->spare_releases++;
        } else if (key->spare_releases == 0) {
            stroke->end = stroke->channel == DRUM_CHANNEL ? stroke->time : key->later;
        } else {
            key->spare_releases--;
            stroke->next = key->oldest;
            key->oldest = number;
        }
    }
}

static void pair_releases(keyboard_t *keyboard)
{
    for (size_t i = 0; i < keyboard->count; i++) {
        const struct stroke *release = &keyboard->strokes[i];
        struct key_state *key = key_of(keyboard, release);
        if (release->velocity > 0 || key->oldest == 0 || key->oldest > i)
            continue;
        struct stroke *strike = &keyboard->strokes[key->oldest - 1];
        strike->end = release->time;
        strike->release_order = release->order;
        key->oldest = strike->next;
    }
}

bool keyboard_finish(keyboard_t *keyboard, double end, score_t *score)
{
    if (!keyboard->keys && !(keyboard->keys = calloc(CHANNELS * KEYS, sizeof *keyboard->keys)))
        return false;
    for (size_t i = 0; i < keyboard->count; i++)
        *key_of(keyboard, &keyboard->strokes[i]) =
            (struct key_state){.following = end, .later = end};
    set_aside_unreleased(keyboard);
    pair_releases(keyboard);

    bool ok = true;
    for (size_t i = 0; ok && i < keyboard->count; i++) {
        const struct stroke *stroke = &keyboard->strokes[i];
        note_t note = {.start = stroke->time,
                       .end = stroke->end,
                       .strike_order = stroke->order,
                       .release_order = stroke->release_order,
                       .channel = stroke->channel,
                       .key = stroke->key,
                       .velocity = stroke->velocity};
        ok = note.velocity == 0 || score_add(score, note);
    }
    keyboard->count = 0;
    return ok;
}

void keyboard_free(keyboard_t *keyboard)
{
    free(keyboard->strokes);
    free(keyboard->keys);
}
