/* The view with no colours: a line for each beat, with a column for each node's LED and notes. */
#ifndef EXAMPLES_MUSIC_DISPLAY_H
#define EXAMPLES_MUSIC_DISPLAY_H

#include "score.h"

typedef struct {
    const note_t *notes; /* those that start now */
    const int *owners;
    size_t count;
    const note_t *const *held; /* of each node: the note that ends last, or NULL */
    int nodes;
    bool sync; /* without it no node waits at a barrier, so no LED is red */
} beat_view_t;

void display_heading(int nodes);
void display_beat(const beat_view_t *beat);

#endif
