/* A command line's options as people type them, for `papers` and `papers-music`. */
#ifndef CLI_COMMON_OPTION_READER_H
#define CLI_COMMON_OPTION_READER_H

#include "driver/os/value.h"

#include <getopt.h>

enum { OPTION_MISTAKE = '?', OPTION_HELP = 0x1000 };

/*
 * As getopt_long(), stopping at each operand. `letters` lists the short options. It also takes
 * -np 4, -n=4, -box, --No_Pin, a dash that a word processor lengthened, and a DOS line end.
 * OPTION_MISTAKE comes with the cause in `problem`.
 */
int option_read(int argc, char **argv, const char *letters, const struct option *options,
                char problem[VALUE_PROBLEM_MAX]);

#endif
