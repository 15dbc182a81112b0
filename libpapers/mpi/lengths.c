#include "lengths.h"

#include "communicator.h"

#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* A note is a communicator's mark and its count of calls. Both stop being used, and never wrap. */
enum { CALL_BITS = 40, SERIAL_BITS = 16, WORLD_MARK = 1 };

THREAD_LOCAL const struct communicator *lengths_watched;

/* By rank in the world; NULL if this rank has none. A cell would cost each note a fence. */
static struct note {
    alignas(128) _Atomic uint64_t call;
} * notes;

static THREAD_LOCAL struct {
    uint64_t call; /* as in a note */
    int rank;
} suspect;

static void map_notes(const char *name, int flags)
{
    size_t bytes = (size_t)world.size * sizeof *notes;
    int file = shm_open(name, O_RDWR | flags, 0600);
    if (file < 0)
        return;
    void *memory = posix_fallocate(file, 0, (off_t)bytes) == 0
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    notes = memory == MAP_FAILED ? NULL : memory;
    close(file);
}

/* A rank that cannot have the notes does without. The file has its name only during this call. */
void lengths_start(const char *job)
{
    if (!shim.virtual_box)
        return;
    char name[96];
    snprintf(name, sizeof name, "/%s", job);
    if (world.rank == 0)
        map_notes(name, O_CREAT | O_EXCL);
    int made = 0;
    if (papers_any(shim.job, notes != NULL, &made) == 0 && made) {
        world.mark = WORLD_MARK;
        if (world.rank != 0)
            map_notes(name, 0);
        papers_barrier(shim.job);
    }
    if (world.rank == 0)
        shm_unlink(name);
}

int lengths_mark(struct communicator *communicator, papers_t *group)
{
    static _Atomic uint64_t marks_made = WORLD_MARK;
    if (!world.mark)
        return 0;
    uint64_t serial = communicator->rank == 0 ? ++marks_made : 0;
    communicator->mark = serial >> SERIAL_BITS ? 0 : (uint32_t)(world.rank << SERIAL_BITS | serial);
    return papers_bcast_one(group, &communicator->mark, 0);
}

/* 0 if the communicator is not followed. */
static uint64_t latest_call(const struct communicator *communicator)
{
    return notes && communicator->mark && !(communicator->calls >> CALL_BITS)
               ? (uint64_t)communicator->mark << CALL_BITS | communicator->calls
               : 0;
}

void lengths_note_fallback(const struct communicator *communicator)
{
    uint64_t call = latest_call(communicator);
    if (call)
        atomic_store_explicit(&notes[world.rank].call, call, memory_order_release);
}

bool lengths_differ(void)
{
    const struct communicator *communicator = lengths_watched;
    uint64_t call = communicator ? latest_call(communicator) : 0;
    /* A rank that had only just finished this call would have let it end at the test since. */
    if (call && suspect.call == call)
        return true;
    for (int rank = 0; call && rank < communicator->size; rank++) {
        int node = papers_job_rank(communicator->group, rank);
        /* With the note comes all that its rank had published in the box before. */
        uint64_t note = atomic_load_explicit(&notes[node].call, memory_order_acquire);
        if (note >> CALL_BITS == communicator->mark && note >= call) {
            suspect.call = call;
            suspect.rank = node;
        }
    }
    return false;
}

int lengths_report(void)
{
    say("rank %d: rank %d passed another length to the same collective call", world.rank,
        suspect.rank);
    return MPI_ERR_TRUNCATE;
}
