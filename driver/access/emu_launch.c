/* Finds a job's emulator, or starts it. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/daemon.h"
#include "emu_socket.h"
#include "libpapers/text/value.h"

#define SCRIPT "papers/emulator.mjs"

/* Not under TMPDIR, which launchers set differently for each node. */
#define FOLDER "/tmp/papers-emu-%u"

/* The emulator takes its listening socket from DAEMON_FIRST_FD. */
enum { REPORT_FD = DAEMON_FIRST_FD + 1, FOLDER_ATTEMPTS = 20 };

static bool script_near(char *script, const char *file, const char *way)
{
    char folder[PATH_MAX];
    char *last_slash = file && realpath(file, folder) ? strrchr(folder, '/') : NULL;

    if (!last_slash)
        return false;
    *last_slash = '\0';
    return snprintf(script, PATH_MAX, "%s/%s" SCRIPT, folder, way) < PATH_MAX &&
           access(script, R_OK) == 0;
}

/* It lies beside the shared library, or in the `lib` of the tree that holds the program. */
static bool find_script(char *script)
{
    static const char *const ways[] = {"../lib/", "../../lib/", "../../../lib/"};
    static const char anchor;
    const char *chosen = value_variable("PAPERS_EMU_SCRIPT");
    Dl_info library = {0};

    if (chosen)
        return realpath(chosen, script) != NULL;
    if (dladdr(&anchor, &library) && strstr(library.dli_fname, ".so") &&
        script_near(script, library.dli_fname, ""))
        return true;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (script_near(script, "/proc/self/exe", ways[i]))
            return true;
    return false;
}

/* In a session of its own, so that a signal to one node's process group spares the others' box. */
static _Noreturn void become_emulator(char **arguments, int listener, int report)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    daemon_detach((const int[]){listener, report}, 2);
    fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);

    pid_t child = fork();

    if (child == 0)
        execvp(arguments[0], arguments);
    if (child <= 0) {
        int error = errno;

        _exit(write(REPORT_FD, &error, sizeof error) < 0 ? 2 : 1);
    }
    _exit(0);
}

/* Returns an errno, or 0. The emulator is a grandchild, so the program never sees it in wait(). */
static int spawn(char **arguments, int listener)
{
    int report[2];
    int error = 0;

    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;

    pid_t child = fork();

    if (child == 0)
        become_emulator(arguments, listener, report[1]);
    if (child < 0)
        error = errno;
    close(report[1]);
    while (child > 0 && read(report[0], &error, sizeof error) < 0 && errno == EINTR)
        continue;
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(report[0]);
    return error;
}

static int connect_to(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    if (connect(fd, (const struct sockaddr *)address, sizeof *address) == 0)
        return fd;

    int error = errno;

    close(fd);
    return -error;
}

/* Connects before the emulator runs, so that it always has a node whose leaving ends it. */
static int start(struct sockaddr_un *address, char *why, size_t why_size)
{
    char script[PATH_MAX];
    char *arguments[] = {"node", script, address->sun_path, NULL};

    unlink(address->sun_path);
    if (!find_script(script))
        return emu_explain(why, why_size, ENOENT,
                           "cannot find the emulator: run `make firmware` and install again, or "
                           "set PAPERS_EMU_SCRIPT to the path of emulator.mjs");

    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool listening = listener >= 0 &&
                     bind(listener, (struct sockaddr *)address, sizeof *address) == 0 &&
                     listen(listener, SOMAXCONN) == 0;
    int fd = listening ? connect_to(address) : -errno;
    int error = fd < 0 ? -fd : spawn(arguments, listener);

    if (listener >= 0)
        close(listener);
    if (error == 0)
        return fd;
    unlink(address->sun_path);
    if (fd < 0)
        return emu_explain(why, why_size, error, "%s: %s", address->sun_path, strerror(error));
    close(fd);
    return emu_explain(why, why_size, error, "cannot run `node` for the emulator: %s (%s)",
                       strerror(error), "install the nodejs package");
}

/* Returns the user's private folder, locked. The last emulator to leave removes it at any time. */
static int lock_folder(const char *path, char *why, size_t why_size)
{
    for (int attempt = 0; attempt < FOLDER_ATTEMPTS; attempt++) {
        struct stat status;

        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            break;

        int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

        if (fd < 0)
            continue;
        if (fstat(fd, &status) != 0 || status.st_uid != geteuid() ||
            (status.st_mode & (S_IRWXG | S_IRWXO))) {
            close(fd);
            return emu_explain(why, why_size, EACCES, "%s is not private to this user", path);
        }
        if (flock(fd, LOCK_EX) == 0 && fstat(fd, &status) == 0 && status.st_nlink > 0)
            return fd;
        close(fd);
    }
    return emu_explain(why, why_size, errno, "%s: %s", path, strerror(errno));
}

static uint64_t fnv_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *text != '\0'; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

static int connect_or_start(const char *folder, struct sockaddr_un *address, bool may_start,
                            char *why, size_t why_size)
{
    int lock = lock_folder(folder, why, why_size);

    if (lock < 0)
        return lock;

    int fd = connect_to(address);

    if (fd < 0 && may_start)
        fd = start(address, why, why_size);
    else if (fd < 0)
        fd = emu_explain(why, why_size, ENOENT, "no emulator is running for this job");
    /* Unlocked by hand, since a thread that forked meanwhile has passed the descriptor on. */
    flock(lock, LOCK_UN);
    close(lock);
    return fd;
}

/* A socket is named by the hash of the job's name and, for papers_emu_list(), what fits of that. */
enum { HASH_DIGITS = 16 };

static void name_socket(struct sockaddr_un *address, const char *folder, const char *job)
{
    snprintf(address->sun_path, sizeof address->sun_path, "%.26s/%0*llx-%.60s", folder, HASH_DIGITS,
             (unsigned long long)fnv_hash(job), job);
    for (char *at = address->sun_path + strlen(folder) + 1; *at; at++)
        if (*at == '/' || *at < ' ' || *at > '~')
            *at = '?';
}

void papers_emu_list(void (*visit)(const char *name, const char *socket, void *context),
                     void *context)
{
    char folder[32], socket[PATH_MAX];
    struct dirent **entries;

    snprintf(folder, sizeof folder, FOLDER, (unsigned)geteuid());

    int count = scandir(folder, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        snprintf(socket, sizeof socket, "%s/%s", folder, entries[i]->d_name);
        if (strlen(entries[i]->d_name) > HASH_DIGITS)
            visit(entries[i]->d_name + HASH_DIGITS + 1, socket, context);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

int emu_connect(const struct papers_emu_place *place, char *why, size_t why_size)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *name = value_variable("PAPERS_EMU_NAME");
    char folder[32];
    int fd = -ENOENT;

    snprintf(folder, sizeof folder, FOLDER, (unsigned)geteuid());
    if (place->socket)
        snprintf(address.sun_path, sizeof address.sun_path, "%s", place->socket);
    else
        name_socket(&address, folder, name ? name : place->job);
    for (int attempt = 0; attempt < FOLDER_ATTEMPTS && fd == -ENOENT; attempt++) {
        fd = connect_or_start(folder, &address, place->nodes != 0, why, why_size);
        if (access(folder, F_OK) == 0)
            break;
    }
    if (fd < 0)
        rmdir(folder);
    return fd;
}
