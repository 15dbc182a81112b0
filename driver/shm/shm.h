/* The virtual box: one node's private state, and what the driver's files ask of each other. */
#ifndef DRIVER_SHM_SHM_H
#define DRIVER_SHM_SHM_H

#include "driver/box_group.h"
#include "driver/os/clock.h"
#include "driver/os/pace.h"
#include "engine/mask.h"
#include "layout.h"
#include "segment.h"

#include <pthread.h>

struct shm_box {
    struct box base; /* lists the subgroups that are open or still hold a slot */
    struct segment *segment;
    struct segment_file file;
    int rank, size;
    struct pace pace;

    pthread_mutex_t lock; /* orders this node's threads when they open, signal or allocate */
    uint64_t reserved;    /* the slots whose bulk buffers have their memory, as bits */
    uint64_t next_signal; /* no earlier place in the ring is free */
    uint64_t signal_room; /* the places before this are known to be acknowledged by all */
};

struct member {
    int rank;                  /* in the job; base.members goes before the group does */
    int slot;                  /* -1 until it is found */
    struct mailbox *mailboxes; /* its two, by the step's parity */
};

struct shm_group {
    struct box_group base;
    struct mailbox *own;
    struct mailbox **others; /* ends with NULL */
    int neighbours;          /* the others after this many never run on this node's cores */
    struct shm_box *box;
    struct segment *segment;
    uint32_t channel;
    _Atomic uint32_t step; /* atomic only for idle(), which may look from another thread */
    int heard;             /* the members before this one have reached the step */
    uint32_t departures;   /* the count at which no member had gone */

    /* The step in flight. */
    bool alike; /* those heard so far made the same call */
    bool in_bulk;

    /* Each by the step's parity, then by member. */
    const void **inline_parts[2], **bulk_parts[2];
    char *own_bulk;
    size_t bulk_bytes;

    /* A reader takes a mailbox's cache line away from its writer, who therefore keeps a copy. */
    alignas(8) unsigned char own_part[INLINE_BYTES];

    struct member *members;
    uint64_t number;  /* 0 until it has formed */
    uint32_t refusal; /* as in a slot */
    bool entered;     /* the others can see this node's opening */
};

/* A sleeping node is woken through the channels that it names. Groups share the remaining bits. */
enum { CHANNEL_SIGNALS = 1, CHANNEL_ACKNOWLEDGEMENTS = 2, CHANNEL_JOB = 4, CHANNELS_FIXED = 3 };
#define CHANNEL_ALL UINT32_MAX

/* sleep.c */
void shm_idle(struct box_group *group, struct idle *idle);
void futex_wake(struct segment *segment, uint32_t channels);

/* Call after the store that a sleeper waits for. sleep.c says why no fence is needed. */
static inline bool has_sleepers(struct segment *segment, uint32_t channels)
{
    atomic_signal_fence(memory_order_seq_cst);
    return atomic_load_explicit(&segment->sleepers, memory_order_relaxed) & channels;
}

/* presence.c */
int presence_join(struct shm_box *box, const struct job_spec *spec);
int presence_test_start(struct shm_box *box);
void presence_leave(struct shm_box *box);
void presence_check_liveness(struct shm_box *box);
void presence_announce_departure(struct segment *segment);

static inline int state_code(enum node_state state)
{
    return state == NODE_DEAD ? PAPERS_EDEAD : state == NODE_LEFT ? PAPERS_ELEFT : 0;
}

static inline bool state_is_gone(enum node_state state)
{
    return state == NODE_LEFT || state == NODE_DEAD;
}

/* slots.c */
int slots_open_job(struct shm_box *box, struct shm_group **group);
int slots_open(struct box *box, const struct group_spec *spec, struct box_group **group);
void slots_list_neighbours_first(struct shm_group *job);
void slots_leave(struct box_group *group);
void slots_free(struct box_group *group);
void slots_free_all(struct shm_group *job);
void slots_place_member(struct shm_group *group, int member, int slot);
enum node_state member_state(const struct shm_group *group, int member);

static inline struct slot *slot_of(const struct shm_group *group, int member)
{
    const struct member *who = &group->members[member];
    return &group->segment->nodes[who->rank].slots[who->slot];
}

/* forming.c */
int forming_test(struct shm_group *group);
bool forming_has_entered(const struct shm_group *group, int member);

/* Makes this node's openings, and those that it gave up, known. The caller holds the box's lock. */
void forming_publish(struct shm_box *box, int64_t patience);

/* exchange.c */
int exchange_start(struct shm_group *group, const struct aggregate *call, bool may_spin);
int exchange_test(struct shm_group *group, const struct aggregate *call, bool may_spin);
int exchange_take_over(struct shm_group *group, const struct aggregate *call);
bool exchange_has_heard(const struct shm_group *group, int member);
void exchange_wake_if_last(struct shm_group *group);

/* scalar.c */
extern const struct fast_paths shm_fast_paths;

/* shm_cells.c */
uint64_t shm_cell(struct segment *segment, const struct operation *operation);
int shm_allocate_cells(struct shm_box *box, struct operation *operation);

/* shm_signals.c */
int shm_signal_send(struct shm_box *box, struct operation *operation);
int shm_signal_flush(struct shm_box *box, const struct operation *flush);
void shm_signal_blame(struct shm_box *box, const struct operation *operation);
int shm_signal_peek(struct box *box, uint64_t sequence, papers_signal_t *signal);
void shm_signal_acknowledge(struct box *box, uint64_t count);

#endif
