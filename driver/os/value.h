/*
 * Values as people type them, in options and environment variables. Blanks around a value and the
 * case of its words do not matter, nor does the locale.
 */
#ifndef DRIVER_OS_VALUE_H
#define DRIVER_OS_VALUE_H

#include <stdbool.h>
#include <stddef.h>

enum { VALUE_PROBLEM_MAX = 256, VALUE_SHOWN_MAX = 80 };

/*
 * The text without the blanks, line ends and pair of quotes that a file of settings leaves around
 * it; NULL if nothing is left. It lasts at least as long as `text`.
 */
const char *value_trim(const char *text);

/* value_trim() of an environment variable. */
const char *value_variable(const char *name);

/*
 * A box's name in its one spelling, such as "gpio:data=GPIO5" for "GPIO: Data = GPIO5". NULL stands
 * for $PAPERS_BOX, else shm. It outlasts `given`, unless memory runs out.
 */
const char *value_box(const char *given);

/* Whether value_box(given) is this driver's, with or without arguments. */
bool value_box_is(const char *given, const char *driver);

/*
 * These leave *value alone if `text` is NULL. For a bad text they give false, and a sentence in
 * `problem` that starts with `what`, the name of the option or variable.
 */

/* 1, true, yes or on; 0, false, no or off. */
bool value_flag(const char *what, const char *text, bool *value, char problem[VALUE_PROBLEM_MAX]);

bool value_integer(const char *what, const char *text, long long least, long long most,
                   long long *value, char problem[VALUE_PROBLEM_MAX]);

/* 64, 64B, 4k, 4KiB or 1MB, where k is always 1024. */
bool value_bytes(const char *what, const char *text, long long least, long long most,
                 long long *value, char problem[VALUE_PROBLEM_MAX]);

/* 2.5 or 2,5, but not the ambiguous 2,500. `unit`, unless NULL, may follow the number. */
bool value_number(const char *what, const char *text, const char *unit, double least, double most,
                  double *value, char problem[VALUE_PROBLEM_MAX]);

/*
 * 5s, 500 ms, 1m30s or 1:30, in seconds; "forever" gives INFINITY. A bare number counts in `unit`,
 * such as "s" or "ms".
 */
bool value_seconds(const char *what, const char *text, const char *unit, double *value,
                   char problem[VALUE_PROBLEM_MAX]);

/* Gives the index of one of `choices`, which end with NULL. */
bool value_choice(const char *what, const char *text, const char *const *choices, int *value,
                  char problem[VALUE_PROBLEM_MAX]);

/* The one of `choices` that `word` is likely a slip for, or NULL. */
const char *value_closest(const char *word, const char *const *choices);

/* The text for a message: cut to fit, with control characters as \r or \x1b. Gives `shown`. */
const char *value_show(const char *text, char shown[VALUE_SHOWN_MAX]);
#define VALUE_SHOW(text) value_show(text, (char[VALUE_SHOWN_MAX]){0})

#endif
