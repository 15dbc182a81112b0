/* papers fire: its options. */
#include "fire.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PERIOD_MIN (100 * MICROSECOND)
#define TIME_MAX (SECOND * 3600 * 24 * 365)
#define COMMAND_TOLERANCE (10 * MILLISECOND)
#define PIN_TOLERANCE (100 * MICROSECOND)
#define PULSE (1 * MILLISECOND)

static const char help[] =
    "Usage: papers fire [OPTION...] [-- COMMAND [ARGUMENT...]]\n"
    "Acts on every node of the job at one instant of the common clock: once, or in rounds.\n"
    "It prints ROUND NANOSECONDS, or runs COMMAND with PAPERS_ROUND and PAPERS_TIME set.\n"
    "A node that is late, or whose command is still running, says so and skips the round.\n\n"
    "  --every TIME    the period, from 100us (default: fire once)\n"
    "  --count N       end after rounds 0 to N - 1 (default: never)\n"
    "  --rejoin        carry on when a node dies, and take it back when it returns\n"
    "  --pin LINE      pulse a GPIO line: GPIO17, 17 on a Raspberry Pi, or CHIP:17\n"
    "  --pulse TIME    the pulse's length (default: 1ms, or half the period)\n"
    "  --active-low    the line rests high, and the pulse is low\n"
    "  --tolerance TIME  how late a node may fire (default: 10ms, or 100us with --pin, and\n"
    "                  at most a quarter of the period)\n" MEETING_HELP "\n"
    "Examples:\n"
    "  papers run -n 4 papers fire --every 500ms --count 3 -- date +%T.%N\n"
    "  papers fire --every 2s --rejoin --pin GPIO17\n";

struct wishes {
    const char *every, *count, *pin, *pulse, *tolerance;
    bool active_low;
};

static void read_options(int argc, char **argv, struct roster *roster, struct wishes *wishes)
{
    static const struct option known[] = {MEETING_OPTIONS,
                                          {"every", required_argument, NULL, 'e'},
                                          {"count", required_argument, NULL, 'c'},
                                          {"rejoin", no_argument, NULL, 'R'},
                                          {"pin", required_argument, NULL, 'p'},
                                          {"pulse", required_argument, NULL, 'w'},
                                          {"active-low", no_argument, NULL, 'l'},
                                          {"tolerance", required_argument, NULL, 'T'},
                                          {0}};
    char problem[VALUE_PROBLEM_MAX];
    for (int option; (option = next_option(argc, argv, MEETING_LETTERS, known)) != -1;) {
        if (option == 'e')
            wishes->every = optarg;
        else if (option == 'c')
            wishes->count = optarg;
        else if (option == 'R')
            roster->mine.terms.rejoin = true;
        else if (option == 'p')
            wishes->pin = optarg;
        else if (option == 'w')
            wishes->pulse = optarg;
        else if (option == 'l')
            wishes->active_low = true;
        else if (option == 'T')
            wishes->tolerance = optarg;
        else if (!meeting_option(option, &roster->options, problem))
            usage_error("%s", problem);
    }
}

static int64_t read_time(const char *what, const char *text, int64_t least, int64_t otherwise,
                         struct objection *objection)
{
    char problem[VALUE_PROBLEM_MAX];
    double seconds = 0;
    if (!text)
        return otherwise;
    if (!value_seconds(what, text, "s", &seconds, problem))
        object(objection, EXIT_USAGE, "%s", problem);
    double nanoseconds = round(seconds * (double)SECOND);
    if (nanoseconds >= (double)least && nanoseconds <= (double)TIME_MAX)
        return (int64_t)nanoseconds;
    object(objection, EXIT_USAGE, "%s must be a time from %s to 365 days, not \"%s\"", what,
           DURATION(least), VALUE_SHOW(text));
    return otherwise;
}

static void settle_terms(const struct wishes *wishes, struct roster *roster)
{
    struct terms *terms = &roster->mine.terms;
    struct objection *objection = &roster->mine.objection;
    char problem[VALUE_PROBLEM_MAX];
    long long count = wishes->every ? ENDLESS : 1;
    terms->period = read_time("--every", wishes->every, PERIOD_MIN, 0, objection);
    if (!value_integer("--count", wishes->count, 1, INT64_C(1) << 48, &count, problem))
        object(objection, EXIT_USAGE, "%s", problem);
    if (count > 1 && !wishes->every)
        object(objection, EXIT_USAGE, "--count needs a period, as in --every 1s");
    terms->count = count;
    if (terms->rejoin && value_box_is(roster->options.box, "mpi"))
        object(objection, EXIT_USAGE,
               "--rejoin cannot work on the box mpi, since MPI ends the job when a node dies");
}

static void settle_pin(const struct wishes *wishes, struct roster *roster, struct action *action)
{
    struct objection *objection = &roster->mine.objection;
    int64_t period = roster->mine.terms.period ? roster->mine.terms.period : ENDLESS;
    int64_t usual = clock_min(wishes->pin ? PIN_TOLERANCE : COMMAND_TOLERANCE, period / 4);
    action->tolerance = read_time("--tolerance", wishes->tolerance, MICROSECOND, usual, objection);
    action->pulse =
        read_time("--pulse", wishes->pulse, MICROSECOND, clock_min(PULSE, period / 2), objection);
    if (action->tolerance >= period || action->pulse >= period)
        object(objection, EXIT_USAGE, "%s must be shorter than the period",
               action->pulse >= period ? "--pulse" : "--tolerance");
    if (!wishes->pin && (wishes->pulse || wishes->active_low))
        object(objection, EXIT_USAGE, "%s needs --pin", wishes->pulse ? "--pulse" : "--active-low");
    if (!wishes->pin || objection->exit_status)
        return;
    /* The kernel does not know of lines that are driven through mapped registers. */
    uint64_t spi_lines = 0xF << 8 | 3 << 24;
    int status =
        output_line_open(wishes->pin, wishes->active_low,
                         value_box_is(roster->options.box, "spi") ? spi_lines : 0, &action->line);
    if (status)
        object(objection, EXIT_FAILURE, "%s", papers_strerror(status));
}

static int fire(int argc, char **argv)
{
    static struct roster roster = {.options = PAPERS_OPTIONS_INIT};
    struct objection *objection = &roster.mine.objection;
    struct wishes wishes = {0};
    struct action action = {0};
    read_options(argc, argv, &roster, &wishes);
    settle_terms(&wishes, &roster);
    action.argv = argv + optind;
    if (optind < argc)
        action.program = command_find(argv[optind], objection);
    else if (strcmp(argv[argc - 1], "--") == 0)
        object(objection, EXIT_USAGE, "the command after -- is missing");
    settle_pin(&wishes, &roster, &action);

    int status = EXIT_FAILURE;
    if (objection->exit_status)
        status = objection_tell(roster.options, objection, sizeof roster.mine);
    else if (meeting_is_arranged(&roster.options))
        status = fire_rounds(&roster, &action);
    output_line_close(action.line);
    free(action.program);
    return status;
}

const struct command fire_command = {"fire", "act on every node at one instant, once or in rounds",
                                     help, fire};
