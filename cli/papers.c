/* The `papers` command: its table of subcommands, and the option parsing that they share. */
#include "papers.h"
#include "cli/common/mistake.h"
#include "cli/common/option_reader.h"
#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Each is a `const struct command NAME_command` in a file of its own. */
#define EACH_COMMAND(X)                                                                            \
    X(run)                                                                                         \
    X(advise)                                                                                      \
    X(mpi)                                                                                         \
    X(barrier)                                                                                     \
    X(fire)                                                                                        \
    X(clock)                                                                                       \
    X(bcast)                                                                                       \
    X(gather)                                                                                      \
    X(reduce)                                                                                      \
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

enum manner { PLAIN, ONCE, USAGE };

static void report(enum manner manner, const char *format, va_list arguments)
{
    /* One write, since many nodes may complain at once. */
    char message[1024], name[32], hint[64] = "",
                                  text[sizeof message + sizeof name + sizeof hint + 4];
    vsnprintf(message, sizeof message, format, arguments);
    /* A file's name can hold an escape code too. */
    text_make_printable(message);
    snprintf(name, sizeof name, "papers%s%s", current ? " " : "", current ? current->name : "");
    if (manner == USAGE)
        snprintf(hint, sizeof hint, "Try '%s --help'.\n", name);
    snprintf(text, sizeof text, "%s: %s\n%s", name, message, hint);
    if (manner == PLAIN)
        fputs(text, stderr);
    else
        mistake_print_once(text);
}

int complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(PLAIN, format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int complain_once(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(ONCE, format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

void usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(USAGE, format, arguments);
    va_end(arguments);
    exit(EXIT_USAGE);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    char problem[VALUE_PROBLEM_MAX];
    int option = option_read(argc, argv, letters, options, problem);
    if (option == OPTION_MISTAKE)
        usage_error("%s", problem);
    if (option == OPTION_HELP) {
        fputs(current->help, stdout);
        exit(EXIT_SUCCESS);
    }
    return option;
}

void refuse_operands(int argc, char **argv)
{
    if (optind < argc)
        usage_error("unexpected argument \"%s\"", VALUE_SHOW(argv[optind]));
}

long long parse_integer(const char *what, const char *text, long long least, long long most)
{
    char problem[VALUE_PROBLEM_MAX];
    long long value = 0;
    if (!value_integer(what, text, least, most, &value, problem))
        usage_error("%s", problem);
    return value;
}

long long parse_bytes(const char *what, const char *text, long long least, long long most)
{
    char problem[VALUE_PROBLEM_MAX];
    long long value = 0;
    if (!value_bytes(what, text, least, most, &value, problem))
        usage_error("%s", problem);
    return value;
}

double parse_seconds(const char *what, const char *text)
{
    char problem[VALUE_PROBLEM_MAX];
    double seconds = 0;
    if (!value_seconds(what, text, "s", &seconds, problem))
        usage_error("%s", problem);
    if (seconds <= 0)
        usage_error("%s must be a time above 0", what);
    return seconds;
}

int parse_choice(const char *what, const char *text, const char *const *choices)
{
    char problem[VALUE_PROBLEM_MAX];
    int index = 0;
    if (!value_choice(what, text, choices, &index, problem))
        usage_error("%s", problem);
    return index;
}

const char *parse_box(const char *text)
{
    int status = inspect_check_box(text);
    if (status)
        usage_error("%s", papers_strerror(status));
    return value_box(text);
}

struct scope parse_scope(const char *box, const char *job, enum emulator_choice emulator)
{
    struct scope scope;
    int status = scope_choose(box, job, emulator, &scope);
    if (status)
        usage_error("%s", papers_strerror(status));
    return scope;
}

const char *program_advice(const char *program, int error)
{
    struct stat file;
    bool is_here = stat(program, &file) == 0 && S_ISREG(file.st_mode);
    if (is_here && !strchr(program, '/'))
        return "; to run the one in this folder, put ./ before its name";
    if (is_here)
        return error == ENOENT          ? "; its interpreter is missing, or it has DOS line ends"
               : !(file.st_mode & 0111) ? "; allow that with chmod +x"
                                        : "";
    if (error == ENOENT && program[strcspn(program, "=/ ")] == '=')
        return "; to set a variable, put env before it";
    if (error == ENOENT && strchr(program, ' '))
        return "; leave out the quotes around its arguments, or put sh -c before them";
    return "";
}

void export_timeout(const char *text)
{
    parse_seconds("--timeout", text);
    setenv("PAPERS_TIMEOUT", text, 1);
}

static void print_overview(FILE *stream)
{
    fputs("Usage: papers COMMAND [OPTION...]\n"
          "Barriers, aggregate functions and Fetch&Add for the nodes of a job.\n\n",
          stream);
    for (const struct command *const *each = commands; *each; each++)
        fprintf(stream, "  %-9s %s\n", (*each)->name, (*each)->summary);
    fputs("\n'papers help COMMAND' describes one, and 'papers --version' gives the version.\n\n"
          "Examples:\n"
          "  papers run -n 4 ./program\n"
          "  papers run -n 3 sh -c 'papers barrier && date +%T.%N'\n"
          "  papers bench -n 2 --ops barrier,reduce\n",
          stream);
}

static bool is_one_of(const char *word, const char *const *words)
{
    char problem[VALUE_PROBLEM_MAX];
    int index;
    return value_choice("", word, words, &index, problem);
}

static const struct command *find_command(const char *word)
{
#define NAME(name) #name,
    static const char *const names[] = {EACH_COMMAND(NAME) "help", "version", NULL};
    for (const struct command *const *each = commands; *each; each++)
        if (is_one_of(word, (const char *[]){(*each)->name, NULL}))
            return *each;
    const char *likely = value_closest(word, names);
    if (*word == '-')
        usage_error("the command comes before %s, as in 'papers run -n 4 ./program'",
                    VALUE_SHOW(word));
    if (strchr(word, '/'))
        usage_error("unknown command \"%s\"; to start a program, use 'papers run -n N PROGRAM'",
                    VALUE_SHOW(word));
    usage_error("unknown command \"%s\"%s%s%s", VALUE_SHOW(word), likely ? "; did you mean " : "",
                likely ? likely : "", likely ? "?" : "");
}

static int dispatch(int argc, char **argv)
{
    static const char *const help[] = {"help", "--help", "-help", "-h", "-?", NULL};
    static const char *const version[] = {"version", "--version", "-version", "-v", NULL};
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (is_one_of(argv[1], version)) {
        printf("papers %s\n", papers_version());
    } else if (!is_one_of(argv[1], help)) {
        current = find_command(argv[1]);
        return current->run(argc - 1, argv + 1);
    } else if (argc > 2 && !is_one_of(argv[2], help) && !is_one_of(argv[2], version)) {
        fputs(find_command(argv[2])->help, stdout);
    } else {
        print_overview(stdout);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain("cannot write the output: %m");
    return status;
}
