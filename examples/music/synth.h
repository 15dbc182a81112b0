/* The synthesiser: any number of struck, mellow tones, in 16-bit stereo. */
#ifndef EXAMPLES_MUSIC_SYNTH_H
#define EXAMPLES_MUSIC_SYNTH_H

#include "score.h"

enum { SYNTH_RATE = 44100, SYNTH_BLOCK = 256, SYNTH_TABLE = 1024 };

#define SYNTH_RELEASE 0.08 /* seconds for which a note fades after its end */

typedef struct {
    int16_t left, right;
} frame_t;

typedef struct voice voice_t;

typedef struct {
    int64_t position; /* the number of the next frame */
    float gain;
    voice_t *voices;
    size_t count, capacity;
    float sine[SYNTH_TABLE + 1], overtones[SYNTH_TABLE + 1];
} synth_t;

/* `voices`, the most notes that will sound at once, sets the volume. */
void synth_init(synth_t *synth, size_t voices);
void synth_free(synth_t *synth);

/* Starts a note at a frame, or at once if that has passed. `pan` is 0 for left, to 1 for right. */
bool synth_start(synth_t *synth, const note_t *note, int64_t frame, double pan);

void synth_render(synth_t *synth, frame_t block[SYNTH_BLOCK]);

#endif
