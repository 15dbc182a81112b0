/*
 * Numbers as spreadsheets write them. 2.088 may be two, or two thousand; the other numbers of its
 * file say which.
 */
#ifndef CLI_READERS_NUMERALS_H
#define CLI_READERS_NUMERALS_H

#include <stdbool.h>

/* Start from zeros. */
struct numerals {
    bool point_seen, comma_seen; /* as the decimal mark, beyond doubt */
    char usual;                  /* the decimal mark to assume if neither was seen, or 0 */
};

enum numeral_outcome { NUMERAL_READ, NUMERAL_BAD, NUMERAL_AMBIGUOUS };

/* Show it every number of the file before reading any. */
void numerals_learn(struct numerals *numerals, const char *text);

enum numeral_outcome numeral_read(const struct numerals *numerals, const char *text, bool is_count,
                                  double *value);

#endif
