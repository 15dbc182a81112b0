#include "reaper.h"

#include "libpapers/inspect/inspect.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_TO_TERMINATE (2 * SECOND)
#define TIME_TO_DIE (10 * SECOND) /* one that runs as another user cannot be killed at all */

struct warned {
    pid_t processes[PAPERS_MAX_NODES];
    int count;
};

/* Many programs take a second SIGTERM as an order to stop tidying up. */
static bool is_first_warning(struct warned *warned, pid_t process)
{
    for (int i = 0; i < warned->count; i++)
        if (warned->processes[i] == process)
            return false;
    if (warned->count < PAPERS_MAX_NODES)
        warned->processes[warned->count++] = process;
    return true;
}

/* A child's id cannot be reused until we reap it. Its own children become ours when it ends. */
static void signal_children(int number, struct warned *warned)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && process_parent(process) == getpid() &&
            (number == SIGKILL || is_first_warning(warned, process))) {
            kill(process, number);
            kill(process, SIGCONT);
        }
    }
    closedir(processes);
}

static bool has_children(void)
{
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return reaped == 0;
}

void orphans_end(void)
{
    struct warned warned = {.count = 0};
    int64_t began = clock_now();
    for (int64_t waited = 0; has_children() && waited < TIME_TO_DIE; waited = clock_now() - began) {
        signal_children(waited < TIME_TO_TERMINATE ? SIGTERM : SIGKILL, &warned);
        clock_sleep(clock_min(MILLISECOND + waited / 4, 50 * MILLISECOND));
    }
}
