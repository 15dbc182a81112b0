#include "recorder.h"

#include "driver/os/clock.h"
#include "driver/os/unshared.h"
#include "driver/os/value.h"
#include "export.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_LIMIT = 200000, LIMIT_MAX = 100000000, GROWTH = 4096 };

struct recorder {
    struct journal *journal;
    int file;
    pid_t process;
    size_t mapped_bytes;
    atomic_size_t room, limit; /* entries that the file has, and may have */
    struct trace_file trace;
    struct recorder *next;
};

/* Guards the list, and each recorder's `file`. */
static pthread_mutex_t recorders_lock = PTHREAD_MUTEX_INITIALIZER;
static struct recorder *recorders;

static uint64_t journal_bytes(size_t entries)
{
    return sizeof(struct journal) + (uint64_t)entries * sizeof(struct journal_entry);
}

/* Blocks are reserved before they are touched, since a full disk would then raise SIGBUS. */
static bool grow(struct recorder *recorder)
{
    size_t room = recorder->room, limit = recorder->limit;
    size_t wanted = limit - room < GROWTH ? limit : room + GROWTH;
    off_t from = room ? (off_t)journal_bytes(room) : 0;
    int error;
    while ((error = posix_fallocate(recorder->file, from, (off_t)journal_bytes(wanted) - from)) ==
           EINTR)
        continue;
    if (error) {
        recorder->limit = room;
        (void)!ftruncate(recorder->file, from);
    } else {
        recorder->room = wanted;
    }
    errno = error;
    return !error;
}

static bool map_journal(struct recorder *recorder, size_t limit)
{
    errno = ENOMEM;
    recorder->limit = limit;
    if (journal_bytes(limit) > PTRDIFF_MAX || !grow(recorder))
        return false;
    recorder->mapped_bytes = (size_t)journal_bytes(limit);
    recorder->journal =
        mmap(NULL, recorder->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, recorder->file, 0);
    return recorder->journal != MAP_FAILED;
}

/* The journal is closed first, which on NFS sends it to the server. */
static void close_files(struct recorder *recorder)
{
    if (recorder->file < 0 || recorder->process != getpid())
        return;
    unshared_close(recorder->file);
    recorder->file = -1;
    journal_leave(&recorder->trace);
}

const char *recorder_path(void)
{
    char problem[VALUE_PROBLEM_MAX];
    bool on;
    const char *path = value_variable("PAPERS_TRACE");
    /* A single letter, such as t, is more likely a file than a switch. */
    if (!path || (!path[1] && !strchr("01", *path)) || !value_flag("", path, &on, problem))
        return path;
    return on ? "papers-trace.json" : NULL;
}

static bool cannot_write(const char *path, const char *cause, char *problem, size_t capacity)
{
    snprintf(problem, capacity, "cannot write the trace %s (PAPERS_TRACE): %s", path, cause);
    return false;
}

/* Gives the cause, or NULL. It creates nothing. */
static const char *why_unwritable(const char *path)
{
    char text[PATH_MAX];
    struct stat status;
    if (stat(path, &status) != 0) {
        snprintf(text, sizeof text, "%s", path);
        return errno == ENOENT && access(dirname(text), W_OK) == 0 ? NULL : strerror(errno);
    }
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? strerror(EISDIR) : "it is no ordinary file";
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return strerror(errno);
    ssize_t length = read(file, text, sizeof text);
    close(file);
    /* Anything else is replaced, since it may be a damaged trace. */
    static const char *const marks[] = {"MThd",           "median_us", "papers-bench",
                                        "papers-profile", "\177ELF",   NULL};
    for (const char *const *mark = marks; *mark && length > 0; mark++)
        if (memmem(text, (size_t)length, *mark, strlen(*mark)) &&
            !memmem(text, (size_t)length, TRACE_FORMAT, strlen(TRACE_FORMAT)))
            return "it holds a song, results, a profile or a program: choose another name";
    return NULL;
}

bool recorder_check(long long *limit, char *problem, size_t capacity)
{
    const char *path = recorder_path();
    char mistake[VALUE_PROBLEM_MAX];
    *limit = DEFAULT_LIMIT;
    if (!path)
        return true;
    if (!value_integer("PAPERS_TRACE_LIMIT", value_variable("PAPERS_TRACE_LIMIT"), 1, LIMIT_MAX,
                       limit, mistake)) {
        snprintf(problem, capacity, "%s", mistake);
        return false;
    }
    const char *cause = why_unwritable(path);
    return !cause || cannot_write(path, cause, problem, capacity);
}

bool recorder_start(struct recorder **started, int (*patience)(void), char *problem,
                    size_t capacity)
{
    *started = NULL;
    const char *path = recorder_path();
    long long limit;
    if (!path)
        return true;
    if (!recorder_check(&limit, problem, capacity))
        return false;

    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (recorder) {
        recorder->process = getpid();
        recorder->file = journal_create(&recorder->trace, path, patience);
    }
    if (!recorder || recorder->file < 0 || !map_journal(recorder, (size_t)limit)) {
        cannot_write(path, strerror(errno), problem, capacity);
        if (recorder)
            close_files(recorder);
        free(recorder);
        return false;
    }
    pthread_mutex_lock(&recorders_lock);
    recorder->next = recorders;
    recorders = *started = recorder;
    pthread_mutex_unlock(&recorders_lock);
    return true;
}

/* A pause between the readings makes the difference too small, so the largest is the best. */
static int64_t wall_clock_lead(void)
{
    int64_t lead = INT64_MIN;
    for (int attempt = 0; attempt < 8; attempt++) {
        int64_t wall = wall_clock();
        int64_t difference = wall - clock_now();
        lead = difference > lead ? difference : lead;
    }
    return lead;
}

void recorder_identify(struct recorder *recorder, int rank, const char *box, bool emulated)
{
    struct journal *journal = recorder->journal;
    journal->origin = journal_begin(&recorder->trace);
    journal->shift = emulated ? 0 : wall_clock_lead() - journal->origin;
    journal->rank = rank;
    journal->emulated = emulated;
    gethostname(journal->host, sizeof journal->host - 1);
    snprintf(journal->box, sizeof journal->box, "%s", box);
    atomic_signal_fence(memory_order_release);
    if (journal->origin >= 0)
        memcpy(journal->magic, JOURNAL_MAGIC, sizeof journal->magic);
}

static bool claim(struct journal_entry *entry, int32_t from)
{
    return atomic_compare_exchange_strong_explicit(&entry->state, &from, ENTRY_CLAIMED,
                                                   memory_order_acquire, memory_order_relaxed);
}

static void fill(struct journal_entry *entry, const char *name, const struct traced_call *call,
                 enum entry_state state)
{
    entry->call = *call;
    strncpy(entry->name, name, sizeof entry->name - 1);
    atomic_store_explicit(&entry->state, state, memory_order_release);
}

int recorder_enter(struct recorder *recorder, const char *name, const struct traced_call *call)
{
    for (int slot = 0; slot < JOURNAL_SLOTS; slot++) {
        if (claim(&recorder->journal->slots[slot], ENTRY_FREE)) {
            fill(&recorder->journal->slots[slot], name, call, ENTRY_UNFINISHED);
            return slot;
        }
    }
    return -1;
}

void recorder_leave(struct recorder *recorder, int slot)
{
    if (slot >= 0)
        atomic_store_explicit(&recorder->journal->slots[slot].state, ENTRY_FREE,
                              memory_order_release);
}

static bool make_room(struct recorder *recorder, uint64_t index)
{
    if (index >= recorder->limit)
        return false;
    int error = errno;
    pthread_mutex_lock(&recorders_lock);
    while (index >= recorder->room && index < recorder->limit)
        grow(recorder);
    pthread_mutex_unlock(&recorders_lock);
    errno = error;
    return index < recorder->room;
}

void recorder_add(struct recorder *recorder, const char *name, const struct traced_call *call,
                  bool failed)
{
    struct journal *journal = recorder->journal;
    uint64_t index = atomic_fetch_add_explicit(&journal->count, 1, memory_order_relaxed);
    if (index < recorder->room || make_room(recorder, index))
        fill(&journal->entries[index], name, call, failed ? ENTRY_FAILED : ENTRY_SUCCEEDED);
    else if (failed && (claim(&journal->late_failure, ENTRY_FREE) ||
                        claim(&journal->late_failure, ENTRY_FAILED)))
        fill(&journal->late_failure, name, call, ENTRY_FAILED);
}

int recorder_thread(void)
{
    static _Thread_local int thread;
    if (!thread)
        thread = gettid();
    return thread;
}

void recorder_finish(struct recorder *recorder)
{
    if (!recorder)
        return;
    pthread_mutex_lock(&recorders_lock);
    struct recorder **place = &recorders;
    while (*place && *place != recorder)
        place = &(*place)->next;
    *place = recorder->next;
    pthread_mutex_unlock(&recorders_lock);
    munmap(recorder->journal, recorder->mapped_bytes);
    close_files(recorder);
    free(recorder);
}

/*
 * They stay mapped, since other threads may still be running. A signal's handler may exit while its
 * own thread has the lock; the trace is then recovered like that of a killed job.
 */
__attribute__((destructor)) static void close_recorders(void)
{
    if (pthread_mutex_trylock(&recorders_lock) != 0)
        return;
    for (struct recorder *each = recorders; each; each = each->next)
        close_files(each);
    pthread_mutex_unlock(&recorders_lock);
}
