/* Pairing one track's strikes and releases into notes. */
#ifndef EXAMPLES_MUSIC_KEYBOARD_H
#define EXAMPLES_MUSIC_KEYBOARD_H

#include "score.h"

/* Start from zeros. */
typedef struct {
    struct stroke *strokes;
    size_t count, capacity;
    struct key_state *keys;
} keyboard_t;

/* In order of time. A velocity of 0 is a release. These give false if memory is short. */
bool keyboard_add(keyboard_t *keyboard, double time, uint32_t order, uint8_t channel, uint8_t key,
                  uint8_t velocity);

/* Adds the notes of a track that ends at `end`, and makes ready for the next track. */
bool keyboard_finish(keyboard_t *keyboard, double end, score_t *score);

void keyboard_free(keyboard_t *keyboard);

#endif
