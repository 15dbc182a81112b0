#include "communicator.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum {
    RETRY_AFTER_CALLS = 1000,
    TURN_TRIES = 8,
    /* The other half is kept for communicators that show a need. */
    EARLY_GROUPS = PAPERS_MAX_GROUPS / 2,
};

static int keyval = MPI_KEYVAL_INVALID;
struct communicator world;

/* The communicators that hold a group of their own. */
static struct communicator *attached;
static atomic_int attached_count;
static pthread_mutex_t attached_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int early_groups;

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

static void detach(struct communicator *communicator)
{
    pthread_mutex_lock(&attached_lock);
    struct communicator **link = &attached;
    while (*link != communicator)
        link = &(*link)->next;
    *link = communicator->next;
    attached_count--;
    pthread_mutex_unlock(&attached_lock);
    papers_close(communicator->group);
    communicator->group = NULL;
}

void communicator_release(struct communicator *communicator)
{
    if (--communicator->references > 0)
        return;
    if (communicator->group)
        detach(communicator);
    free(communicator->scratch);
    free(communicator);
}

static int forget(MPI_Comm comm, int key, void *communicator, void *context)
{
    (void)comm, (void)key, (void)context;
    deletions++;
    communicator_release(communicator);
    return MPI_SUCCESS;
}

void communicators_start(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, NULL);
    world.handle = MPI_COMM_WORLD;
    world.group = shim.job;
    world.rank = papers_rank(shim.job);
    world.size = papers_size(shim.job);
    limits_for_group(world.size, world.limits);
    world.references = 1;
}

void communicators_stop(void)
{
    while (attached)
        detach(attached);
    free(world.scratch);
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

static int describe(MPI_Comm comm, struct communicator **described)
{
    size_t mask_bytes = PAPERS_MASK_WORDS(world.size) * sizeof(uint64_t);
    struct communicator *communicator = calloc(1, sizeof *communicator + mask_bytes);
    if (!communicator) {
        PMPI_Comm_call_errhandler(comm, MPI_ERR_NO_MEM);
        return MPI_ERR_NO_MEM;
    }
    int inter;
    communicator->handle = comm;
    communicator->references = 1;
    PMPI_Comm_test_inter(comm, &inter);
    PMPI_Comm_rank(comm, &communicator->rank);
    PMPI_Comm_size(comm, &communicator->size);
    limits_for_group(communicator->size, communicator->limits);
    if (session_owns(comm))
        communicator->refusal = WHY_SESSION;
    else if (inter)
        communicator->refusal = WHY_INTERCOMMUNICATOR;
    else if (communicator->size == 1)
        communicator->refusal = WHY_ONE_RANK;
    else
        communicator->refusal = list_members(communicator);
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
    PMPI_Barrier(communicator->handle);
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

static int make_group(const struct communicator *communicator, papers_t **group)
{
    papers_t *in_job_order;
    int error = papers_subset(shim.job, communicator->members, &in_job_order);
    if (error)
        return error;
    int reordered;
    error = papers_any(in_job_order, papers_rank(in_job_order) != communicator->rank, &reordered);
    if (!error && !reordered) {
        *group = in_job_order;
        return 0;
    }
    if (!error)
        error = papers_split(in_job_order, 0, communicator->rank, group);
    papers_close(in_job_order);
    return error;
}

outcome communicator_seek_group(struct communicator *communicator)
{
    if (communicator->calls_to_skip > 0) {
        communicator->calls_to_skip--;
        return -WHY_NO_GROUP;
    }
    if (shim.threads && !take_turn(communicator))
        return -WHY_GROUP_NOT_MADE;
    papers_t *group = NULL;
    int error = make_group(communicator, &group);
    atomic_flag_clear(&turn);
    if (!error && (error = lengths_mark(communicator, group)))
        papers_close(group);
    if (error == PAPERS_ELIMIT) {
        communicator->calls_to_skip = RETRY_AFTER_CALLS;
        return -WHY_NO_GROUP;
    }
    if (error)
        return communicator_outcome(communicator, error);

    communicator->group = group;
    pthread_mutex_lock(&attached_lock);
    communicator->next = attached;
    attached = communicator;
    attached_count++;
    pthread_mutex_unlock(&attached_lock);
    return MPI_SUCCESS;
}

/*
 * Making a group blocks, which MPI_Ibarrier must not. So it is done here, while groups abound and
 * the program has not made many communicators since its last Ibarrier.
 */
void communicator_created(MPI_Comm parent, MPI_Comm child)
{
    struct communicator *communicator;
    session_inherit(MPI_SUCCESS, parent, &child);
    int scarce = attached_count >= EARLY_GROUPS || early_groups >= EARLY_GROUPS;
    if (communicator_find(parent, &communicator) || !communicator->group ||
        papers_any(communicator->group, scarce, &scarce) || scarce)
        return;
    early_groups++;
    if (!communicator_find(child, &communicator))
        communicator_attach(communicator);
}

void communicators_expect_ibarriers(void)
{
    atomic_store_explicit(&early_groups, 0, memory_order_relaxed);
}

void *communicator_scratch(struct communicator *communicator, size_t bytes)
{
    if (bytes > communicator->scratch_size) {
        free(communicator->scratch);
        communicator->scratch = calloc(1, bytes);
        communicator->scratch_size = communicator->scratch ? bytes : 0;
    }
    return communicator->scratch;
}

outcome communicator_failure(const struct communicator *communicator, int result)
{
    /* All ranks learn of a mismatch, so all can leave it to MPI to bear or to report. */
    if (result == PAPERS_EMISMATCH)
        return -WHY_MISMATCH;
    int error = result == PAPERS_ECANCELED ? lengths_report() : report_box_error(result);
    PMPI_Comm_call_errhandler(communicator->handle, error);
    return error;
}
