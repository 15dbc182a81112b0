/* What turns one node's MIDI messages into sound, a block at a time: tone.h or fluid.h. */
#ifndef EXAMPLES_MUSIC_SYNTH_H
#define EXAMPLES_MUSIC_SYNTH_H

#include "score.h"

enum { SYNTH_RATE = 44100, SYNTH_BLOCK = 256 };

typedef struct {
    int16_t left, right;
} frame_t;

typedef struct {
    float left[SYNTH_BLOCK], right[SYNTH_BLOCK];
} mix_t;

typedef struct synth synth_t;

struct synth {
    /* A note that is not the node's `own` makes no sound, but may cut off one that is. */
    void (*play)(synth_t *synth, const message_t *message, bool own);
    void (*render)(synth_t *synth, float *left, float *right, int frames); /* which it adds to */
    void (*close)(synth_t *synth);
    double tail;  /* seconds for which it may sound after the last message */
    int rendered; /* frames of the present block */
};

/* Adds sound up to a frame of the block, unless that has passed, and plays the message there. */
void synth_play_at(synth_t *synth, mix_t *mix, int64_t frame, const message_t *message, bool own);
void synth_finish_block(synth_t *synth, mix_t *mix);

/* NULL is ignored. */
void synth_close(synth_t *synth);

void mix_to_frames(const mix_t *mix, frame_t block[SYNTH_BLOCK]);

#endif
