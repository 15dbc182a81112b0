/* Who is in the job: joining, leaving, and noticing the dead. */
#include "driver/os/cores.h"
#include "driver/os/interrupt.h"
#include "shm.h"

#include <stdio.h>
#include <unistd.h>

#define LIVENESS_INTERVAL (100 * MILLISECOND)

/* The nodes of a job that was just killed take a moment to let go of their ranks. */
#define DYING_TIME (300 * MILLISECOND)

enum { TRY_AGAIN = 2, WAIT_AND_TRY_AGAIN = 3 };

void presence_announce_departure(struct segment *segment)
{
    atomic_fetch_add(&segment->departures, 1);
    if (atomic_load(&segment->sleepers))
        futex_wake(segment, CHANNEL_ALL);
}

static void set_state(struct shm_box *box, enum node_state state)
{
    _Atomic uint32_t *presence = &box->segment->nodes[box->rank].presence;
    uint32_t joins = atomic_load(presence) / NODE_STATES + (state == NODE_PRESENT);
    atomic_store(presence, joins * NODE_STATES + state);
}

/* `own_rank` is skipped, since a node cannot see its own lock. */
static void mark_the_dead(struct shm_box *box, int own_rank)
{
    struct segment *segment = box->segment;
    for (int rank = 0; rank < segment->size; rank++) {
        _Atomic uint32_t *presence = &segment->nodes[rank].presence;
        uint32_t seen = atomic_load(presence);
        if (rank != own_rank && seen % NODE_STATES == NODE_PRESENT &&
            !segment_rank_is_held(&box->file, rank) &&
            atomic_compare_exchange_strong(presence, &seen, seen - NODE_PRESENT + NODE_DEAD))
            presence_announce_departure(segment);
    }
}

/* One node at a time does the rounds for all, so the cost does not grow with the waiters. */
void presence_check_liveness(struct shm_box *box)
{
    int64_t now = clock_now();
    int64_t last = atomic_load_explicit(&box->segment->last_liveness_check, memory_order_relaxed);
    if ((now - last >= LIVENESS_INTERVAL || last - now >= LIVENESS_INTERVAL) &&
        atomic_compare_exchange_strong(&box->segment->last_liveness_check, &last, now))
        mark_the_dead(box, box->rank);
}

/* Passes the latest fault on to the nodes that are waiting for the job to start. */
static int fail_job(struct shm_box *box)
{
    struct segment *segment = box->segment;
    if (atomic_load(&segment->phase) == JOB_FORMING) {
        snprintf(segment->failure, sizeof segment->failure, "%.255s", fault_latest()->message);
        atomic_store(&segment->phase, JOB_FAILED);
        futex_wake(segment, CHANNEL_ALL);
    }
    return fault_latest()->code;
}

/* Decides whether this node belongs in a segment that other nodes hold. */
static int examine(struct shm_box *box, const char *job, bool patient)
{
    struct segment *segment = box->segment;
    if (box->file.mapped_bytes < sizeof *segment || segment->magic != SHM_MAGIC)
        return fault_set(PAPERS_ECONFIG, "job \"%s\" is run by another version of libpapers", job);
    mark_the_dead(box, -1);

    int phase = atomic_load(&segment->phase);
    bool intact = phase != JOB_FAILED && atomic_load(&segment->departures) == 0;
    bool duplicate = phase != JOB_FAILED && (intact || phase == JOB_RUNNING) &&
                     segment_rank_is_held(&box->file, box->rank);
    bool other_size = intact && segment->size != box->size;
    if ((duplicate || other_size) && patient)
        return WAIT_AND_TRY_AGAIN;
    if (other_size) {
        fault_record(PAPERS_ECONFIG,
                     "the sizes of job \"%s\" disagree: rank %d says %d, but others say %d", job,
                     box->rank, box->size, segment->size);
        return fail_job(box);
    }
    if (duplicate) {
        fault_record(PAPERS_ECONFIG,
                     "duplicate rank: processes %d and %d both claim rank %d of job \"%s\"",
                     segment->nodes[box->rank].process, getpid(), box->rank, job);
        fault_blame(box->rank);
        return fail_job(box);
    }
    if (intact && phase == JOB_FORMING)
        return 0;

    /* What is left of the name's previous job carries on without the name. */
    segment_unlink(&box->file);
    return TRY_AGAIN;
}

static int create(struct shm_box *box)
{
    if (box->size > 1)
        segment_sweep();
    int status = segment_create(&box->file, box->size);
    if (status == 0)
        status = segment_map(&box->file, &box->segment);
    if (status) {
        segment_unlink(&box->file);
        return status;
    }
    box->segment->magic = SHM_MAGIC;
    box->segment->size = box->size;
    return 0;
}

static int sign_in(struct shm_box *box)
{
    struct segment *segment = box->segment;
    struct node_record *me = &segment->nodes[box->rank];
    if (!segment_claim_rank(&box->file, box->rank))
        return fault_errno("cannot lock rank %d in %s", box->rank, box->file.path);
    me->process = getpid();
    me->session = getsid(0);
    if (sched_getaffinity(0, sizeof me->cores, &me->cores) != 0)
        CPU_ZERO(&me->cores);
    set_state(box, NODE_PRESENT);
    if (++segment->joined == box->size) {
        atomic_store(&segment->phase, JOB_RUNNING);
        futex_wake(segment, CHANNEL_ALL);
    }
    return 0;
}

static int try_to_join(struct shm_box *box, const char *job, bool patient)
{
    box->segment = NULL;
    int status = segment_open(&box->file, box->size == 1 ? NULL : job, "");
    if (status == 0)
        status = segment_map(&box->file, &box->segment);
    if (status == 0 && !box->segment) {
        status = create(box);
    } else if (status == 0 && segment_is_occupied(&box->file)) {
        status = examine(box, job, patient);
    } else if (status == 0) {
        segment_unlink(&box->file);
        status = TRY_AGAIN;
    }
    if (status == 0)
        status = sign_in(box);
    if (status == 0)
        segment_unlock(&box->file);
    else
        segment_close(&box->file, box->segment);
    return status;
}

int presence_join(struct shm_box *box, const struct job_spec *spec)
{
    int64_t began = clock_now();
    for (;;) {
        int status = try_to_join(box, spec->name, clock_now() - began < DYING_TIME);
        if (status <= 0)
            return status;
        if (status != WAIT_AND_TRY_AGAIN)
            continue;
        if (interrupt_check_open() < 0)
            return fault_latest()->code;
        clock_sleep(5 * MILLISECOND);
    }
}

static void set_pace(struct shm_box *box)
{
    const cpu_set_t *allowed[SHM_MAX_NODES];
    for (int rank = 0; rank < box->size; rank++)
        allowed[rank] = &box->segment->nodes[rank].cores;
    int sharing = cores_sharing(allowed, box->size, box->rank);
    int cores_wanted = (box->size + sharing - 1) / sharing;
    atomic_store(&box->pace.nodes_per_core, sharing);
    atomic_store(&box->pace.rationed, box->size > 1 && cores_quota("") < cores_wanted);
}

int presence_test_start(struct shm_box *box)
{
    struct segment *segment = box->segment;
    struct absentees absentees = {0};
    if (atomic_load(&segment->departures) > 0)
        for (int rank = 0; rank < box->size; rank++)
            absentees_add(&absentees, rank, state_code(node_state(segment, rank)));

    /* Read last: a node that went after the start had entered, and fails nothing here. */
    switch (atomic_load(&segment->phase)) {
    case JOB_RUNNING:
        set_pace(box);
        return 0;
    case JOB_FAILED:
        return fault_set(PAPERS_ECONFIG, "%s", segment->failure);
    default:
        return absentees_verdict(&absentees);
    }
}

void presence_leave(struct shm_box *box)
{
    struct segment *segment = box->segment;
    bool locked = segment_lock(&box->file) == 0;
    if (locked && atomic_load(&segment->phase) == JOB_FORMING) {
        /* It gave up waiting. The rest may wait on, and it may come back. */
        set_state(box, NODE_ABSENT);
        segment->joined--;
    } else {
        set_state(box, NODE_LEFT);
        presence_announce_departure(segment);
    }
    (locked ? segment_leave : segment_close)(&box->file, segment);
}
