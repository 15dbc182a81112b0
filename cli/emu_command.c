/* papers emu: faults and figures for a running emulator, and one that outlives its jobs. */
#include "command.h"
#include "launch.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ANSWER_SIZE = 1 << 16 };

static const char help[] =
    "Usage: papers emu [--job NAME] COMMAND...\n"
    "       papers emu --keep NODES PROGRAM [ARGUMENT...]\n"
    "Sends a command to this job's emulator: `report`, `get FIGURE`, `clear`, `run TIME`, or a\n"
    "fault such as `unplug node2`, `stuck node0 data 1` or `after 3ms reset box0`.\n\n"
    "  --job NAME    whose emulator (default: $PAPERS_JOB, else the launcher's job)\n"
    "  --keep NODES  start an emulator, and keep it for every job that PROGRAM runs; or -n\n\n"
    "Examples:\n"
    "  papers emu --keep 2 bash\n"
    "  papers emu --keep 2 sh -c 'papers run --box emu -n 2 papers barrier; papers emu report'\n";

static int run_program(char **argv)
{
    pid_t child;
    int status = 0;
    int error = posix_spawnp(&child, argv[0], NULL, NULL, argv, environ);

    if (error != 0)
        return complain("cannot run %s: %s", argv[0], strerror(error));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return exit_status_of(status);
}

static int send_words(struct papers_emu_console *console, char **words)
{
    static char answer[ANSWER_SIZE];
    char *command = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&command, &length);

    if (!text)
        return complain("out of memory");
    for (; *words; words++)
        fprintf(text, "%s ", *words);
    fclose(text);

    int result = console_command(console, command, answer, sizeof answer);

    free(command);
    if (result < 0)
        return complain("%s", papers_strerror(result));
    length = strlen(answer);
    printf(length == 0 || answer[length - 1] == '\n' ? "%s" : "%s\n", answer);
    return EXIT_SUCCESS;
}

static int emulate(int argc, char **argv)
{
    static const struct option known[] = {{"keep", required_argument, NULL, 'n'},
                                          {"nodes", required_argument, NULL, 'n'},
                                          {"job", required_argument, NULL, 'j'},
                                          {0}};
    struct papers_emu_console *console;
    const char *given = NULL;
    char job[INSPECT_NAME_MAX];
    int nodes = 0;

    for (int option; (option = next_option(argc, argv, "n:", known)) != -1;) {
        if (option == 'j')
            given = optarg;
        else
            nodes = (int)parse_integer("--keep", optarg, 1, INT16_MAX);
    }
    if (optind == argc)
        usage_error(nodes ? "no program was given" : "no command was given");

    int error = inspect_job_name(given, job);

    if (nodes && !given && !value_variable("PAPERS_EMU_NAME"))
        snprintf(job, sizeof job, "kept-%d", (int)getpid());
    if (given || (nodes && !value_variable("PAPERS_EMU_NAME")))
        setenv("PAPERS_EMU_NAME", job, 1);
    if (error == 0)
        error = console_open(job, nodes, &console);
    if (error)
        return complain("%s", papers_strerror(error));

    int status = nodes ? run_program(argv + optind) : send_words(console, argv + optind);

    console_close(console);
    return status;
}

const struct command emu_command = {"emu", "inject faults into the emulator, and read its figures",
                                    help, emulate};
