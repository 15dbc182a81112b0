/* A performance as one recording: each node's part, as late as the node was, and their sum. */
#ifndef EXAMPLES_MUSIC_MIXER_H
#define EXAMPLES_MUSIC_MIXER_H

#include "perform.h"
#include "synth.h"

typedef struct {
    synth_t *synth;
    size_t next, next_strike; /* its places in the sequence; the strike is its own */
    double lateness;          /* of its latest strike */
} part_t;

/* Start from zeros. */
typedef struct {
    part_t parts[PAPERS_MAX_NODES];
    int part_count, nodes;
    const messages_t *sequence;
    const played_t *played;
    int64_t position, frames; /* the next frame, and how many there are */
} mixer_t;

/* Each leaves the mixer closed if it fails. With the tone, the nodes stand from left to right. */
bool mixer_open_tone(mixer_t *mixer, int nodes, size_t voices);
bool mixer_open_fluid(mixer_t *mixer, int nodes, const char *soundfont, size_t voices,
                      problem_t *problem);
void mixer_close(mixer_t *mixer);

void mixer_start(mixer_t *mixer, const messages_t *sequence, const played_t *played);
void mixer_render(mixer_t *mixer, frame_t block[SYNTH_BLOCK]);

#endif
