/* This runs inside users' programs, so nothing in it may depend on their locale. */
#include "profile.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILE_BYTES_MAX = 1 << 20, WORDS_MAX = 4, WORD_BYTES_MAX = 40 };

typedef char word[WORD_BYTES_MAX];

struct parser {
    struct profile *profile;
    char *problem;
    int line;
    bool has_version;
    word words[WORDS_MAX];
    int count;
    int lines[PROFILE_RULES_MAX]; /* of each rule */
};

__attribute__((format(printf, 2, 3))) static bool refuse(const struct parser *parser,
                                                         const char *format, ...)
{
    int length = snprintf(parser->problem, PROFILE_PROBLEM_MAX, "line %d: ", parser->line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->problem + length, (size_t)(PROFILE_PROBLEM_MAX - length), format, arguments);
    va_end(arguments);
    return false;
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool same(const char *a, const char *b)
{
    for (; *a && lower(*a) == lower(*b); a++)
        b++;
    return !*a && !*b;
}

/* Digits alone. Gives -1 for anything else, or for more than `most`. */
static long read_number(const char *text, long most)
{
    long value = 0;
    for (; *text >= '0' && *text <= '9' && value <= most; text++)
        value = value * 10 + (*text - '0');
    return *text || value > most ? -1 : value;
}

static bool take_version(struct parser *parser)
{
    if (parser->count != 2 || !same(parser->words[0], PROFILE_FORMAT))
        return refuse(parser, "a profile starts with \"" PROFILE_FORMAT " %d\"", PROFILE_VERSION);
    if (read_number(parser->words[1], PROFILE_VERSION) != PROFILE_VERSION)
        return refuse(parser, "the profile is of version %s, and this PAPERS reads version %d",
                      parser->words[1], PROFILE_VERSION);
    parser->has_version = true;
    return true;
}

static bool take_box(struct parser *parser)
{
    char *box = parser->profile->box;
    size_t length = strcspn(parser->words[1], ":");
    if (parser->count != 2 || length == 0 || length >= sizeof parser->profile->box)
        return refuse(parser, "\"box\" takes one name, such as shm");
    if (*box)
        return refuse(parser, "the box is named twice");
    for (size_t i = 0; i < length; i++)
        box[i] = (char)lower(parser->words[1][i]);
    return true;
}

static bool add_rule(struct parser *parser, struct rule rule)
{
    struct profile *profile = parser->profile;
    for (int i = 0; i < profile->count; i++)
        if (profile->rules[i].call == rule.call && profile->rules[i].ranks == rule.ranks)
            return refuse(parser, "line %d already has a rule for %s on %s ranks", parser->lines[i],
                          call_name(rule.call), parser->words[1]);
    if (profile->count == PROFILE_RULES_MAX)
        return refuse(parser, "a profile holds at most %d rules", PROFILE_RULES_MAX);
    parser->lines[profile->count] = parser->line;
    profile->rules[profile->count++] = rule;
    return true;
}

static bool take_rule(struct parser *parser)
{
    const char *name = parser->words[0], *group = parser->words[1], *limit = parser->words[2];
    int call = 0;
    while (call < PROFILE_CALLS && !same(name, call_name(call)) &&
           !same(name, call_name(call) + strlen("MPI_")))
        call++;
    if (call == PROFILE_CALLS)
        return refuse(parser, "\"%s\" is no collective that a profile can rule", name);
    if (parser->count != 3)
        return refuse(parser,
                      "a rule is a call, its ranks and its bytes, as in \"MPI_Bcast 8 64\"");

    long ranks = same(group, "any") ? ANY_RANKS : read_number(group, ANY_RANKS);
    if (ranks < 1)
        return refuse(parser, "the ranks must be from 1 to %d, or \"any\", not \"%s\"", ANY_RANKS,
                      group);
    long bytes = same(limit, "always")  ? LIMIT_MAX
                 : same(limit, "never") ? 0
                                        : read_number(limit, LIMIT_MAX);
    if (call == CALL_BARRIER && !same(limit, "always") && !same(limit, "never"))
        return refuse(parser, "a barrier takes \"always\" or \"never\", not \"%s\"", limit);
    if (bytes < 0)
        return refuse(parser, "the bytes must be from 0 to %d, \"always\" or \"never\", not \"%s\"",
                      LIMIT_MAX, limit);
    return add_rule(parser, (struct rule){(uint16_t)call, (uint16_t)ranks, (uint32_t)bytes});
}

/* The length of the space at `text`. A byte-order mark and a no-break space count as spaces. */
static size_t space_at(const char *text, const char *end)
{
    static const char *const spaces[] = {" ", "\t", "\xEF\xBB\xBF", "\xC2\xA0"};
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++) {
        size_t length = strlen(spaces[i]);
        if ((size_t)(end - text) >= length && memcmp(text, spaces[i], length) == 0)
            return length;
    }
    return 0;
}

static bool take_line(struct parser *parser, const char *text, const char *end)
{
    memset(parser->words, 0, sizeof parser->words);
    parser->count = 0;
    for (size_t length = 0; text < end && *text != '#';) {
        size_t space = space_at(text, end);
        text += space;
        length = space ? 0 : length;
        if (space)
            continue;
        if (length + 1 == WORD_BYTES_MAX)
            return refuse(parser, "\"%s...\" is too long", parser->words[parser->count - 1]);
        if (length == 0 && parser->count == WORDS_MAX)
            break;
        parser->count += length == 0;
        parser->words[parser->count - 1][length++] =
            (char)(*text > ' ' && *text <= '~' ? *text : '?');
        text++;
    }
    if (parser->count == 0)
        return true;
    if (!parser->has_version)
        return take_version(parser);
    return same(parser->words[0], "box") ? take_box(parser) : take_rule(parser);
}

bool profile_parse(struct profile *profile, const char *text, size_t length,
                   char problem[PROFILE_PROBLEM_MAX])
{
    struct parser parser = {.profile = profile, .problem = problem};
    memset(profile, 0, sizeof *profile);
    bool good = true;
    for (const char *end = text + length; good && text < end;) {
        const char *stop = text;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        parser.line++;
        good = memchr(text, '\0', (size_t)(stop - text))
                   ? refuse(&parser, "this is not plain text: save it as UTF-8")
                   : take_line(&parser, text, stop);
        text = stop + (stop < end) + (end - stop > 1 && stop[0] == '\r' && stop[1] == '\n');
    }
    if (good && !parser.has_version) {
        parser.line += parser.line == 0;
        good = take_version(&parser);
    }
    if (!good)
        memset(profile, 0, sizeof *profile);
    return good;
}

bool profile_load(struct profile *profile, const char *name, char problem[PROFILE_PROBLEM_MAX])
{
    char *text = malloc(FILE_BYTES_MAX + 1), cause[PROFILE_PROBLEM_MAX];
    FILE *file = text ? fopen(name, "re") : NULL;
    size_t length = file ? fread(text, 1, FILE_BYTES_MAX + 1, file) : 0;
    bool good = false;
    memset(profile, 0, sizeof *profile);
    if (!file || ferror(file))
        snprintf(problem, PROFILE_PROBLEM_MAX, "cannot read %.200s: %s", name, strerror(errno));
    else if (length > FILE_BYTES_MAX)
        snprintf(problem, PROFILE_PROBLEM_MAX, "%.200s is over 1 MiB, too long for a profile",
                 name);
    else if (!(good = profile_parse(profile, text, length, cause)))
        snprintf(problem, PROFILE_PROBLEM_MAX, "%.200s, %.190s", name, cause);
    if (file)
        fclose(file);
    free(text);
    return good;
}

const struct rule *profile_find(const struct profile *profile, call_kind call, int ranks)
{
    const struct rule *found = NULL;
    ranks = ranks < ANY_RANKS ? ranks : ANY_RANKS;
    for (const struct rule *rule = profile->rules; rule < profile->rules + profile->count; rule++)
        if (rule->call == call && rule->ranks >= ranks && (!found || rule->ranks < found->ranks))
            found = rule;
    return found;
}
