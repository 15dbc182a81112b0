/* The built-in piece: the opening of Pachelbel's Canon in D, for three voices and a ground bass. */
#ifndef EXAMPLES_MUSIC_CANON_H
#define EXAMPLES_MUSIC_CANON_H

#include "score.h"

/* Fills an empty score. */
bool canon_load(score_t *score, problem_t *problem);

#endif
