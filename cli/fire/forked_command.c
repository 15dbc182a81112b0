/* The child does its own last wait, so that no wake-up stands between the instant and its exec. */
#include "fire.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPIN_TIME (500 * MICROSECOND)

/* Gives an errno value, or 0. */
static int check_file(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || access(path, X_OK) != 0)
        return errno;
    return S_ISREG(file.st_mode) ? 0 : EISDIR;
}

static int check_interpreter(const char *path)
{
    char line[256] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool is_script = fgets(line, sizeof line, file) && strncmp(line, "#!", 2) == 0;
    fclose(file);
    const char *interpreter = is_script ? strtok(line + 2, " \t\n") : NULL;
    return interpreter ? check_file(interpreter) : 0;
}

/* As the shell searches. Gives an errno value, or 0 and the path. */
static int search_path(const char *name, char **found)
{
    const char *folder = getenv("PATH");
    if (!folder)
        folder = "/usr/local/bin:/usr/bin:/bin";
    for (int error = ENOENT;; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path;
        if (asprintf(&path, "%.*s/%s", length ? length : 1, length ? folder : ".", name) < 0)
            return ENOMEM;
        int verdict = check_file(path);
        if (verdict == 0) {
            *found = path;
            return 0;
        }
        if (verdict == EACCES && access(path, F_OK) == 0)
            error = EACCES;
        free(path);
        folder += length;
        if (!*folder)
            return error;
    }
}

char *command_find(const char *name, struct objection *objection)
{
    char *path = NULL;
    int error = strchr(name, '/') ? check_file(name) : search_path(name, &path);
    if (!error && !path && !(path = strdup(name)))
        error = ENOMEM;
    if (!error)
        error = check_interpreter(path);
    if (!error)
        return path;
    object(objection, error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run \"%s\": %s%s",
           VALUE_SHOW(name), strerror(error), program_advice(path ? path : name, error));
    free(path);
    return NULL;
}

static void export_number(const char *variable, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    setenv(variable, text, 1);
}

/* Gives how late it is then. */
static int64_t await_deadline(int64_t deadline)
{
    int64_t left;
    while ((left = deadline - clock_raw()) > 0)
        if (left > SPIN_TIME)
            clock_sleep(left - SPIN_TIME);
    return -left;
}

static _Noreturn void wait_and_exec(int channel, const struct action *action)
{
    int64_t deadline;
    if (recv(channel, &deadline, sizeof deadline, 0) != sizeof deadline)
        _exit(EXIT_SUCCESS);
    struct command_end end = {.lateness = deadline ? await_deadline(deadline) : 0};
    if (end.lateness <= action->tolerance) {
        execvp(action->program, action->argv);
        end = (struct command_end){.error = errno};
    }
    send(channel, &end, sizeof end, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

bool command_fork(struct forked_command *command, const struct action *action,
                  const struct roster *roster, int64_t time)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        export_number("PAPERS_ROUND", roster->mine.next_round);
        export_number("PAPERS_TIME", time);
        export_number("PAPERS_RANK", roster->rank);
        export_number("PAPERS_SIZE", roster->size);
        wait_and_exec(ends[1], action);
    }
    int error = errno;
    close(ends[1]);
    if (child < 0)
        close(ends[0]);
    else
        *command = (struct forked_command){child, ends[0], roster->mine.next_round};
    errno = error;
    return child > 0;
}

void command_release(const struct forked_command *command, int64_t deadline)
{
    send(command->channel, &deadline, sizeof deadline, MSG_NOSIGNAL);
}

void command_cancel(struct forked_command *command)
{
    if (!command->process)
        return;
    kill(command->process, SIGKILL);
    command_reap(command, true, &(struct command_end){0});
}

bool command_reap(struct forked_command *command, bool wait, struct command_end *end)
{
    int wait_status = 0;
    if (waitpid(command->process, &wait_status, wait ? 0 : WNOHANG) == 0)
        return false;
    if (recv(command->channel, end, sizeof *end, MSG_DONTWAIT) != sizeof *end)
        *end = (struct command_end){.wait_status = wait_status};
    close(command->channel);
    command->process = 0;
    return true;
}
