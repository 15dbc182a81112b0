/* The folder of journals, and the locks by which the nodes share it. */
#include "journal.h"

#include "driver/os/installed.h"
#include "driver/os/unshared.h"
#include "export.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NODE_PREFIX "node-"
#define BEGUN "begun"

/* The writer waits on a byte of its own, so that it is never taken for a node. */
enum { WRITING_BYTE, RECORDING_BYTE, RUNNING_BYTE };
enum { ENTRY_PATH_MAX = PATH_MAX + NAME_MAX + 16 };

static bool lock_byte(int file, int command, short type, int byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    int result;
    while ((result = fcntl(file, command, &lock)) != 0 && errno == EINTR)
        continue;
    return result == 0;
}

static bool lock_writing(const struct trace_file *trace)
{
    return lock_byte(trace->file, F_OFD_SETLKW, F_WRLCK, WRITING_BYTE);
}

static bool lock_writing_patiently(const struct trace_file *trace, int (*patience)(void))
{
    while (!lock_byte(trace->file, F_OFD_SETLK, F_WRLCK, WRITING_BYTE)) {
        if ((errno != EAGAIN && errno != EACCES) || (patience && patience() < 0))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return true;
}

static bool unlock(const struct trace_file *trace, int byte)
{
    return lock_byte(trace->file, F_OFD_SETLK, F_UNLCK, byte);
}

static bool others_are_recording(const struct trace_file *trace)
{
    return !lock_byte(trace->file, F_OFD_SETLK, F_WRLCK, RECORDING_BYTE);
}

static bool name_files(struct trace_file *trace, const char *path)
{
    if (!realpath(path, trace->path))
        return false;
    snprintf(trace->summary, sizeof trace->summary, "%s.txt", trace->path);
    snprintf(trace->folder, sizeof trace->folder, "%s.calls", trace->path);
    return true;
}

static char *in_folder(const struct trace_file *trace, const char *name, char path[ENTRY_PATH_MAX])
{
    snprintf(path, ENTRY_PATH_MAX, "%s/%s", trace->folder, name);
    return path;
}

static int is_journal(const struct dirent *entry)
{
    return strncmp(entry->d_name, NODE_PREFIX, strlen(NODE_PREFIX)) == 0 &&
           strlen(entry->d_name) == strlen(NODE_PREFIX "XXXXXX");
}

/* The journals stay until the trace is whole, so a writer that is killed loses nothing. */
static bool collect(const struct trace_file *trace, bool job_has_ended)
{
    struct dirent **names;
    char path[ENTRY_PATH_MAX];
    int count = scandir(trace->folder, &names, is_journal, NULL);
    if (count < 0)
        return errno == ENOENT;
    struct export export;
    export_start(&export, trace->file);
    for (int i = 0; i < count; i++)
        export_journal(&export, in_folder(trace, names[i]->d_name, path));
    int error = export_finish(&export, trace->summary);

    bool done = job_has_ended && !error;
    if (done)
        unlink(in_folder(trace, BEGUN, path));
    for (int i = 0; i < count; i++) {
        if (done)
            unlink(in_folder(trace, names[i]->d_name, path));
        free(names[i]);
    }
    free(names);
    if (done)
        rmdir(trace->folder);
    errno = error;
    return !error;
}

/* Unlocking first, since a child that has yet to exec may share the description. */
static void close_trace(struct trace_file *trace)
{
    int error = errno;
    unlock(trace, RECORDING_BYTE);
    unlock(trace, RUNNING_BYTE);
    unlock(trace, WRITING_BYTE);
    unshared_close(trace->file);
    trace->file = -1;
    errno = error;
}

static int add_journal(struct trace_file *trace, int (*patience)(void))
{
    struct stat status;
    char path[ENTRY_PATH_MAX];
    if (fstat(trace->file, &status) != 0)
        return -1;
    errno = EINVAL;
    if (!S_ISREG(status.st_mode) || !lock_writing_patiently(trace, patience) ||
        (!others_are_recording(trace) && !collect(trace, true)) ||
        !lock_byte(trace->file, F_OFD_SETLK, F_RDLCK, RECORDING_BYTE) ||
        !lock_byte(trace->file, F_OFD_SETLKW, F_RDLCK, RUNNING_BYTE) ||
        (mkdir(trace->folder, 0777) != 0 && errno != EEXIST))
        return -1;
    int journal = UNSHARED(mkostemp(in_folder(trace, NODE_PREFIX "XXXXXX", path), O_CLOEXEC));
    if (journal >= 0) {
        fchmod(journal, status.st_mode & 0666);
        unlock(trace, WRITING_BYTE);
    }
    return journal;
}

int journal_create(struct trace_file *trace, const char *path, int (*patience)(void))
{
    trace->file = UNSHARED(open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (trace->file < 0)
        return -1;
    int journal = name_files(trace, path) ? add_journal(trace, patience) : -1;
    if (journal < 0)
        close_trace(trace);
    return journal;
}

/* If it cannot be started, the journals wait for `papers run` or `papers trace`. */
static void start_writer(const struct trace_file *trace)
{
    char program[PATH_MAX];
    char *words[] = {program, (char *)trace->path, NULL}, *no_variables[] = {NULL};
    pid_t child;
    if (installed_find("papers/papers-trace-writer", "PAPERS_TRACE_WRITER", program) &&
        posix_spawn(&child, program, NULL, NULL, words, no_variables) == 0)
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
}

int64_t journal_begin(const struct trace_file *trace)
{
    char path[ENTRY_PATH_MAX];
    lock_writing(trace);
    int first = open(in_folder(trace, BEGUN, path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (first >= 0) {
        close(first);
        export_empty(trace->file, trace->summary);
        start_writer(trace);
    }
    int64_t origin = export_origin(trace->file);
    unlock(trace, WRITING_BYTE);
    return origin;
}

void journal_leave(struct trace_file *trace)
{
    if (trace->file < 0)
        return;
    if (lock_writing(trace) && !others_are_recording(trace))
        collect(trace, true);
    close_trace(trace);
}

bool journal_await_end(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    bool ended = lock_byte(file, F_OFD_SETLKW, F_WRLCK, RUNNING_BYTE);
    close(file);
    return ended;
}

bool journal_recover(const char *path)
{
    struct trace_file trace;
    if (!name_files(&trace, path) || access(trace.folder, F_OK) != 0)
        return true;
    trace.file = open(path, O_RDWR | O_CLOEXEC);
    if (trace.file < 0)
        return false;
    bool done = lock_writing(&trace) && collect(&trace, !others_are_recording(&trace));
    close_trace(&trace);
    return done;
}
