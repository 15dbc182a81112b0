#include "recorder.h"

#include "driver/os/clock.h"
#include "driver/os/unshared.h"
#include "driver/os/value.h"
#include "export.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

bool recorder_read_limit(long long *limit, char problem[VALUE_PROBLEM_MAX])
{
    *limit = DEFAULT_LIMIT;
    return value_integer("PAPERS_TRACE_LIMIT", value_variable("PAPERS_TRACE_LIMIT"), 1, LIMIT_MAX,
                         limit, problem);
}

bool recorder_start(struct recorder **started, int (*patience)(void), char *problem,
                    size_t capacity)
{
    *started = NULL;
    const char *path = value_variable("PAPERS_TRACE");
    if (!path)
        return true;
    long long limit;
    char cause[VALUE_PROBLEM_MAX];
    if (!recorder_read_limit(&limit, cause)) {
        snprintf(problem, capacity, "%s", cause);
        return false;
    }

    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (recorder) {
        recorder->process = getpid();
        recorder->file = journal_create(&recorder->trace, path, patience);
    }
    if (!recorder || recorder->file < 0 || !map_journal(recorder, (size_t)limit)) {
        snprintf(problem, capacity, "cannot write the trace %s (PAPERS_TRACE): %m", path);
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
