/*
 * The virtual box's shared memory: a header, a record for each node, and then their bulk buffers.
 * Apart from the cells and the signal ring, whatever is on the hot path has a single writer.
 */
#ifndef DRIVER_SHM_LAYOUT_H
#define DRIVER_SHM_LAYOUT_H

#include "driver/driver.h"
#include "engine/tombstones.h"

#include <sched.h>
#include <stdatomic.h>

#define SHM_MAGIC UINT64_C(0x0253524550415000) /* "\0PAPERS", and the layout's version */

enum {
    SHM_MAX_NODES = 256,
    SHM_CELLS = 4096,
    SHM_SIGNALS = 256,
    SHM_SLOTS = 64, /* the job, a node's groups, and closed ones that others may still be reading */
    INLINE_BYTES = 48,
    JOB_BULK_BYTES = 64 * 1024,
    GROUP_BULK_BYTES = 4096,
    APART = 128 /* processors fetch cache lines in pairs */
};

/* A group starts just short of wrapping, so that every test crosses it. */
#define FIRST_STEP (UINT32_MAX - 40)

/* What a member says at one step. A step cannot be two ahead of another member's, so two do. */
struct mailbox {
    alignas(APART) _Atomic uint64_t header; /* the step and the call: see shm_mailbox.h */
    uint64_t count;                         /* only if the header says so */
    unsigned char data[INLINE_BYTES];
};

/* A node's place in one group. Groups are numbered as they form, and the job is the first. */
struct slot {
    _Atomic uint64_t key;
    _Atomic uint64_t group;   /* 0 until it has formed */
    _Atomic uint64_t left;    /* the last group here that the node left */
    _Atomic uint32_t refusal; /* status << 16 | failed_member, if the group will never form */
};

enum { JOB_GROUP = 1 };

enum node_state { NODE_ABSENT, NODE_PRESENT, NODE_LEFT, NODE_DEAD, NODE_STATES };

struct node_record {
    _Atomic uint32_t presence; /* NODE_STATES * times joined + state */
    int32_t process, session;
    cpu_set_t cores;
    _Atomic uint64_t forming; /* the slots that wait for their groups, as bits */
    struct slot slots[SHM_SLOTS];
    struct mailbox mailboxes[SHM_SLOTS - 1][2]; /* from slot 1: see slot_mailboxes() */
    alignas(APART) _Atomic uint64_t acknowledged;
    alignas(APART) struct {
        _Atomic uint64_t value;
        _Atomic uint32_t code;
    } outbox[SHM_SIGNALS];
};

enum job_phase { JOB_FORMING, JOB_RUNNING, JOB_FAILED };

/* The plain fields belong to whoever holds the segment lock (see segment.h). */
struct segment {
    uint64_t magic;
    int32_t size, joined;
    _Atomic int32_t phase;
    char failure[256];
    uint64_t cells_taken[PAPERS_MASK_WORDS(SHM_CELLS)];

    /* Read at every step, and written only around sleeps and departures. */
    alignas(APART) _Atomic uint32_t sleepers;
    _Atomic uint32_t futex;
    _Atomic uint32_t departures;

    alignas(APART) _Atomic int64_t last_liveness_check;
    alignas(APART) _Atomic uint64_t signal_ring[SHM_SIGNALS];
    alignas(APART) _Atomic uint64_t cells[SHM_CELLS];

    /* It guards these, each node's `forming`, and the outcome of a forming slot. */
    alignas(APART) _Atomic int32_t forming_lock; /* 1 + its holder's rank, or 0 */
    uint64_t subgroups_formed;
    struct tombstones tombstones;

    /* Side by side, since a page for each would cost a crowded job a TLB miss for each. */
    struct mailbox job_mailboxes[SHM_MAX_NODES][2];
    struct node_record nodes[];
};

_Static_assert(SHM_MAX_NODES <= ENGINE_RANKS, "a tombstone has a bit for each member");
_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "atomics must work between processes");

static inline enum node_state node_state(struct segment *segment, int rank)
{
    return (enum node_state)(atomic_load(&segment->nodes[rank].presence) % NODE_STATES);
}

static inline struct mailbox *slot_mailboxes(struct segment *segment, int rank, int slot)
{
    return slot == 0 ? segment->job_mailboxes[rank] : segment->nodes[rank].mailboxes[slot - 1];
}

static inline size_t bulk_bytes(int slot)
{
    return slot == 0 ? JOB_BULK_BYTES : GROUP_BULK_BYTES;
}

/*
 * Where a slot's two bulk buffers start. Those of slot 0 come first, since they are reserved with
 * the segment; the rest stay a hole in the file until they are used.
 */
static inline size_t bulk_offset(int size, int rank, int slot)
{
    enum { PAGE = 4096 };
    size_t records = sizeof(struct segment) + (size_t)size * sizeof(struct node_record);
    size_t start = (records + PAGE - 1) / PAGE * PAGE;
    if (slot == 0)
        return start + (size_t)rank * 2 * JOB_BULK_BYTES;
    size_t index = (size_t)rank * (SHM_SLOTS - 1) + (size_t)slot - 1;
    return start + (size_t)size * 2 * JOB_BULK_BYTES + index * 2 * GROUP_BULK_BYTES;
}

static inline size_t segment_reserved_bytes(int size)
{
    return bulk_offset(size, 0, 1);
}

static inline size_t segment_bytes(int size)
{
    return bulk_offset(size, size, 1);
}

#endif
