/* papers emu: faults and figures for a running emulator, and one that outlives its jobs. */
#include "driver/access/emu.h"
#include "command.h"
#include "libpapers/environment.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ANSWER_SIZE = 1 << 16, WHY_MAX = 512, EXIT_SIGNALLED = 128 };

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
    return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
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

    int result = papers_emu_command(console, command, answer, sizeof answer);

    free(command);
    if (result < 0)
        return complain("%s", answer);
    length = strlen(answer);
    printf(length == 0 || answer[length - 1] == '\n' ? "%s" : "%s\n", answer);
    return EXIT_SUCCESS;
}

static void name_running(const char *name, const char *socket, void *text)
{
    size_t used = strlen(text);
    (void)socket;
    snprintf((char *)text + used, WHY_MAX - used, "%s %s",
             strstr(text, "--job") ? "," : "; --job takes", name);
}

static int emulate(int argc, char **argv)
{
    static const struct option known[] = {{"keep", required_argument, NULL, 'n'},
                                          {"nodes", required_argument, NULL, 'n'},
                                          {"job", required_argument, NULL, 'j'},
                                          {0}};
    papers_options_t options = PAPERS_OPTIONS_INIT;
    struct settings settings;
    struct papers_emu_place place = {.job = settings.job.name};
    struct papers_emu_console *console;
    char text[WHY_MAX];

    for (int option; (option = next_option(argc, argv, "n:", known)) != -1;) {
        if (option == 'j')
            options.job = optarg;
        else
            place.nodes = (int)parse_integer("--keep", optarg, 1, INT16_MAX);
    }
    if (optind == argc)
        usage_error(place.nodes ? "no program was given" : "no command was given");

    int error = settings_resolve(&options, &settings);

    if (error)
        return complain("%s", papers_strerror(error));
    if (options.job)
        setenv("PAPERS_EMU_NAME", settings.job.name, 1);
    if (place.nodes && !value_variable("PAPERS_EMU_NAME")) {
        snprintf(text, sizeof text, "kept-%d", (int)getpid());
        setenv("PAPERS_EMU_NAME", text, 1);
    }
    error = papers_emu_open_console(&console, &place, text, sizeof text);
    if (error == -ENOENT && !place.nodes)
        papers_emu_list(name_running, text);
    if (error)
        return complain("%s", text);
    if (place.nodes)
        papers_emu_console_idle(console);

    int status = place.nodes ? run_program(argv + optind) : send_words(console, argv + optind);

    papers_emu_close_console(console);
    return status;
}

const struct command emu_command = {"emu", "inject faults into the emulator, and read its figures",
                                    help, emulate};
