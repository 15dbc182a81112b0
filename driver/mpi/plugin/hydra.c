#include "hydra.h"

#include "driver/os/hydra_version.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * It reads from the rank, whose process is $1, and holds Hydra's socket open as descriptor 3. The
 * last field of a zombie's stat is its wait status. Hydra reports a fatal signal well by itself.
 */
static const char watcher[] = "exec 4<&0; ("
                              "read -r line <&4 && exit;"
                              "read -r stat </proc/$1/stat; status=${stat##* };"
                              "[ $((status & 127)) = 0 ] || exit;"
                              "echo \"papers: rank $PMI_RANK ended without finishing MPI\";"
                              "echo cmd=abort exitcode=$((status ? status >> 8 : 1)) >&3"
                              ") >&2 2>/dev/null &";

static int to_watcher = -1, to_hydra = -1;

/* The socket on which this rank speaks PMI-1, or -1. */
static int find_hydra(void)
{
    const char *descriptor = getenv("PMI_FD");
    return descriptor && hydra_mpich_version() ? (int)strtol(descriptor, NULL, 10) : -1;
}

/* A child that kept these would hide its parent's end. */
static void close_in_child(void)
{
    if (to_watcher < 0)
        return;
    close(to_watcher);
    close(to_hydra);
    to_watcher = to_hydra = -1;
}

/* The shell leaves the watcher behind, so that the program has no child that it did not make. */
static void spawn_watcher(int hydra, int from_rank)
{
    char process[16];
    snprintf(process, sizeof process, "%d", getpid());
    char *words[] = {"sh", "-c", (char *)watcher, "papers-mpi", process, NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, from_rank, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, hydra, 3);
    posix_spawn_file_actions_addclosefrom_np(&files, 4);
    pid_t shell;
    if (posix_spawn(&shell, "/bin/sh", &files, NULL, words, environ) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(shell, NULL, 0));
    posix_spawn_file_actions_destroy(&files);
}

void hydra_watch(void)
{
    to_hydra = find_hydra();
    int ends[2];
    if (to_hydra < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    spawn_watcher(to_hydra, ends[0]);
    close(ends[0]);
    to_watcher = ends[1];
    pthread_atfork(NULL, NULL, close_in_child);
}

static int say(int socket, const char *line)
{
    return socket >= 0 && send(socket, line, strlen(line), MSG_NOSIGNAL) > 0;
}

void hydra_finish(void)
{
    if (hydra_mpich_version() < 402 && say(to_hydra, "cmd=barrier_in\n"))
        for (char reply = 0; reply != '\n' && TEMP_FAILURE_RETRY(read(to_hydra, &reply, 1)) == 1;)
            continue;
    if (say(to_watcher, "\n"))
        close(to_watcher);
    to_watcher = -1;
}
