/* papers barrier: a barrier for shell scripts. */
#include "command.h"
#include "tags.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: papers barrier [OPTION...]\n"
    "Returns once every node of the job has run it; fails if that cannot happen.\n"
    "The job comes from the options, the variables or the launcher. With no job, it fails.\n\n"
    "  --tag TEXT      name the round: if the nodes' tags differ, they all fail\n"
    "  --timeout TIME  give up, and name the missing ranks (default: $PAPERS_TIMEOUT)\n"
    "  -n, --nodes N   how many nodes meet (default: $PAPERS_SIZE)\n"
    "  --rank R        this node, from 0 (default: $PAPERS_RANK)\n"
    "  --job NAME      the job's name (default: $PAPERS_JOB)\n"
    "  --box BOX       the box to meet in (default: $PAPERS_BOX, else shm)\n"
    "  --spin          never sleep, for the least skew after a long wait\n\n"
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
    static const struct option known[] = {{"box", required_argument, NULL, 'b'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {"nodes", required_argument, NULL, 'n'},
                                          {"rank", required_argument, NULL, 'r'},
                                          {"job", required_argument, NULL, 'j'},
                                          {"tag", required_argument, NULL, 'g'},
                                          {"size", required_argument, NULL, 'n'},
                                          {"spin", no_argument, NULL, 's'},
                                          {0}};
    const char *tag = NULL;
    for (int option; (option = next_option(argc, argv, "n:", known)) != -1;) {
        if (option == 'b')
            options->box = optarg;
        else if (option == 't')
            options->timeout = parse_seconds("--timeout", optarg);
        else if (option == 'n')
            options->size = (int)parse_integer("-n", optarg, 1, PAPERS_MAX_NODES);
        else if (option == 'r')
            options->rank = (int)parse_integer("--rank", optarg, 0, PAPERS_MAX_NODES - 1);
        else if (option == 'j')
            options->job = optarg;
        else if (option == 'g')
            tag = parse_tag(optarg);
        else
            options->spin = 1;
    }
    refuse_operands(argc, argv);
    return tag;
}

static int meet(int argc, char **argv)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    const char *tag = read_options(argc, argv, &options);
    if (!inspect_job_is_given(&options))
        return complain("there is no job, so there is nobody to meet. Set PAPERS_SIZE and "
                        "PAPERS_RANK (or give -n and --rank) on each node, or start the script "
                        "with `papers run -n N`, mpiexec or srun. To pass alone, give -n 1.");

    /* One node is a job of its own, even inside another job, or beside another such node. */
    char name[32];
    if (options.size == 1 && options.rank < 0 && value_box_is(options.box, "shm")) {
        snprintf(name, sizeof name, "alone-%d", getpid());
        options.rank = 0;
        options.job = options.job ? options.job : name;
    }

    papers_t *job;
    int status = papers_open_with(&job, &options);
    if (status == PAPERS_ETIMEDOUT || status == PAPERS_EDEAD || status == PAPERS_ELEFT)
        return complain("%s", papers_strerror(status));
    if (status)
        return complain_once("%s", papers_strerror(status));
    /* Opening already waits for everyone; the barrier then lets them go together. */
    status = tag ? tags_compare(job, tag) : 0;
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
