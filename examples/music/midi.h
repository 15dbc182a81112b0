/* The reader of Standard MIDI Files, bare (.mid, .kar) or in a RIFF wrapper (.rmi). */
#ifndef EXAMPLES_MUSIC_MIDI_H
#define EXAMPLES_MUSIC_MIDI_H

#include "score.h"

enum { MIDI_MAX_BYTES = 16 << 20 };

/*
 * Each fills an empty score, and leaves it empty on failure. On success `problem` gets a warning if
 * notes may be missing, and is otherwise left alone.
 */
bool midi_parse(const uint8_t *data, size_t size, score_t *score, problem_t *problem);
bool midi_load(const char *path, score_t *score, problem_t *problem);

#endif
