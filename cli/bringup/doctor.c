/* papers doctor: finds what keeps this host from its box, and says how to mend it. */
#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "Usage: papers doctor [--box BOX] [--job NAME] [--rounds N]\n"
    "Checks settings, permissions, busy lines, versions and `papers setup`. It tests each wire,\n"
    "names a faulty one by its header pin, and gives the link's clock rates and errors. Each\n"
    "fault comes with its cure. A running job is left alone, and the lines are driven only if\n"
    "the box spi or gpio is named. The status is 1 if there is a fault.\n\n"
    "  --box BOX   the box to examine (default: $PAPERS_BOX, else all in reach)\n"
    "  --job NAME  on shm and mpi, only this job (default: $PAPERS_JOB, else all)\n"
    "  --rounds N  round trips to make (default: 1000, or 100 on emu)\n\n"
    "Examples:\n"
    "  papers doctor --box spi\n"
    "  PAPERS_EMU_FAULTS='open node0 sclk' papers doctor --box emu\n";

enum { USUAL_ROUNDS = 1000, EMULATED_ROUNDS = 100, MOST_ROUNDS = 10 * 1000 * 1000 };

static void print_finding(enum finding finding, const char *text)
{
    static const char *const leads[] = {
        [VERSIONS] = "",      [HEADING] = "\n",      [SOUND] = "  ok     ",
        [NOTE] = "  note   ", [FAULT] = "  FAULT  ", [CURE] = "         cure: "};
    printf("%s%s\n", leads[finding], text);
    fflush(stdout);
}

static int doctor(int argc, char **argv)
{
    static const struct option known[] = {{"box", required_argument, NULL, 'b'},
                                          {"rounds", required_argument, NULL, 'r'},
                                          {"job", required_argument, NULL, 'j'},
                                          {0}};
    const char *box = NULL, *job = NULL;
    int rounds = 0;
    for (int option; (option = next_option(argc, argv, "", known)) != -1;) {
        if (option == 'b')
            box = optarg;
        else if (option == 'j')
            job = optarg;
        else
            rounds = (int)parse_integer("--rounds", optarg, 1, MOST_ROUNDS);
    }
    refuse_operands(argc, argv);
    struct scope scope = parse_scope(box, job, EMULATOR_OWN);
    if (rounds == 0)
        rounds = scope.kind == KIND_EMU ? EMULATED_ROUNDS : USUAL_ROUNDS;

    int faults = inspect_examine(box, &scope, rounds, print_finding);
    if (faults)
        printf("\n%d fault%s found.\n", faults, faults == 1 ? "" : "s");
    else
        puts("\nNo fault found.");
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {"doctor", "find a fault in the set-up or the wiring", help,
                                       doctor};
