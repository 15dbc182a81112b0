#include "sharing.h"

#include "cli/common/option_reader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void sharing_note(struct sharing *sharing, int exit_status, const char *format, ...)
{
    if (sharing->mine.has_mistake)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sharing->mistake, sizeof sharing->mistake, format, arguments);
    va_end(arguments);
    sharing->mine.has_mistake = true;
    sharing->failure = exit_status;
}

static bool is_negative_number(const char *word)
{
    return word[0] == '-' && (isdigit((unsigned char)word[1]) || word[1] == '.');
}

/* It reads on past a mistake, since a later option may say where the other nodes are. */
void sharing_read_arguments(struct sharing *sharing, int argc, char **argv, int operands)
{
    struct option known[] = {MEETING_OPTIONS, {0}, {0}};
    if (sharing->mine.kind == SHARING_BCAST)
        known[sizeof known / sizeof *known - 2] =
            (struct option){"root", required_argument, NULL, 'o'};
    sharing->options = (papers_options_t)PAPERS_OPTIONS_INIT;
    char problem[VALUE_PROBLEM_MAX];
    for (int given = 0; optind < argc;) {
        int at = optind;
        int option = is_negative_number(argv[at])
                         ? -1
                         : option_read(argc, argv, MEETING_LETTERS, known, problem);
        if (option == OPTION_HELP) {
            optind = at;
            next_option(argc, argv, MEETING_LETTERS, known);
        } else if (option == 'o') {
            sharing->root = optarg;
        } else if (option != -1) {
            if (option == OPTION_MISTAKE || !meeting_option(option, &sharing->options, problem))
                sharing_note(sharing, EXIT_USAGE, "%s", problem);
        } else if (optind == at && given < operands) {
            sharing->operands[given++] = argv[optind++];
        } else if (optind == at) {
            sharing_note(sharing, EXIT_USAGE, "unexpected argument \"%s\"%s", VALUE_SHOW(argv[at]),
                         operands ? "" : "; the data comes from standard input");
            optind++;
        }
    }
}

/* Such nodes have a terminal each, where a launcher's share one. */
static bool started_by_hand(const struct sharing *sharing)
{
    return !value_variable("PAPERS_EXITS") && !inspect_started_by_mpiexec() &&
           (sharing->options.size > 0 || sharing->options.rank >= 0 ||
            value_variable("PAPERS_SIZE") || value_variable("PAPERS_RANK"));
}

bool sharing_has_job(struct sharing *sharing)
{
    if (sharing->mine.has_mistake && !inspect_job_is_given(&sharing->options))
        usage_error("%s", sharing->mistake);
    return meeting_is_arranged(&sharing->options);
}

bool sharing_join(struct sharing *sharing)
{
    /* The others may be long in coming. */
    sharing->has_told = sharing->mine.has_mistake && started_by_hand(sharing);
    if (sharing->has_told)
        complain("%s", sharing->mistake);
    sharing->job = meeting_join(sharing->options);
    if (!sharing->job && sharing->mine.has_mistake && !sharing->has_told)
        complain("%s", sharing->mistake);
    return sharing->job;
}

bool sharing_check(int status)
{
    if (status)
        complain("%s", papers_strerror(status));
    return status == 0;
}

bool sharing_refuse(struct sharing *sharing, const char *format, ...)
{
    char text[2 * VALUE_PROBLEM_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!sharing->has_told && (papers_rank(sharing->job) == 0 || started_by_hand(sharing)))
        complain("%s", text);
    /* A launcher may end all nodes as soon as one fails. */
    papers_barrier(sharing->job);
    return false;
}

static bool pass_on_mistake(struct sharing *sharing, int culprit)
{
    char text[VALUE_PROBLEM_MAX];
    memcpy(text, sharing->mistake, sizeof text);
    if (!sharing_check(papers_bcast(sharing->job, text, sizeof text, PAPERS_BYTE, culprit)))
        return false;
    text[sizeof text - 1] = '\0';
    return papers_size(sharing->job) == 1 ? sharing_refuse(sharing, "%s", text)
                                          : sharing_refuse(sharing, "rank %d: %s", culprit, text);
}

bool sharing_agree(struct sharing *sharing, void (*describe)(int choice, char text[32]))
{
    static const char *const names[] = {"bcast", "gather", "reduce"};
    static struct offer offers[PAPERS_MAX_NODES];
    sharing->offers = offers;
    int status = papers_gather(sharing->job, &sharing->mine, offers, sizeof *offers, PAPERS_BYTE);
    int other = 0;
    if (status == PAPERS_EMISMATCH && papers_error_ranks(&other, 1) > 0)
        return !complain("rank %d is not running papers %s", other, names[sharing->mine.kind]);
    if (!sharing_check(status))
        return false;

    int size = papers_size(sharing->job);
    for (int rank = 0; rank < size; rank++)
        if (offers[rank].has_mistake)
            return pass_on_mistake(sharing, rank);
    for (int rank = 1; rank < size; rank++)
        if (offers[rank].kind != offers[0].kind)
            return sharing_refuse(sharing, "the nodes' commands differ: rank 0 ran %s, rank %d %s",
                                  names[offers[0].kind % 3], rank, names[offers[rank].kind % 3]);
    for (int rank = 1; rank < size; rank++) {
        if (offers[rank].choice == offers[0].choice)
            continue;
        char first[32], second[32];
        describe(offers[0].choice, first);
        describe(offers[rank].choice, second);
        return sharing_refuse(sharing, "the nodes disagree: rank 0 said %s, rank %d %s", first,
                              rank, second);
    }
    return true;
}

int sharing_end(struct sharing *sharing, bool succeeded)
{
    papers_close(sharing->job);
    return succeeded ? EXIT_SUCCESS : sharing->mine.has_mistake ? sharing->failure : EXIT_FAILURE;
}
