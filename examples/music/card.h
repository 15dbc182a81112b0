/* A node's sound card, fed by a thread of its own. card_alsa.c or card_none.c provides it. */
#ifndef EXAMPLES_MUSIC_CARD_H
#define EXAMPLES_MUSIC_CARD_H

#include "synth.h"

typedef struct card card_t;

/*
 * Starts playing silence, or returns NULL. `latency` is the delay beyond the card, in seconds. The
 * card uses `synth` until it is closed.
 */
card_t *card_open(const char *device, synth_t *synth, double latency, problem_t *problem);

/* How long before it is to be heard a note must be given. */
double card_notice(const card_t *card);

/* Messages take effect in the order given. `heard_at` is on host_time(). */
void card_play(card_t *card, const message_t *message, bool own, double heard_at);

/* Counts the breaks in the sound and the late notes. Returns false if the card has failed. */
bool card_status(card_t *card, int *glitches, problem_t *problem);

/* Stops at once. NULL is ignored. */
void card_close(card_t *card);

#endif
