/* A score as a synthesiser takes it: one list of messages, in the order of playing. */
#ifndef EXAMPLES_MUSIC_SEQUENCE_H
#define EXAMPLES_MUSIC_SEQUENCE_H

#include "score.h"

/* Fills an empty list, which ends where the last sound is let go. False if memory is short. */
bool sequence_make(const score_t *score, messages_t *sequence);

/* The time of its last message. */
double sequence_length(const messages_t *sequence);

#endif
