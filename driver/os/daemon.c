#include "daemon.h"

#include "driver/fault.h"
#include "installed.h"
#include "interrupt.h"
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

enum { START_PATIENCE_MS = 60000 };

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
        error = posix_spawn_file_actions_adddup2(&files, listener < 0 ? report : listener,
                                                 DAEMON_LISTENER_FD);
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
static int read_report(int from, pid_t child, void *report, size_t capacity, int patience_ms)
{
    int result = interrupt_await_input(from, patience_ms);

    if (result > 0) {
        ssize_t length = read(from, report, capacity);
        result = length < 0 ? 0 : (int)length;
    } else {
        kill(child, SIGKILL);
    }
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return result;
}

int daemon_ask(const char *const *arguments, int listener, void *report, size_t capacity,
               int patience_ms)
{
    char path[PATH_MAX];
    char *words[1 + DAEMON_ARGUMENTS_MAX + 1] = {path};
    int ends[2] = {-1, -1};
    pid_t child = 0;

    if (!installed_find("papers/papers-broker", "PAPERS_BROKER", path))
        return fault_set(PAPERS_EBOX, "cannot find papers-broker: run `make install` on this host, "
                                      "or set PAPERS_BROKER to its path");
    for (int i = 0; arguments[i]; i++)
        words[1 + i] = (char *)arguments[i];

    int error = make_pipe(ends) ? spawn(&child, words, listener, ends[1]) : errno;
    unshared_close(ends[1]);

    int status = error ? fault_set(PAPERS_EBOX, "cannot run %.300s: %s", path, strerror(error))
                       : read_report(ends[0], child, report, capacity, patience_ms);
    unshared_close(ends[0]);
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

int daemon_start(const char *const *arguments, int listener)
{
    char text[sizeof fault_latest()->message] = "";
    int length = daemon_ask(arguments, listener, text, sizeof text - 1, START_PATIENCE_MS);

    if (length <= 0)
        return length ? length : fault_set(PAPERS_EBOX, "papers-broker does not start");
    return *text ? fault_set(PAPERS_EBOX, "%s", text) : 0;
}
