/* What the subcommands of `papers` share. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "libpapers/inspect/inspect.h"

#include <getopt.h>
#include <stdbool.h>

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary;
    const char *help;                  /* usage, options and examples */
    int (*run)(int argc, char **argv); /* argv[0] is the name; gives the exit status */
};

/* Prints "papers COMMAND: ..." on stderr, and gives EXIT_FAILURE. */
int complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As complain(), for a node that then ends: if all of a job's nodes say this, one prints it. */
int complain_once(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As complain_once(), but points to --help and exits with EXIT_USAGE. */
_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * As getopt_long(), stopping at each operand: see option_reader.h. It answers -h and --help, and
 * exits on a bad option. `letters` lists the short options.
 */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* Exits if a word is left after the options. */
void refuse_operands(int argc, char **argv);

/* These exit on a bad value. `what` names the option. */
long long parse_integer(const char *what, const char *text, long long least, long long most);
long long parse_bytes(const char *what, const char *text, long long least, long long most);
double parse_seconds(const char *what, const char *text); /* above 0; it may be INFINITY */
int parse_choice(const char *what, const char *text, const char *const *choices);

/* Gives the box's name as value_box() spells it. NULL stands for the default. */
const char *parse_box(const char *text);

/* The boxes that --box and --job, either of which may be NULL, ask to look at. */
struct scope parse_scope(const char *box, const char *job, enum emulator_choice emulator);

/* The likely fix for a program whose exec failed with `error`, after "; ", or else "". */
const char *program_advice(const char *program, int error);

/* Passes --timeout on to the programs that this one starts. */
void export_timeout(const char *text);

#endif
