/* The command line. */
#ifndef EXAMPLES_MUSIC_OPTIONS_H
#define EXAMPLES_MUSIC_OPTIONS_H

#include "score.h"

typedef struct {
    const char *file, *wav, *log, *device, *soundfont; /* NULL if not given */
    double from, to;                                   /* seconds */
    double latency;                                    /* seconds */
    double drift;                                      /* a fraction; negative if not given */
    bool list, live, no_sync, tone, quiet, help, version;
} options_t;

extern const char options_usage[];

bool options_parse(int argc, char **argv, options_t *options, problem_t *problem);

/* Copies a device's name, with the rank in place of each "%r". Fails if it does not fit. */
bool options_device(const char *pattern, int rank, char *name, size_t size);

#endif
