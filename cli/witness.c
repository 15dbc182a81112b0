#include "witness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void witness_start(struct witness *witness)
{
    int ends[2];
    witness->process = 0;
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
    witness->process = child > 0 ? child : 0;
    witness->lifeline = ends[1];
}

void witness_stop(struct witness *witness)
{
    if (!witness->process)
        return;
    /* While it is an unreaped child, its id is no other process's. */
    if (waitpid(witness->process, NULL, WNOHANG) == 0 && kill(witness->process, SIGKILL) == 0)
        waitpid(witness->process, NULL, 0);
    close(witness->lifeline);
    witness->process = 0;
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

bool witness_saw(struct witness *witness, int signal)
{
    /* A pending signal cannot be taken back, so each witness is asked only once. */
    struct witness old = *witness;
    witness_start(witness);
    uint64_t seen = old.seen | pending_signals(old.process), bit = UINT64_C(1) << (signal - 1);
    witness_stop(&old);
    witness->seen = seen & ~bit;
    return seen & bit;
}
