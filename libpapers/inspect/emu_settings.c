/* The emulator reads its own settings, so only it can judge them before a job starts. */
#include "emu_settings.h"

#include "driver/os/installed.h"
#include "inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_settings(void)
{
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "PAPERS_EMU_", strlen("PAPERS_EMU_")) == 0)
            return true;
    return false;
}

int emu_check_settings(const char *box, int nodes)
{
    char script[PATH_MAX], count[16], complaint[sizeof(struct fault){0}.message] = "";
    int ends[2];
    /* A named emulator may be running already. Whatever else fails here, the nodes will report. */
    if (!has_settings() || value_variable("PAPERS_EMU_NAME") ||
        !installed_find("papers/emulator.mjs", "PAPERS_EMU_SCRIPT", script) ||
        pipe2(ends, O_CLOEXEC) != 0)
        return 0;
    snprintf(count, sizeof count, "%d", nodes);
    const char *words[] = {"node", script, "--check", box, count, NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    pid_t child;
    bool started = posix_spawnp(&child, words[0], &files, NULL, (char **)words, environ) == 0;
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    ssize_t length = TEMP_FAILURE_RETRY(read(ends[0], complaint, sizeof complaint - 1));
    close(ends[0]);
    if (started)
        (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return length > 0 ? fault_set(PAPERS_ECONFIG, "%s", complaint) : 0;
}
