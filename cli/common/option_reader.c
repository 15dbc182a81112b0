#include "option_reader.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { NAME_MAX_BYTES = 40, OPTIONS_MAX = 48 };

/* One word of the command line, such as --box=emu. */
struct word {
    const char *text;
    int dashes;
    char *rest;                /* after the dashes */
    char name[NAME_MAX_BYTES]; /* up to any =, in the spelling of a long option */
    char *value;               /* NULL if none is attached */
};

static struct word split(char *text)
{
    struct word word = {.text = text, .rest = text};
    /* U+2010 to U+2014 are the hyphens and dashes. */
    if (strncmp(text, "\xe2\x80", 2) == 0 && text[2] && strchr("\x90\x91\x92\x93\x94", text[2])) {
        word.rest += 3;
        word.dashes++;
    }
    for (; *word.rest == '-' && word.dashes < 2; word.rest++)
        word.dashes++;
    size_t length = strcspn(word.rest, "=");
    word.value = word.rest[length] ? word.rest + length + 1 : NULL;
    for (size_t i = 0; i < length && i < sizeof word.name - 1; i++)
        word.name[i] = (char)(word.rest[i] == '_' ? '-' : tolower((unsigned char)word.rest[i]));
    return word;
}

static void drop_line_end(char *text)
{
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == '\r')
        text[length - 1] = '\0';
}

static bool is_nodes(const char *name)
{
    return strcmp(name, "n") == 0 || strcmp(name, "np") == 0 || strcmp(name, "ntasks") == 0;
}

/* Finds the option with this name, or the only one whose name starts so. */
static const struct option *find_long(const char *name, const struct option *options, bool whole)
{
    const struct option *found = NULL;
    int matches = 0;
    for (; options->name; options++) {
        if (strcmp(options->name, name) == 0 ||
            (strcmp(options->name, "nodes") == 0 && is_nodes(name)))
            return options;
        if (!whole && *name && strncmp(options->name, name, strlen(name)) == 0) {
            found = options;
            matches++;
        }
    }
    return matches == 1 && !is_nodes(name) ? found : NULL;
}

static bool identify(struct word *word, const char *letters, const struct option *options,
                     struct option *option)
{
    const char *letter = word->dashes == 1 && isalpha((unsigned char)*word->rest)
                             ? strchr(letters, *word->rest)
                             : NULL;
    const struct option *found = find_long(word->name, options, word->dashes == 1);
    if (found && !(letter && !word->name[1])) {
        *option = *found;
        return true;
    }
    if (!letter || (letter[1] != ':' && word->name[1]))
        return false;
    *option = (struct option){.has_arg = letter[1] == ':', .val = *letter};
    if (word->name[1])
        word->value = word->rest + 1;
    return true;
}

static int refuse_unknown(const struct word *word, const struct option *options,
                          char problem[VALUE_PROBLEM_MAX])
{
    const char *names[OPTIONS_MAX + 1] = {0};
    for (int i = 0; i < OPTIONS_MAX && options[i].name; i++)
        names[i] = options[i].name;
    const char *likely = value_closest(word->name, names);
    snprintf(problem, VALUE_PROBLEM_MAX, "unknown option %s%s%s%s", VALUE_SHOW(word->text),
             likely ? "; did you mean --" : "", likely ? likely : "", likely ? "?" : "");
    return OPTION_MISTAKE;
}

/* After `--tag $UNSET`, the next option must not become the value. */
static bool is_option(char *text, const struct option *options)
{
    struct word word = split(text);
    return word.dashes == 2 && find_long(word.name, options, true);
}

int option_read(int argc, char **argv, const char *letters, const struct option *options,
                char problem[VALUE_PROBLEM_MAX])
{
    optarg = NULL;
    if (optind == argc - 1 && strcmp(argv[optind], "\r") == 0)
        optind++;
    if (optind >= argc || split(argv[optind]).dashes == 0 || strcmp(argv[optind], "-") == 0)
        return -1;
    drop_line_end(argv[optind]);
    struct word word = split(argv[optind++]);
    if (strcmp(word.text, "--") == 0)
        return -1;
    if (strcmp(word.name, "help") == 0 || strcmp(word.name, "h") == 0 || *word.name == '?')
        return OPTION_HELP;

    struct option option;
    if (!identify(&word, letters, options, &option))
        return refuse_unknown(&word, options, problem);
    if (option.has_arg == required_argument && !word.value && optind < argc &&
        !is_option(argv[optind], options)) {
        word.value = argv[optind++];
        drop_line_end(word.value);
    }
    optarg = word.value;
    if (optarg ? option.has_arg != no_argument && *optarg : option.has_arg != required_argument)
        return option.val;
    snprintf(problem, VALUE_PROBLEM_MAX, option.has_arg ? "%s needs a value" : "%s takes no value",
             VALUE_SHOW(word.text));
    return OPTION_MISTAKE;
}
