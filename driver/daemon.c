#include "daemon.h"

#include "fault.h"
#include "installed.h"
#include "unshared.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A session of its own and a full mask keep the signals meant for a node from its broker. */
static int spawn(pid_t *child, char **words, int listener, int report)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&files);

    /* Either may have the other's number now, so the report goes by way of standard output. */
    int error = posix_spawn_file_actions_adddup2(&files, report, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&files, listener, DAEMON_LISTENER_FD);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, DAEMON_REPORT_FD);
    if (!error)
        error = posix_spawn(child, words[0], &files, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static bool make_pipe(int ends[2])
{
    unshared_begin();
    if (pipe2(ends, O_CLOEXEC) == 0)
        for (int i = 0; i < 2; i++)
            ends[i] = unshared_add(ends[i]);
    return unshared_end(ends[0] >= 0 && ends[1] >= 0);
}

/* An exit status would not do: the program may ignore SIGCHLD, or reap every child itself. */
static int read_report(int report, pid_t child, const char *path)
{
    char text[sizeof fault_latest()->message] = "";
    ssize_t length;

    while ((length = read(report, text, sizeof text - 1)) < 0 && errno == EINTR)
        continue;
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (length <= 0)
        return fault_set(PAPERS_EBOX, "%.300s ends as soon as it starts", path);
    return *text ? fault_set(PAPERS_EBOX, "%s", text) : 0;
}

int daemon_start(const char *const *arguments, int listener)
{
    char path[PATH_MAX];
    char *words[1 + DAEMON_ARGUMENTS_MAX + 1] = {path};
    int report[2] = {-1, -1};
    pid_t child = 0;

    if (!installed_find("papers/papers-broker", "PAPERS_BROKER", path))
        return fault_set(PAPERS_EBOX, "cannot find papers-broker: run `make install` on this host, "
                                      "or set PAPERS_BROKER to its path");
    for (int i = 0; arguments[i]; i++)
        words[1 + i] = (char *)arguments[i];

    int error = make_pipe(report) ? spawn(&child, words, listener, report[1]) : errno;
    unshared_close(report[1]);

    int status = error ? fault_set(PAPERS_EBOX, "cannot run %.300s: %s", path, strerror(error))
                       : read_report(report[0], child, path);
    unshared_close(report[0]);
    return status;
}

void daemon_close_inherited(int first)
{
    DIR *open_fds = opendir("/proc/self/fd");

    if (!open_fds)
        return;
    for (const struct dirent *each; (each = readdir(open_fds));) {
        int fd = (int)strtol(each->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(open_fds))
            close(fd);
    }
    closedir(open_fds);
}
