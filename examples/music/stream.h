/*
 * Puts notes into a sound card's stream so that they are heard at given times on the host's clock.
 * The card's crystal is not the host's, so the link between frames and time is measured all along.
 */
#ifndef EXAMPLES_MUSIC_STREAM_H
#define EXAMPLES_MUSIC_STREAM_H

#include "synth.h"

typedef struct {
    const message_t *message;
    bool own;
    double heard_at;
} cue_t;

typedef struct {
    synth_t *synth;
    int64_t position; /* the number of the next frame */
    cue_t *cues;
    size_t next, count, capacity;
    double latency; /* seconds from the card to the ear, which the card cannot know */
    double epoch;   /* when frame 0 would have been heard, had the card kept its nominal rate */
    int readings;
    int late_notes; /* those whose frame had already gone to the card */
} stream_t;

void stream_init(stream_t *stream, synth_t *synth, double latency);
void stream_free(stream_t *stream);

/* Takes a reading: at `now`, the card had yet to play `queued` of the frames rendered so far. */
void stream_observe(stream_t *stream, double now, double queued);

/* Forgets all readings, after a break in the sound. */
void stream_restart(stream_t *stream);

/* The message must last. It never overtakes an earlier one. False if memory is short. */
bool stream_add(stream_t *stream, const message_t *message, bool own, double heard_at);

void stream_render(stream_t *stream, frame_t block[SYNTH_BLOCK]);

#endif
