/* How a command in a script finds its job, and joins it. */
#ifndef CLI_MEETING_H
#define CLI_MEETING_H

#include "command.h"

#define MEETING_LETTERS "n:"
/* clang-format off */
#define MEETING_OPTIONS \
    {"box", required_argument, NULL, 'b'}, {"timeout", required_argument, NULL, 't'}, \
    {"nodes", required_argument, NULL, 'n'}, {"size", required_argument, NULL, 'n'}, \
    {"rank", required_argument, NULL, 'r'}, {"job", required_argument, NULL, 'j'}, \
    {"spin", no_argument, NULL, 's'}
/* clang-format on */
#define MEETING_HELP                                                                               \
    "  --timeout TIME  give up, and name the missing ranks (default: $PAPERS_TIMEOUT)\n"           \
    "  -n, --nodes N   how many nodes meet (default: $PAPERS_SIZE)\n"                              \
    "  --rank R        this node, from 0 (default: $PAPERS_RANK)\n"                                \
    "  --job NAME      the job's name (default: $PAPERS_JOB)\n"                                    \
    "  --box BOX       the box to meet in (default: $PAPERS_BOX, else shm)\n"                      \
    "  --spin          never sleep, for the least skew after a long wait\n"

/* Takes one of those options, with optarg. For a bad value it gives false, and the cause. */
bool meeting_option(int option, papers_options_t *options, char problem[VALUE_PROBLEM_MAX]);

/* Whether there is a job to join. If not, it says how to make one. */
bool meeting_is_arranged(const papers_options_t *options);

/* Gives the job, or says why not and gives NULL. */
papers_t *meeting_join(papers_options_t options);

#endif
