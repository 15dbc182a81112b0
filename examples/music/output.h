/* The files that node 0 writes about a performance. */
#ifndef EXAMPLES_MUSIC_OUTPUT_H
#define EXAMPLES_MUSIC_OUTPUT_H

#include "cli/common/replacement.h"
#include "mixer.h"

/* Start from zeros. */
typedef struct {
    const char *path; /* NULL unless it is wanted */
    struct replacement replacement;
} output_t;

/* Before the music starts, so that a bad path shows then. A file keeps what it holds. */
bool output_prepare(output_t *output, const char *path, problem_t *problem);

/* Each replaces the file whole, or not at all. */
bool output_wav(output_t *output, mixer_t *mixer, problem_t *problem);
bool output_log(output_t *output, const score_t *score, const played_t *played, problem_t *problem);

#endif
