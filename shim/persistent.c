/*
 * Persistent collectives. Each start is the shim's nonblocking call, with the saved arguments. The
 * handle is that of a persistent barrier, which is never started: Open MPI's Fortran binding writes
 * into the request as into a collective's, and MPICH 4.0 leaks the datatypes of one that never ran.
 */
#include "collectives.h"
#include "observed.h"

#include <stdlib.h>

struct saved_arguments {
    struct arguments arguments;
    struct layout layouts[2];
    int type_count;
    MPI_Datatype *types; /* all that the call may use */
    alignas(max_align_t) char arrays[];
};

/* Whether this rank's call looks at the layout of that side. */
static bool uses_layout(const struct arguments *arguments, bool sending, int rank)
{
    if (!(sending ? arguments->send_layout : arguments->receive_layout))
        return false;
    if (arguments->call == CALL_GATHERV || arguments->call == CALL_SCATTERV)
        return rank == arguments->root;
    return !sending || arguments->send.base != MPI_IN_PLACE;
}

/* A Fortran binding's arrays last only for the call. */
static void save_layout(struct saved_arguments *saved, int side, const struct layout *layout,
                        int size)
{
    MPI_Count *counts = (MPI_Count *)saved->arrays + (size_t)2 * side * size;
    MPI_Aint *displacements = (MPI_Aint *)(counts + size);
    MPI_Datatype *types = saved->types + saved->type_count;
    for (int i = 0; i < size; i++) {
        counts[i] = layout_count(layout, i);
        displacements[i] = layout->displacements ? layout_displacement(layout, i) : 0;
        if (layout->types)
            saved->types[saved->type_count++] = counts[i] ? layout->types[i] : MPI_DATATYPE_NULL;
    }
    saved->layouts[side] = (struct layout){counts, displacements, types, .large = true};
}

static struct saved_arguments *save(const struct arguments *arguments, int rank, int size)
{
    size_t numbers = sizeof(MPI_Count[4]) * size;
    struct saved_arguments *saved =
        calloc(1, sizeof *saved + numbers + sizeof(MPI_Datatype[2]) * (size + 1));
    if (!saved)
        return NULL;
    saved->arguments = *arguments;
    saved->arguments.send_layout = &saved->layouts[0];
    saved->arguments.receive_layout = &saved->layouts[1];
    saved->types = (MPI_Datatype *)(saved->arrays + numbers);
    saved->types[saved->type_count++] = arguments->send.type;
    saved->types[saved->type_count++] = arguments->receive.type;
    if (uses_layout(arguments, true, rank))
        save_layout(saved, 0, arguments->send_layout, size);
    if (uses_layout(arguments, false, rank))
        save_layout(saved, 1, arguments->receive_layout, size);
    return saved;
}

static void hold_saved(const struct saved_arguments *saved, bool held)
{
    for (int i = 0; i < saved->type_count; i++)
        if (saved->types[i])
            type_hold(saved->types[i], held);
    if (saved->arguments.op)
        operator_hold(saved->arguments.op, held);
}

static void free_request(struct request *request)
{
    if (request->twin)
        communicator_release(request->twin);
    free(request->saved);
    free(request->scratch.memory);
    free(request);
}

outcome offload_persistent(const struct arguments *arguments, barrier_init_fn *barrier_init,
                           MPI_Info info, MPI_Request *handle)
{
    call_kind call = CALL_PERSISTENT + arguments->call;
    struct request trial = {.call = call, REQUEST_ON_TRIAL};
    outcome result = handle ? offload(arguments->call, arguments, &trial) : -WHY_ARGUMENTS;
    free(trial.scratch.memory);
    struct communicator *parent, *twin = NULL;
    if (result != OUTCOME_PENDING || (result = communicator_find(arguments->comm, &parent)))
        return result;

    struct request *request = malloc(sizeof *request);
    struct saved_arguments *saved = save(arguments, parent->rank, parent->size);
    result = communicator_twin(parent, call, request && saved ? trial.why : WHY_NO_GROUP, &twin);
    if (!request || !saved) {
        free(request);
        free(saved);
        return result;
    }
    *request = (struct request){.call = call, .comm = arguments->comm, .twin = twin, saved};
    if (result || (result = barrier_init(arguments->comm, info, handle))) {
        free_request(request);
        return result;
    }
    request->handle = *handle;
    hold_saved(saved, true);
    request_add(request);
    return MPI_SUCCESS;
}

static int refuse(const struct request *request)
{
    return raise_error(request->comm, MPI_ERR_REQUEST);
}

static outcome start_in_box(struct request *request)
{
    if (request->state == REQUEST_WATCHED)
        return -request->why;
    if (!request->twin || request->state != REQUEST_INACTIVE)
        return refuse(request);
    const struct arguments *arguments = &request->saved->arguments;
    request->state = REQUEST_ENDED; /* unless the call finds otherwise */
    outcome result = offload(arguments->call, arguments, request);
    if (UNLIKELY(result))
        request->state = REQUEST_INACTIVE;
    return UNLIKELY(result < 0) ? refuse(request) : result;
}

static int start_request(struct request *request, MPI_Request *handle)
{
    OFFLOAD(request->call, start_in_box(request), PMPI_Start(handle));
}

int MPI_Start(MPI_Request *handle)
{
    struct request *request = requests_exist() && handle ? request_find(*handle) : NULL;
    return request ? start_request(request, handle) : PMPI_Start(handle);
}

int MPI_Startall(int count, MPI_Request handles[])
{
    if (!requests_exist() || !handles || count <= 0)
        return PMPI_Startall(count, handles);
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && !error; i++)
        error = MPI_Start(&handles[i]);
    return error;
}

/* MPI allows neither this nor MPI_Cancel on a collective that is still going on. */
int MPI_Request_free(MPI_Request *handle)
{
    struct request *request = requests_exist() && handle ? request_find(*handle) : NULL;
    if (!request)
        return PMPI_Request_free(handle);
    if (request->state != REQUEST_WATCHED && !request_test(request))
        return refuse(request);
    if (request->state != REQUEST_WATCHED && !request->twin) {
        request->error = MPI_SUCCESS;
        request_put_back(request);
        *handle = MPI_REQUEST_NULL;
        return MPI_SUCCESS;
    }
    request_remove(request);
    if (request->saved)
        hold_saved(request->saved, false);
    free_request(request);
    return PMPI_Request_free(handle);
}

int MPI_Cancel(MPI_Request *handle)
{
    struct request *request = requests_exist() && handle ? request_find(*handle) : NULL;
    return request && request->state != REQUEST_WATCHED ? refuse(request) : PMPI_Cancel(handle);
}
