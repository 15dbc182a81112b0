/* The `papers` command: its table of subcommands, and the option parsing that they share. */
#include "command.h"
#include "papers.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each is a `const struct command NAME_command` in a file of its own. */
#define EACH_COMMAND(X)                                                                            \
    X(run)                                                                                         \
    X(mpi)                                                                                         \
    X(barrier)                                                                                     \
    X(bench)                                                                                       \
    X(tune)                                                                                        \
    X(trace)                                                                                       \
    X(list)                                                                                        \
    X(doctor)                                                                                      \
    X(monitor)                                                                                     \
    X(flash)                                                                                       \
    X(emu)

#define DECLARE(name) extern const struct command name##_command;
#define ENTRY(name) &name##_command,
EACH_COMMAND(DECLARE)
static const struct command *const commands[] = {EACH_COMMAND(ENTRY) NULL};

static const struct command *current;

static void report(const char *format, va_list arguments)
{
    /* One write, since many nodes may complain at once. */
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "papers%s%s: %s\n", current ? " " : "", current ? current->name : "", message);
}

int complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

void usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'papers%s%s --help'.\n", current ? " " : "", current ? current->name : "");
    exit(EXIT_USAGE);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    const char *word = optind < argc ? argv[optind] : "";
    if (asks_for_help(word)) {
        fputs(current->help, stdout);
        exit(EXIT_SUCCESS);
    }
    char specification[64];
    snprintf(specification, sizeof specification, "+:%s", letters);
    optarg = NULL;
    int option = getopt_long(argc, argv, specification, options, NULL);
    if (option == ':' || (optarg && !*optarg))
        usage_error("%s needs a value", word);
    if (option == '?')
        usage_error("unknown option %s", word);
    return option;
}

long long parse_integer(const char *what, const char *text, long long least, long long most)
{
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most)
        usage_error("%s must be a whole number from %lld to %lld, not \"%s\"", what, least, most,
                    text);
    return value;
}

double parse_seconds(const char *what, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds > 0))
        usage_error("%s must be a number of seconds above 0, not \"%s\"", what, text);
    return seconds;
}

static void print_overview(FILE *stream)
{
    fputs("Usage: papers COMMAND [OPTION...]\n"
          "Barriers, aggregate functions and Fetch&Add for the nodes of a job.\n\n",
          stream);
    for (const struct command *const *each = commands; *each; each++)
        fprintf(stream, "  %-9s %s\n", (*each)->name, (*each)->summary);
    fputs("\n'papers COMMAND --help' describes one, and 'papers --version' gives the version.\n\n"
          "Examples:\n"
          "  papers run -n 4 ./program\n"
          "  papers run -n 3 sh -c 'papers barrier && date +%T.%N'\n"
          "  papers bench -n 2 --ops barrier,reduce\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("papers %s\n", papers_version());
        return EXIT_SUCCESS;
    }
    for (const struct command *const *each = commands; *each; each++) {
        if (strcmp(argv[1], (*each)->name) == 0) {
            current = *each;
            return current->run(argc - 1, argv + 1);
        }
    }
    usage_error("unknown command \"%s\"", argv[1]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain("cannot write the output: %m");
    return status;
}
