/* A set of benchmark results, with the facts that a repeat of them needs. */
#ifndef CLI_BENCH_RESULTS_H
#define CLI_BENCH_RESULTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RESULTS_FORMAT "papers-bench"
enum { RESULTS_VERSION = 1, RESULTS_MAX = 10000, FACTS_MAX = 256 };
enum { RESULT_NAME_MAX = 64, FACT_VALUE_MAX = 256 };

enum figure { MEDIAN, P99, WORST, SKEW, SEND, WAIT, BOX, RECEIVE, FIGURES };
extern const char *const figure_names[FIGURES];

struct result {
    char op[RESULT_NAME_MAX];
    char path[RESULT_NAME_MAX]; /* "box", "mpi", "mpi:ALGORITHM" or "shim" */
    size_t bytes;               /* in one node's vector */
    int nodes;
    bool emulated;
    uint64_t calls;
    double us[FIGURES]; /* NaN where there is none; there is always a median */
};

struct fact {
    char section[RESULT_NAME_MAX], key[RESULT_NAME_MAX], value[FACT_VALUE_MAX];
};

/* Start from zeroes. */
struct results {
    struct result *rows;
    int count;
    struct fact *facts;
    int fact_count;
};

/* A row of the path "box", with no figures. */
struct result result_blank(void);

/* Whether two rows differ in nothing but their size. */
bool result_same_series(const struct result *a, const struct result *b);

/* False if the set is full, or memory is short. */
bool results_add(struct results *set, const struct result *row);

/* The row with the op, path, size and nodes of `like`, or NULL. */
const struct result *results_find(const struct results *set, const struct result *like);

/* Whether any row has a path other than "box". */
bool results_have_paths(const struct results *set);

/* Adds or replaces a fact, cut to fit. */
void results_note(struct results *set, const char *section, const char *key, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));

/* "" if there is none. */
const char *results_fact(const struct results *set, const char *section, const char *key);

void results_free(struct results *set);

#endif
