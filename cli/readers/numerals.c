#include "numerals.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { NUMERAL_MAX = 64 };

/* Spaces of three widths, and apostrophes, part thousands and nothing else. */
static size_t thousands_mark_at(const char *text, char decimal_mark)
{
    const char *const marks[] = {
        decimal_mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "’"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strncmp(text, marks[i], strlen(marks[i])) == 0)
            return strlen(marks[i]);
    return 0;
}

/* False if the text is no number with that decimal mark. */
static bool read_with(const char *text, char decimal_mark, double *value)
{
    char plain[NUMERAL_MAX], *to = plain, *end;
    if (strlen(text) >= sizeof plain)
        return false;
    if (*text == '+' || *text == '-')
        *to++ = *text++;
    size_t digits = strspn(text, DIGITS);
    bool may_have_thousands = digits >= 1 && digits <= 3 && *text != '0';
    to = mempcpy(to, text, digits);
    text += digits;
    for (size_t mark; may_have_thousands && (mark = thousands_mark_at(text, decimal_mark));
         text += mark + 3) {
        if (strspn(text + mark, DIGITS) != 3 || strpbrk(text, "eE"))
            return false;
        to = mempcpy(to, text + mark, 3);
    }
    if (*text == decimal_mark) {
        *to++ = '.';
        text++;
    }
    if (text[strspn(text, DIGITS "eE+-")])
        return false;
    memcpy(to, text, strlen(text) + 1);
    *value = strtod(plain, &end);
    return end > plain && !*end;
}

void numerals_learn(struct numerals *numerals, const char *text)
{
    double value;
    bool with_point = read_with(text, '.', &value), with_comma = read_with(text, ',', &value);
    numerals->point_seen |= with_point && !with_comma;
    numerals->comma_seen |= with_comma && !with_point;
}

enum numeral_outcome numeral_read(const struct numerals *numerals, const char *text, bool is_count,
                                  double *value)
{
    double with_point = 0, with_comma = 0;
    bool point_fits = read_with(text, '.', &with_point),
         comma_fits = read_with(text, ',', &with_comma);
    *value = point_fits ? with_point : with_comma;
    if (!point_fits || !comma_fits || with_point == with_comma)
        return point_fits || comma_fits ? NUMERAL_READ : NUMERAL_BAD;

    int mark = strchr(text, '.') ? '.' : ',';
    bool known = numerals->point_seen != numerals->comma_seen;
    int decimal_mark = known                  ? (numerals->point_seen ? '.' : ',')
                       : numerals->point_seen ? 0
                                              : numerals->usual;
    *value = decimal_mark == '.' ? with_point : with_comma;
    /* A guess never makes thousands, and a count of 1.000 is too unlikely to be taken for 1. */
    return (mark == decimal_mark ? !is_count : known) ? NUMERAL_READ : NUMERAL_AMBIGUOUS;
}
