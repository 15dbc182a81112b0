/* General MIDI through FluidSynth. fluid_library.c or fluid_none.c provides it. */
#ifndef EXAMPLES_MUSIC_FLUID_H
#define EXAMPLES_MUSIC_FLUID_H

#include "synth.h"

/* `soundfont` is NULL for the system's. `voices` is the most notes at once. NULL on failure. */
synth_t *fluid_open(const char *soundfont, size_t voices, problem_t *problem);

/* The file that it loaded. */
const char *fluid_soundfont(const synth_t *synth);

#endif
