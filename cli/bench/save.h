/* The files that a run is to leave behind. */
#ifndef CLI_BENCH_SAVE_H
#define CLI_BENCH_SAVE_H

#include "report.h"

enum { SAVES_MAX = 8 };

struct saves {
    const char *names[SAVES_MAX];
    enum report_format formats[SAVES_MAX];
    int count;
};

/* The name's ending gives the format. Exits on a bad one. */
void saves_add(struct saves *saves, const char *name);

/*
 * These complain, and give an exit status. The check comes before the run, and changes no file. It
 * covers the profile to be written too, and refuses to replace an input. Either may be NULL.
 */
int saves_check(const struct saves *saves, const char *profile, const char *input);
int saves_write(const struct saves *saves, const struct results *set);

void save_to_stream(FILE *out, enum report_format format, const struct results *set,
                    bool with_phases);

/* Whether the file starts as results do, in CSV or JSON. */
bool holds_results(const char *name);

#endif
