#include "value.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define DIGITS "0123456789"

/* The last two come with pasted text and Windows editors: a no-break space, a byte order mark. */
static const char *const blanks[] = {" ", "\t", "\r", "\n", "\v", "\f", "\xc2\xa0", "\xef\xbb\xbf"};

static const char *skip_blanks(const char *text)
{
    for (size_t i = 0; i < COUNT(blanks);) {
        size_t length = strlen(blanks[i]);
        bool found = strncmp(text, blanks[i], length) == 0;
        text += found ? length : 0;
        i = found ? 0 : i + 1;
    }
    return text;
}

static size_t length_before_blanks(const char *text)
{
    const char *end = text;
    for (const char *at = text; *(at = skip_blanks(at));)
        end = ++at;
    return (size_t)(end - text);
}

/* Keeps one copy of each text for good, so that callers have nothing to free. NULL if it cannot. */
static const char *intern(const char *text, size_t length)
{
    struct copy {
        struct copy *next;
        char text[];
    };
    static struct copy *_Atomic copies;
    for (const struct copy *copy = copies; copy; copy = copy->next)
        if (strlen(copy->text) == length && memcmp(copy->text, text, length) == 0)
            return copy->text;
    struct copy *copy = calloc(1, sizeof *copy + length + 1);
    if (!copy)
        return NULL;
    memcpy(copy->text, text, length);
    while (!atomic_compare_exchange_weak(&copies, &copy->next, copy))
        continue;
    return copy->text;
}

const char *value_trim(const char *text)
{
    if (!text)
        return NULL;
    text = skip_blanks(text);
    size_t length = length_before_blanks(text);
    if (length >= 2 && (*text == '"' || *text == '\'') &&
        strchr(text + 1, *text) == text + length - 1) {
        text++;
        length -= 2;
    }
    if (length == 0)
        return NULL;
    const char *kept = text[length] ? intern(text, length) : NULL;
    return kept ? kept : text;
}

const char *value_variable(const char *name)
{
    return value_trim(getenv(name));
}

const char *value_show(const char *text, char shown[VALUE_SHOWN_MAX])
{
    enum { ROOM = VALUE_SHOWN_MAX - sizeof "\\x00..." };
    size_t used = 0;
    for (; *text && used < ROOM; text++) {
        unsigned char byte = (unsigned char)*text;
        bool is_c1 = byte == 0xc2 && ((unsigned char)text[1] & 0xe0) == 0x80;
        if (is_c1)
            byte = (unsigned char)*++text;
        if (byte == '\r' || byte == '\n' || byte == '\t')
            used += (size_t)sprintf(shown + used, "\\%c", "tn..r"[byte - '\t']);
        else if (byte < ' ' || byte == 0x7f || is_c1)
            used += (size_t)sprintf(shown + used, "\\x%02x", byte);
        else
            shown[used++] = *text;
    }
    snprintf(shown + used, VALUE_SHOWN_MAX - used, "%s", *text ? "..." : "");
    return shown;
}

/* Not tolower(), which in a Turkish locale does not take I to i. */
static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

const char *value_box(const char *given)
{
    const char *text = given ? value_trim(given) : value_variable("PAPERS_BOX");
    if (!text)
        return given ? "" : "shm";
    char *name = malloc(strlen(text) + 1);
    if (!name)
        return text;
    size_t used = 0;
    /* Serial numbers, and the kernel's names for chips and lines, keep their case. */
    const char *whole = text;
    for (bool keeps_case = false; *text;) {
        if (*skip_blanks(text) && strchr(":,=", *skip_blanks(text))) {
            text = skip_blanks(text);
            bool serial_follows =
                used == 3 && (memcmp(name, "usb", 3) == 0 || memcmp(name, "hid", 3) == 0);
            keeps_case = *text == '=' || (*text == ':' && (keeps_case || serial_follows));
            name[used++] = *text;
            text = skip_blanks(text + 1);
        } else {
            name[used++] = (char)(keeps_case ? *text : lower(*text));
            text++;
        }
    }
    const char *kept = intern(name, used);
    free(name);
    return kept ? kept : whole;
}

bool value_box_is(const char *given, const char *driver)
{
    const char *box = value_box(given);
    return strcspn(box, ":") == strlen(driver) && strncmp(box, driver, strlen(driver)) == 0;
}

static bool spells(const char *text, size_t length, const char *word)
{
    if (strlen(word) != length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (lower(text[i]) != lower(word[i]))
            return false;
    return true;
}

static bool is_word(const char *text, const char *word)
{
    text = skip_blanks(text);
    return spells(text, length_before_blanks(text), word);
}

static int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (is_word(text, words[i]))
            return i;
    return -1;
}

__attribute__((format(printf, 4, 5))) static bool
refuse(char problem[VALUE_PROBLEM_MAX], const char *what, const char *text, const char *format, ...)
{
    char wanted[VALUE_PROBLEM_MAX / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(wanted, sizeof wanted, format, arguments);
    va_end(arguments);
    snprintf(problem, VALUE_PROBLEM_MAX, "%.32s must be %s, not \"%.79s\"", what, wanted,
             VALUE_SHOW(text));
    return false;
}

static bool add_hint(char problem[VALUE_PROBLEM_MAX], const char *format, const char *hint)
{
    size_t used = strlen(problem);
    if (hint)
        snprintf(problem + used, VALUE_PROBLEM_MAX - used, format, hint);
    return false;
}

static bool explain_comma(char problem[VALUE_PROBLEM_MAX], const char *text)
{
    return add_hint(problem, ": %s",
                    strchr(text, ',') ? "write a decimal point, and nothing between thousands"
                                      : NULL);
}

bool value_flag(const char *what, const char *text, bool *value, char problem[VALUE_PROBLEM_MAX])
{
    static const char *const words[] = {"0",       "1",      "false",    "true",    "no", "yes",
                                        "off",     "on",     "n",        "y",       "f",  "t",
                                        "disable", "enable", "disabled", "enabled", NULL};
    if (!text)
        return true;
    int index = find_word(text, words);
    if (index < 0)
        return refuse(problem, what, text, "0 or 1 (or no, yes, false, true, off, on)");
    *value = index % 2;
    return true;
}

/* Gives what follows the number, or NULL if there is none that fits. */
static const char *read_whole(const char *text, long long *number)
{
    char *end;
    text = skip_blanks(text);
    errno = 0;
    *number = strtoll(text, &end, 10);
    return end == text || errno ? NULL : end;
}

bool value_integer(const char *what, const char *text, long long least, long long most,
                   long long *value, char problem[VALUE_PROBLEM_MAX])
{
    if (!text)
        return true;
    long long number;
    const char *rest = read_whole(text, &number);
    if (!rest || *skip_blanks(rest) || number < least || number > most)
        return refuse(problem, what, text, "a whole number from %lld to %lld", least, most);
    *value = number;
    return true;
}

bool value_bytes(const char *what, const char *text, long long least, long long most,
                 long long *value, char problem[VALUE_PROBLEM_MAX])
{
    enum { SPELLINGS = 3 };
    static const char *const units[] = {"",   "b",   "bytes", "k",  "kb",  "kib", "m",
                                        "mb", "mib", "g",     "gb", "gib", NULL};
    if (!text)
        return true;
    long long number;
    const char *rest = read_whole(text, &number);
    int unit = rest ? find_word(rest, units) : -1;
    if (unit < 0 || __builtin_mul_overflow(number, 1LL << 10 * (unit / SPELLINGS), &number) ||
        number < least || number > most)
        return refuse(problem, what, text, "from %lld to %lld bytes", least, most);
    *value = number;
    return true;
}

/* As read_whole(). Unlike strtod(), it takes no hexadecimal, "nan" or "inf". */
static const char *read_decimal(const char *text, double *number)
{
    char copy[64], *end;
    text = skip_blanks(text);
    size_t length = strspn(text, DIGITS "+-.,eE");
    if (length >= sizeof copy)
        return NULL;
    memcpy(copy, text, length);
    copy[length] = '\0';
    char *comma = strchr(copy, ',');
    size_t decimals = comma ? strspn(comma + 1, DIGITS) : 0;
    if (decimals > 0 && (decimals != 3 || *copy == '0'))
        *comma = '.';

    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    *number = strtod_l(copy, &end, plain);
    freelocale(plain);
    return end == copy ? NULL : text + (end - copy);
}

bool value_number(const char *what, const char *text, const char *unit, double least, double most,
                  double *value, char problem[VALUE_PROBLEM_MAX])
{
    if (!text)
        return true;
    double number;
    const char *rest = read_decimal(text, &number);
    if (!rest || (*skip_blanks(rest) && !(unit && is_word(rest, unit))) || number < least ||
        number > most)
        return refuse(problem, what, text, "a number from %.10g to %.10g", least, most) ||
               explain_comma(problem, text);
    *value = number;
    return true;
}

/* Gives NAN for an unknown unit. Dividing makes 300ms the same double as 0.3. */
static double in_seconds(double number, const char *unit, size_t length)
{
    static const struct {
        double seconds, parts;
        const char *names[6];
    } units[] = {
        {1, 1e9, {"ns", "nsec", "nanoseconds"}},
        {1, 1e6, {"us", "\xc2\xb5s", "\xce\xbcs", "usec", "microseconds"}},
        {1, 1e3, {"ms", "msec", "millisecond", "milliseconds"}},
        {1, 1, {"s", "sec", "secs", "second", "seconds"}},
        {60, 1, {"m", "min", "mins", "minute", "minutes"}},
        {3600, 1, {"h", "hr", "hrs", "hour", "hours"}},
        {86400, 1, {"d", "day", "days"}},
    };
    for (size_t i = 0; i < COUNT(units); i++)
        for (const char *const *name = units[i].names; *name; name++)
            if (spells(unit, length, *name))
                return number * units[i].seconds / units[i].parts;
    return NAN;
}

/* 1:30 or 1:00:30, as players and schedulers write it. */
static double read_clock_time(const char *text)
{
    double total = 0, part;
    for (int parts = 0; parts < 3; parts++, text++) {
        text = read_decimal(text, &part);
        if (!text || part < 0 || (parts > 0 && part >= 60))
            return NAN;
        total = total * 60 + part;
        if (*text != ':')
            return *skip_blanks(text) ? NAN : total;
    }
    return NAN;
}

static double read_duration(const char *text, const char *bare_unit)
{
    if (strchr(text, ':'))
        return read_clock_time(text);
    double total = 0;
    const char *at = text;
    do {
        double number;
        const char *unit = read_decimal(at, &number);
        if (!unit || number < 0)
            return NAN;
        unit = skip_blanks(unit);
        if (!*unit && at == text)
            return in_seconds(number, bare_unit, strlen(bare_unit));
        for (at = unit; *at && !strchr(DIGITS ".", *at) && skip_blanks(at) == at;)
            at++;
        total += in_seconds(number, unit, (size_t)(at - unit));
    } while (*skip_blanks(at));
    return total;
}

bool value_seconds(const char *what, const char *text, const char *unit, double *value,
                   char problem[VALUE_PROBLEM_MAX])
{
    static const char *const endless[] = {"forever", "never",    "none",     "off",
                                          "inf",     "infinite", "infinity", NULL};
    if (!text)
        return true;
    double seconds = find_word(text, endless) >= 0 ? INFINITY : read_duration(text, unit);
    if (isnan(seconds))
        return refuse(problem, what, text, "a time, such as 2.5s, 500ms or 1m30s") ||
               explain_comma(problem, text);
    *value = seconds;
    return true;
}

bool value_choice(const char *what, const char *text, const char *const *choices, int *value,
                  char problem[VALUE_PROBLEM_MAX])
{
    if (!text)
        return true;
    int index = find_word(text, choices);
    if (index >= 0) {
        *value = index;
        return true;
    }
    char list[VALUE_PROBLEM_MAX] = "";
    for (int i = 0; choices[i]; i++)
        add_hint(list, i == 0 ? "%s" : choices[i + 1] ? ", %s" : " or %s", choices[i]);
    return refuse(problem, what, text, "%s", list) ||
           add_hint(problem, "; did you mean %s?", value_closest(text, choices));
}

enum { WORD_MAX = 32 };

static size_t least_of(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many letters must be added, dropped, changed or swapped with their neighbour. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, WORD_MAX), columns = strnlen(b, WORD_MAX);
    size_t cost[WORD_MAX + 1][WORD_MAX + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = least_of(least_of(cost[i - 1][j], cost[i][j - 1]) + 1,
                                  cost[i - 1][j - 1] + (lower(a[i - 1]) != lower(b[j - 1])));
            if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) &&
                lower(a[i - 2]) == lower(b[j - 1]))
                cost[i][j] = least_of(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *value_closest(const char *word, const char *const *choices)
{
    size_t length = strlen(word), best = length < 5 ? 4 : 6;
    const char *closest = NULL;
    for (; *choices; choices++) {
        size_t shared = least_of(length, strlen(*choices)), same = 0;
        while (same < shared && lower(word[same]) == lower((*choices)[same]))
            same++;
        /* In half edits: that one word is short for the other counts as three. */
        size_t distance = 2 * edit_distance(word, *choices);
        if (same == shared && shared >= 3)
            distance = least_of(distance, 3);
        if (distance < best && distance < 2 * length) {
            best = distance;
            closest = *choices;
        }
    }
    return closest;
}
