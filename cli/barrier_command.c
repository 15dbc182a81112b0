/* papers barrier: a barrier for shell scripts. */
#include "meeting.h"
#include "tags.h"

#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: papers barrier [OPTION...]\n"
    "Returns once every node of the job has run it; fails if that cannot happen.\n"
    "The job comes from the options, the variables or the launcher. With no job, it fails.\n\n"
    "  --tag TEXT      name the round: if the nodes' tags differ, they all fail\n" MEETING_HELP "\n"
    "Example, in two terminals, with rank 1 in the second:\n"
    "  export PAPERS_SIZE=2 PAPERS_RANK=0\n"
    "  for round in 1 2 3; do papers barrier --tag $round || break; take-photo; done\n";

static const char *parse_tag(const char *text)
{
    const char *tag = value_trim(text);
    if (!tag || strlen(tag) > TAG_MAX)
        usage_error("--tag must have 1 to %d bytes", TAG_MAX);
    return tag;
}

/* Gives the tag, or NULL. */
static const char *read_options(int argc, char **argv, papers_options_t *options)
{
    static const struct option known[] = {
        MEETING_OPTIONS, {"tag", required_argument, NULL, 'g'}, {0}};
    const char *tag = NULL;
    char problem[VALUE_PROBLEM_MAX];
    for (int option; (option = next_option(argc, argv, MEETING_LETTERS, known)) != -1;) {
        if (option == 'g')
            tag = parse_tag(optarg);
        else if (!meeting_option(option, options, problem))
            usage_error("%s", problem);
    }
    refuse_operands(argc, argv);
    return tag;
}

static int meet(int argc, char **argv)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    const char *tag = read_options(argc, argv, &options);
    papers_t *job = meeting_is_arranged(&options) ? meeting_join(options) : NULL;
    if (!job)
        return EXIT_FAILURE;
    /* Opening already waits for everyone; the barrier then lets them go together. */
    int status = tag ? tags_compare(job, tag) : 0;
    if (status == 0)
        status = papers_barrier(job);
    int other = 0;
    if (status == PAPERS_EMISMATCH && papers_error_ranks(&other, 1) > 0)
        complain(tag ? "the nodes' tags differ: rank %d gave none, but this one said \"%s\""
                     : "the nodes' tags differ: rank %d gave one, but this one %s",
                 other, tag ? VALUE_SHOW(tag) : "gave none");
    else if (status < 0)
        complain("%s", papers_strerror(status));
    papers_close(job);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command barrier_command = {"barrier", "wait for the job's other nodes, from a script",
                                        help, meet};
