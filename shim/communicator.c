#include "communicator.h"

#include "collectives.h"
#include "devices.h"
#include "long_blocks.h"
#include "progress_thread.h"
#include "requests.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    RETRY_AFTER_CALLS = 1000,
    TURN_TRIES = 8,
    /* The other half is kept for communicators that show a need. */
    EARLY_GROUPS = PAPERS_MAX_GROUPS / 2,
    TWIN_GROUPS = PAPERS_MAX_GROUPS * 3 / 4,
};

static int keyval = MPI_KEYVAL_INVALID;
struct communicator world;

static atomic_int attached_count; /* the communicators that hold a group of their own */
static atomic_int early_groups;
static atomic_uint last_number; /* of any group here */

/* A handle can come back as another communicator, so each deletion voids every thread's memo. */
static atomic_uint_fast64_t deletions;
static THREAD_LOCAL struct {
    MPI_Comm handle;
    uint64_t deletions;
    struct communicator *communicator;
} memo;

/*
 * The communicators that this thread is freeing. The program's delete callbacks may still use them,
 * when our attribute is already gone, and MPI would never delete a new one.
 */
static THREAD_LOCAL struct dying {
    MPI_Comm handle;
    struct communicator *communicator; /* holds a reference; NULL until it is needed */
    struct dying *outer;
} * dying;

void communicator_detach(struct communicator *communicator)
{
    attached_count--;
    papers_close(communicator->group);
    communicator->group = NULL;
    call_queue_clear(&communicator->queue);
}

void communicator_destroy(struct communicator *communicator)
{
    if (communicator->group)
        communicator_detach(communicator);
    free(communicator->scratch.memory);
    free(communicator);
}

void communicator_release(struct communicator *communicator)
{
    if (--communicator->references == 0)
        (communicator->group ? progress_thread_retire : communicator_destroy)(communicator);
}

static int forget(MPI_Comm comm, int key, void *communicator, void *context)
{
    (void)key, (void)context;
    deletions++;
    requests_forget_communicator(comm);
    communicator_release(communicator);
    return MPI_SUCCESS;
}

void communicators_start(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, NULL);
    devices_start();
    collectives_start();
    world.handle = MPI_COMM_WORLD;
    world.group = shim.job;
    world.rank = papers_rank(shim.job);
    world.size = papers_size(shim.job);
    limits_for_group(MPI_COMM_WORLD, world.limits);
    limits_for_forms(&world);
    world.references = 1;
    late_ranks_start();
    long_blocks_start();
    progress_thread_add(&world);
    progress_thread_start();
}

void communicators_stop(void)
{
    progress_thread_stop();
    requests_stop();
    late_ranks_stop();
    long_blocks_stop();
    free(world.scratch.memory);
    PMPI_Comm_free_keyval(&keyval);
}

/* If one member is of another job, every member sees some stranger, so all refuse alike. */
static int list_members(struct communicator *communicator)
{
    MPI_Group members, everyone;
    PMPI_Comm_group(communicator->handle, &members);
    PMPI_Comm_group(shim.quiet, &everyone);
    int refusal = 0;
    for (int rank = 0; rank < communicator->size && !refusal; rank++) {
        int node;
        PMPI_Group_translate_ranks(members, 1, &rank, everyone, &node);
        if (node == MPI_UNDEFINED)
            refusal = WHY_OTHER_JOB;
        else
            communicator->members[node / 64] |= UINT64_C(1) << node % 64;
    }
    PMPI_Group_free(&members);
    PMPI_Group_free(&everyone);
    return refusal;
}

static size_t mask_bytes(void)
{
    return PAPERS_MASK_WORDS(world.size) * sizeof(uint64_t);
}

static int describe(MPI_Comm comm, struct communicator **described)
{
    struct communicator *communicator = calloc(1, sizeof *communicator + mask_bytes());
    if (!communicator)
        return raise_error(comm, MPI_ERR_NO_MEM);
    int inter;
    communicator->handle = comm;
    communicator->references = 1;
    PMPI_Comm_test_inter(comm, &inter);
    PMPI_Comm_rank(comm, &communicator->rank);
    PMPI_Comm_size(comm, &communicator->size);
    if (session_owns(comm))
        communicator->refusal = WHY_SESSION;
    else if (inter)
        communicator->refusal = WHY_INTERCOMMUNICATOR;
    else if (communicator->size == 1)
        communicator->refusal = WHY_ONE_RANK;
    else
        communicator->refusal = list_members(communicator);
    if (!communicator->refusal) {
        limits_for_group(comm, communicator->limits);
        limits_for_forms(communicator);
    }
    *described = communicator;
    return MPI_SUCCESS;
}

static int find_or_describe(MPI_Comm comm, struct communicator **found)
{
    for (struct dying *each = dying; each; each = each->outer) {
        if (each->handle != comm)
            continue;
        int error = each->communicator ? MPI_SUCCESS : describe(comm, &each->communicator);
        *found = each->communicator;
        return error;
    }
    int known;
    int error = PMPI_Comm_get_attr(comm, keyval, found, &known);
    if (error || known)
        return error;
    error = describe(comm, found);
    return error ? error : PMPI_Comm_set_attr(comm, keyval, *found);
}

int communicator_free(MPI_Comm *comm, int (*plain)(MPI_Comm *))
{
    if (!shim.job || !comm || *comm == MPI_COMM_NULL)
        return plain(comm);
    struct communicator *communicator;
    int known;
    int error = PMPI_Comm_get_attr(*comm, keyval, &communicator, &known);
    if (error)
        return error;
    if (known)
        communicator->references++;
    struct dying entry = {*comm, known ? communicator : NULL, dying};
    dying = &entry;
    error = plain(comm);
    dying = entry.outer;
    if (entry.communicator)
        forget(entry.handle, keyval, entry.communicator, NULL);
    return error;
}

static int refresh_memo(MPI_Comm comm)
{
    uint64_t seen = deletions;
    struct communicator *communicator;
    int error = find_or_describe(comm, &communicator);
    if (error)
        return error;
    memo.handle = comm;
    memo.deletions = seen;
    memo.communicator = communicator;
    return MPI_SUCCESS;
}

outcome communicator_look_up(MPI_Comm comm, struct communicator **found)
{
    if (comm == MPI_COMM_NULL)
        return -WHY_ARGUMENTS;
    /* MPICH spins if an attribute is set on it while MPI_Finalize deletes them. */
    if (comm == MPI_COMM_SELF)
        return -WHY_ONE_RANK;
    if (!memo.communicator || memo.handle != comm || memo.deletions != deletions) {
        int error = refresh_memo(comm);
        if (error)
            return error;
    }
    *found = memo.communicator;
    return -memo.communicator->refusal;
}

/*
 * The box pairs up the subsets of one mask in the order that each node asks for them. With threads
 * that order could differ between nodes, so a communicator asks only while it has the turn on all
 * of its ranks. Nobody waits for the turn.
 */
static atomic_flag turn = ATOMIC_FLAG_INIT;

static bool take_turn(const struct communicator *communicator)
{
    for (int try = 0; try < TURN_TRIES; try++) {
        int here = !atomic_flag_test_and_set(&turn), everywhere = 0;
        PMPI_Allreduce(&here, &everywhere, 1, MPI_INT, MPI_LAND, communicator->handle);
        if (everywhere)
            return true;
        if (here)
            atomic_flag_clear(&turn);
        /* The clock's low bits are random enough to part two rivals. */
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        nanosleep(&(struct timespec){.tv_nsec = (now.tv_nsec % 997 * 100) << try}, NULL);
    }
    return false;
}

static int make_group(struct communicator *communicator, papers_t **group)
{
    papers_t *in_job_order;
    int error = papers_subset(shim.job, communicator->members, &in_job_order);
    if (error)
        return error;
    enum { REORDERED, NUMBER, FACTS };
    uint32_t facts[FACTS] = {papers_rank(in_job_order) != communicator->rank, last_number + 1};
    error = papers_reduce(in_job_order, facts, facts, FACTS, PAPERS_U32, PAPERS_MAX);
    if (!error)
        last_number = communicator->number = facts[NUMBER];
    if (!error && !facts[REORDERED]) {
        *group = in_job_order;
        return 0;
    }
    if (!error)
        error = papers_split(in_job_order, 0, communicator->rank, group);
    papers_close(in_job_order);
    return error;
}

/* All ranks must be known to be here, and not in a call on another communicator of the same ranks.
 */
static outcome take_group(struct communicator *communicator)
{
    if (shim.threads && !take_turn(communicator))
        return -WHY_GROUP_NOT_MADE;
    papers_t *group = NULL;
    int error = make_group(communicator, &group);
    atomic_flag_clear(&turn);
    if (error == PAPERS_ELIMIT) {
        communicator->calls_to_skip = RETRY_AFTER_CALLS;
        return -WHY_NO_GROUP;
    }
    if (error)
        return communicator_raise(communicator, report_box_error(error));

    communicator->group = group;
    attached_count++;
    progress_thread_add(communicator);
    return MPI_SUCCESS;
}

outcome communicator_seek_group(struct communicator *communicator)
{
    if (communicator->calls_to_skip > 0) {
        communicator->calls_to_skip--;
        return -WHY_NO_GROUP;
    }
    int error = PMPI_Barrier(communicator->handle);
    return error ? error : take_group(communicator);
}

/*
 * Making a group blocks, which a nonblocking call or a sender must not. So it is done here, while
 * groups abound and the program has not made many communicators since its last such call.
 */
void communicator_created(MPI_Comm parent, MPI_Comm child)
{
    struct communicator *voters, *communicator;
    if (parent != MPI_COMM_NULL)
        session_inherit(MPI_SUCCESS, parent, &child);
    if (!shim.job || !limits_admit_any())
        return;
    int mine = attached_count >= EARLY_GROUPS || early_groups >= EARLY_GROUPS, scarce = 1;
    if (!communicator_find(parent, &voters) && voters->group)
        communicator_call(voters, (struct box_call){CALL_VOTE, .in = &mine, .out = &scarce});
    else if (!communicator_find(child, &communicator))
        PMPI_Allreduce(&mine, &scarce, 1, MPI_INT, MPI_LOR, child);
    if (scarce)
        return;
    early_groups++;
    if (communicator_find(child, &communicator))
        return;
    if (!shim.threads || PMPI_Barrier(child) == MPI_SUCCESS)
        take_group(communicator);
}

outcome communicator_twin(const struct communicator *parent, call_kind call, int objection,
                          struct communicator **twin)
{
    struct communicator *made = calloc(1, sizeof *made + mask_bytes());
    if (!objection && (!made || attached_count >= TWIN_GROUPS))
        objection = WHY_NO_GROUP;
    outcome result = PMPI_Allreduce(MPI_IN_PLACE, &objection, 1, MPI_INT, MPI_MAX, parent->handle);
    if (result || objection || !made) {
        free(made);
        return result ? result : -objection;
    }
    made->handle = parent->handle;
    made->rank = parent->rank;
    made->size = parent->size;
    made->references = 1;
    made->limits[call] = parent->limits[call];
    list_members(made);
    result = take_group(made);
    if (result)
        free(made);
    else
        *twin = made;
    return result;
}

outcome communicator_expect_group(const struct communicator *communicator)
{
    atomic_store_explicit(&early_groups, 0, memory_order_relaxed);
    if (LIKELY(communicator->group))
        return MPI_SUCCESS;
    return communicator->calls_to_skip ? -WHY_NO_GROUP : -WHY_GROUP_NOT_MADE;
}

void *scratch_grow(struct scratch *scratch, size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        return NULL;
    if (scratch->memory)
        memcpy(memory, scratch->memory, scratch->bytes);
    free(scratch->memory);
    *scratch = (struct scratch){memory, bytes};
    return memory;
}

outcome communicator_raise(const struct communicator *communicator, int error)
{
    return raise_error(communicator->handle, error);
}

static outcome leave_queue(struct communicator *communicator, outcome result)
{
    progress_thread_admit(communicator);
    struct late_ranks *late = communicator->queue.late;
    if (UNLIKELY(late)) {
        communicator->queue.late = NULL;
        result = result ? result : late_ranks_finish(late);
        free(late);
    }
    progress_tick();
    if (result == -WHY_MISMATCH && shim.devices)
        return -WHY_DEVICE;
    return result > 0 ? communicator_raise(communicator, result) : result;
}

outcome communicator_await(struct communicator *communicator, const struct box_call *call,
                           int status)
{
    return leave_queue(communicator, call_queue_wait(communicator, call, status));
}

outcome communicator_post(struct communicator *communicator, struct queued_call *part, int status)
{
    return leave_queue(communicator, call_queue_post(communicator, part, status));
}

outcome communicator_dissent(struct communicator *communicator, struct box_call call)
{
    call.dissents = true;
    call_queue_enter(&communicator->queue, call.call);
    return communicator_await(communicator, &call, NOT_MADE);
}

outcome communicator_reserve(struct communicator *communicator)
{
    int flag = 0;
    struct box_call vote = {CALL_VOTE, .in = &flag, .out = &flag};
    call_queue_enter(&communicator->queue, vote.call);
    outcome result = call_queue_wait(communicator, &vote, NOT_MADE);
    return result ? leave_queue(communicator, result) : MPI_SUCCESS;
}

outcome communicator_outcome(struct communicator *communicator, int result)
{
    return leave_queue(communicator, result ? report_box_error(result) : MPI_SUCCESS);
}
