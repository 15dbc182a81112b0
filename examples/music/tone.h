/* The synthesiser that needs nothing: a struck, mellow tone for every instrument. */
#ifndef EXAMPLES_MUSIC_TONE_H
#define EXAMPLES_MUSIC_TONE_H

#include "synth.h"

#define TONE_RELEASE 0.08 /* seconds for which a note fades after its end */

/*
 * `voices`, the most notes that will sound at once, sets the volume. Channels with no pan of their
 * own sound at `position`: 0 for left, to 1 for right. NULL if memory is short.
 */
synth_t *tone_open(size_t voices, double position);

#endif
