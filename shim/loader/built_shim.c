#include "built_shim.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

/* The builder must not load the program's preloaded tools, which may bring MPI and so a builder. */
static char **without_preloads(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept), **end = kept;
    for (size_t i = 0; kept && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            *end++ = environ[i];
    return kept;
}

/* Gives an errno. The program's input is not the builder's to read. */
static int start_builder(char *const *words, int output, pid_t *child)
{
    char **environment = without_preloads();
    if (!environment)
        return ENOMEM;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawn(child, *words, &actions, &attributes, words, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    return error;
}

static void read_line(int file, char line[PATH_MAX])
{
    size_t length = 0;
    for (ssize_t got; (got = read(file, line + length, PATH_MAX - 1 - length)) != 0;)
        if (got > 0)
            length += (size_t)got;
        else if (errno != EINTR)
            break;
    line[length] = '\0';
    line[strcspn(line, "\n")] = '\0';
}

bool built_shim_find(const char *folder, const char *family, const char *library, long abi,
                     char answer[PATH_MAX])
{
    char builder[PATH_MAX + 32], number[24];
    snprintf(builder, sizeof builder, "%s/papers/build-shim", folder);
    snprintf(number, sizeof number, "%ld", abi);
    char *words[] = {builder, (char *)family, (char *)library, number, NULL};
    int ends[2] = {-1, -1};
    pid_t child = 0;
    /* A set-user-ID program must not load code from its caller's cache. */
    int error = getauxval(AT_SECURE)     ? EPERM
                : pipe2(ends, O_CLOEXEC) ? errno
                                         : start_builder(words, ends[1], &child);
    close(ends[1]);
    if (error) {
        snprintf(answer, PATH_MAX, "cannot run %.1000s: %s", builder, strerror(error));
    } else {
        read_line(ends[0], answer);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
        if (!*answer)
            snprintf(answer, PATH_MAX, "the builder %.1000s was stopped", builder);
    }
    close(ends[0]);
    /* The program may have reaped the child itself, so its status cannot be relied on. */
    return *answer == '/';
}
