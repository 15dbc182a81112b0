/* $PAPERS_TRACE for MPI programs. Calls are traced whether the box or MPI serves them. */
#include "shim_tracing.h"

#include "driver/os/clock.h"
#include "survey.h"

#include <stdlib.h>

static struct recorder *recorder;
static int identity_key;
static bool emulated;

void tracing_turn_on(void)
{
    if (!shim.tracing)
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &identity_key,
                                NULL);
    shim.tracing = true;
}

void tracing_start(int rank)
{
    char problem[512];
    if (!recorder_start(&recorder, NULL, problem, sizeof problem))
        say("rank %d is not traced: %s", rank, problem);
    if (recorder)
        tracing_turn_on();
}

void tracing_identify(int rank)
{
    emulated = papers_is_emulated(shim.job);
    if (recorder)
        recorder_identify(recorder, rank, shim.job ? papers_box(shim.job) : "plain MPI", emulated);
}

void tracing_stop(void)
{
    if (shim.tracing)
        PMPI_Comm_free_keyval(&identity_key);
    shim.tracing = false;
    recorder_finish(recorder);
    recorder = NULL;
}

static int64_t tracing_clock(void)
{
    return emulated ? (int64_t)(papers_time(shim.job) * (double)SECOND) : clock_now();
}

/*
 * A hash of the members. Communicators with the same ones share it, which is harmless: a correct
 * program makes its blocking calls on them in one order.
 */
static uint32_t hash_members(MPI_Comm comm, int size)
{
    MPI_Group members, everyone;
    PMPI_Comm_group(comm, &members);
    PMPI_Comm_group(MPI_COMM_WORLD, &everyone);
    uint32_t hash = 2166136261U;
    for (int rank = 0, in_world; rank < size; rank++) {
        PMPI_Group_translate_ranks(members, 1, &rank, everyone, &in_world);
        hash = (hash ^ (uint32_t)in_world) * 16777619U;
    }
    PMPI_Group_free(&members);
    PMPI_Group_free(&everyone);
    return hash;
}

static uint64_t identity_of(MPI_Comm comm, int size)
{
    union {
        void *attribute;
        uintptr_t hash;
    } kept;
    int found = 0;
    PMPI_Comm_get_attr(comm, identity_key, &kept.attribute, &found);
    if (!found) {
        kept.hash = hash_members(comm, size);
        /* MPI_Finalize may be deleting the attributes of MPI_COMM_SELF. */
        if (comm != MPI_COMM_SELF)
            PMPI_Comm_set_attr(comm, identity_key, kept.attribute);
    }
    /* The top bit keeps it apart from the groups of the program's own libpapers job. */
    return UINT64_C(1) << 63 | kept.hash;
}

/* An error handler or a reduction's function may call MPI again. The outer call has the slot. */
static _Thread_local int depth, slot;

int64_t tracing_begin(call_kind kind)
{
    struct traced_call call = {.began = tracing_clock(), .thread = recorder_thread()};
    if (depth++ == 0 && recorder)
        slot = recorder_enter(recorder, call_name(kind), &call);
    return call.began;
}

void tracing_end(call_kind kind, int64_t began, const struct traced_shape *shape, int error)
{
    struct traced_call call = {
        .began = began, .ended = tracing_clock(), .thread = recorder_thread()};
    if (--depth == 0 && recorder)
        recorder_leave(recorder, slot);
    int between_groups = 1;
    if (shape && !error)
        PMPI_Comm_test_inter(shape->comm, &between_groups);
    if (!between_groups) {
        MPI_Count element = 0;
        if (shape->count > 0)
            PMPI_Type_size_x(shape->type, &element);
        call.bytes = (uint64_t)(shape->count * element);
        PMPI_Comm_size(shape->comm, &call.nodes);
        call.group = identity_of(shape->comm, call.nodes);
    }
    if (!error)
        survey_add(kind, &call);
    if (recorder)
        recorder_add(recorder, call_name(kind), &call, error != MPI_SUCCESS);
}
