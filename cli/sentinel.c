#include "sentinel.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void sentinel_start(struct sentinel *sentinel)
{
    int ends[2];
    sentinel->process = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[0], STDIN_FILENO);
        fcntl(STDIN_FILENO, F_SETFD, 0); /* dup2 has not, if the pipe was there already */
        execlp("cat", "cat", NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[0]);
    if (child < 0)
        close(ends[1]);
    sentinel->process = child > 0 ? child : 0;
    sentinel->lifeline = ends[1];
}

void sentinel_stop(struct sentinel *sentinel)
{
    if (!sentinel->process)
        return;
    /* While it is an unreaped child, its id is no other process's. */
    if (waitpid(sentinel->process, NULL, WNOHANG) == 0 && kill(sentinel->process, SIGKILL) == 0)
        waitpid(sentinel->process, NULL, 0);
    close(sentinel->lifeline);
    sentinel->process = 0;
}

static uint64_t pending_signals(pid_t process)
{
    static const char key[] = "ShdPnd:";
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/status", process);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    uint64_t pending = 0;
    while (fgets(text, sizeof text, file))
        if (strncmp(text, key, strlen(key)) == 0)
            pending = strtoull(text + strlen(key), NULL, 16);
    fclose(file);
    return pending;
}

bool sentinel_saw(struct sentinel *sentinel, int signal)
{
    /* A pending signal cannot be taken back, so each sentinel is asked only once. */
    struct sentinel old = *sentinel;
    sentinel_start(sentinel);
    uint64_t seen = old.seen | pending_signals(old.process), bit = UINT64_C(1) << (signal - 1);
    sentinel_stop(&old);
    sentinel->seen = seen & ~bit;
    return seen & bit;
}
