/* Finds a job's emulator, or starts it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "driver/os/clock.h"
#include "driver/os/daemon.h"
#include "driver/os/installed.h"
#include "driver/os/interrupt.h"
#include "driver/os/unshared.h"
#include "driver/os/value.h"
#include "emu_socket.h"

/* Not under TMPDIR, which launchers set differently for each node. */
#define FOLDER "/tmp/papers-emu-%u"

enum { FOLDER_ATTEMPTS = 20, LOCK_PATIENCE_MS = 30000 };

static int new_socket(void)
{
    return UNSHARED(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

static int connect_to(const struct sockaddr_un *address)
{
    int fd = new_socket();

    if (fd < 0)
        return -errno;
    if (connect(fd, (const struct sockaddr *)address, sizeof *address) == 0)
        return fd;

    int error = errno;

    unshared_close(fd);
    return -error;
}

/* Connects before the emulator runs, so that it always has a node whose leaving ends it. */
static int start(struct sockaddr_un *address, char *why, size_t why_size)
{
    char script[PATH_MAX];
    const char *arguments[] = {"emulator", script, address->sun_path, NULL};

    unlink(address->sun_path);
    if (!installed_find("papers/emulator.mjs", "PAPERS_EMU_SCRIPT", script))
        return emu_explain(why, why_size, ENOENT,
                           "cannot find the emulator: install papers-firmware, run `make firmware` "
                           "and install again, or set PAPERS_EMU_SCRIPT to emulator.mjs");

    int listener = new_socket();
    bool listening = listener >= 0 &&
                     bind(listener, (struct sockaddr *)address, sizeof *address) == 0 &&
                     listen(listener, SOMAXCONN) == 0;
    int fd = listening ? connect_to(address) : -errno;
    bool started = fd >= 0 && daemon_start(arguments, listener) == 0;

    unshared_close(listener);
    if (started)
        return fd;
    unlink(address->sun_path);
    if (fd < 0)
        return emu_explain(why, why_size, -fd, "%s: %s", address->sun_path, strerror(-fd));
    unshared_close(fd);
    return emu_explain(why, why_size, ENOEXEC, "%s", fault_latest()->message);
}

/* It polls, since the holder may be stopped. Gives 0 or a negative errno. */
static int take_lock(int folder)
{
    for (int64_t began = clock_now(); flock(folder, LOCK_EX | LOCK_NB) != 0;) {
        if (errno != EWOULDBLOCK)
            return -errno;
        if (interrupt_check_open() < 0)
            return -ECANCELED;
        if (clock_now() - began > LOCK_PATIENCE_MS * MILLISECOND)
            return -EBUSY;
        clock_sleep(MILLISECOND);
    }
    return 0;
}

/* Returns the user's private folder, locked. The last emulator to leave removes it at any time. */
static int lock_folder(const char *path, char *why, size_t why_size)
{
    for (int attempt = 0; attempt < FOLDER_ATTEMPTS; attempt++) {
        struct stat status;

        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            break;

        int fd = UNSHARED(open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));

        if (fd < 0)
            continue;
        if (fstat(fd, &status) != 0 || status.st_uid != geteuid() ||
            (status.st_mode & (S_IRWXG | S_IRWXO))) {
            unshared_close(fd);
            return emu_explain(why, why_size, EACCES, "%s is not private to this user", path);
        }

        int error = -take_lock(fd);

        if (!error && fstat(fd, &status) == 0 && status.st_nlink > 0)
            return fd;
        unshared_close(fd);
        if (error)
            return emu_explain(why, why_size, error, "cannot lock %s: %s", path, strerror(error));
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
    /* Unlocked by hand, since a child of another thread may not have reached its exec. */
    flock(lock, LOCK_UN);
    unshared_close(lock);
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
    if (fd < 0 && fd != -ECANCELED && fd != -EBUSY)
        rmdir(folder);
    return fd;
}
