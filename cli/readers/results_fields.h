/* What the CSV and the JSON of results have in common: a row, built from named fields. */
#ifndef CLI_READERS_RESULTS_FIELDS_H
#define CLI_READERS_RESULTS_FIELDS_H

#include "cli/bench/results.h"
#include "input.h"
#include "numerals.h"

struct loader {
    struct input input;
    struct results *set;
    struct numerals numerals;
    struct result row;
    int has; /* a bit for each of needed_fields */
};

enum { NEEDED_FIELDS = 4 };
extern const char *const needed_fields[NEEDED_FIELDS];

/* Other fields are left alone, so that columns can be added within a version. */
bool field_is_read(const char *key);

/* Copies the text without its outer spaces, cut to fit. */
char *trim(char trimmed[FACT_VALUE_MAX], const char *text);

/* These complain, and give an exit status. */
int take_field(struct loader *loader, const char *key, const char *text);
int take_number(struct loader *loader, const char *key, double value);
int end_row(struct loader *loader);

int load_csv(struct loader *loader);
int load_json(struct loader *loader);

#endif
