/* Writing benchmark results. */
#ifndef CLI_BENCH_REPORT_H
#define CLI_BENCH_REPORT_H

#include "results.h"

#include <stdio.h>

enum report_format { REPORT_TABLE, REPORT_CSV, REPORT_JSON, REPORT_SVG };

void report_table(FILE *out, const struct results *set, bool with_phases);
void report_csv(FILE *out, const struct results *set);
void report_json(FILE *out, const struct results *set);
void report_svg(FILE *out, const struct results *set);

/* The medians of two sets side by side, as a table, CSV or JSON. Gives an exit status. */
int report_comparison(FILE *out, enum report_format format, const struct results *before,
                      const struct results *after);

/* "measured", "emulated", or a phrase for a set that holds both. */
const char *report_timing(const struct results *set);

/* Writes text from a file or a user, with '?' for each control character. */
void report_text(FILE *out, const char *text);

#endif
