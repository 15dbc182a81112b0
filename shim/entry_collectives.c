/* MPI's collectives: each in its blocking, nonblocking and persistent form, and with large counts.
 */
#include "observed.h"
#include "scalar_calls.h"
#include "window.h"

static uint64_t side_bytes(struct side side, const struct layout *layout, int size)
{
    uint64_t longest = 0;
    for (int i = 0; i < (layout ? size : 1); i++) {
        MPI_Count count = layout ? layout_count(layout, i) : side.count, element = 0;
        if (count > 0)
            PMPI_Type_size_x(layout && layout->types ? layout->types[i] : side.type, &element);
        longest = (uint64_t)(count * element) > longest ? (uint64_t)(count * element) : longest;
    }
    return longest;
}

/* For the trace of a call that has succeeded: the longest block that this rank knows of. */
static const struct traced_shape *shape_of(const struct arguments *arguments,
                                           struct traced_shape *shape)
{
    int between_groups, rank, size;
    PMPI_Comm_test_inter(arguments->comm, &between_groups);
    if (between_groups || arguments->call >= CALL_NEIGHBOR_ALLGATHER)
        return NULL;
    PMPI_Comm_rank(arguments->comm, &rank);
    PMPI_Comm_size(arguments->comm, &size);
    call_kind nearest = call_nearest(arguments->call);
    bool is_root = rank == arguments->root;
    bool by_receive = nearest == CALL_ALLGATHER || nearest == CALL_ALLTOALL ||
                      nearest == (is_root ? CALL_GATHER : CALL_SCATTER);
    const struct layout *layout = by_receive || arguments->call == CALL_REDUCE_SCATTER
                                      ? arguments->receive_layout
                                      : arguments->send_layout;
    uint64_t bytes = side_bytes(by_receive ? arguments->receive : arguments->send, layout, size);
    *shape = (struct traced_shape){arguments->comm, (MPI_Count)bytes, MPI_BYTE};
    return shape;
}

INLINE outcome offload_nonblocking(call_kind call, const struct arguments *arguments,
                                   MPI_Request *handle)
{
    if (UNLIKELY(!shim.job))
        return -WHY_NO_BOX;
    if (UNLIKELY(!handle) || UNLIKELY(arguments->comm == MPI_COMM_NULL))
        return -WHY_ARGUMENTS;
    struct request *request = request_take(CALL_NONBLOCKING + call, arguments->comm);
    if (UNLIKELY(!request))
        return raise_error(arguments->comm, MPI_ERR_NO_MEM);
    outcome result = offload(call, arguments, request);
    if (UNLIKELY(result)) {
        request_put_back(request);
        return result;
    }
    request->why = request->long_blocks ? WHY_LONG : 0;
    *handle = request->handle;
    return MPI_SUCCESS;
}

/* Follows MPI's own call, which has taken a nonblocking collective with this `result`. */
INLINE int watched(int error, call_kind call, outcome result, const MPI_Request *handle)
{
    if (is_observed() && !error)
        request_watch(*handle, call, -result);
    return error;
}

#define ITEMS(...) __VA_ARGS__
#define ARGUMENTS(kind, fields) ((struct arguments){.call = (kind), .comm = comm, ITEMS fields})

/* Each takes the parameters but for the last few, those as arguments, and their `fields`. */
#define BLOCKING(name, kind, parameters, passed, fields)                                           \
    int name parameters                                                                            \
    {                                                                                              \
        OFFLOAD_SHAPED(kind, shape_of(&ARGUMENTS(kind, fields), &(struct traced_shape){0}),        \
                       offload_blocking(ARGUMENTS(kind, fields)), P##name passed);                 \
    }

#define NONBLOCKING(name, kind, parameters, passed, fields)                                        \
    int name(ITEMS parameters, MPI_Request *request)                                               \
    {                                                                                              \
        OFFLOAD(                                                                                   \
            CALL_NONBLOCKING + (kind),                                                             \
            offload_nonblocking(kind, &ARGUMENTS(kind, fields), request),                          \
            watched(P##name(ITEMS passed, request), CALL_NONBLOCKING + (kind), result, request));  \
    }

/* The MPI that runs may have these although the one of the build had none. Only starts count. */
#define PERSISTENT_AS(name, barrier_init, kind, parameters, passed, fields)                        \
    int P##name(ITEMS parameters, MPI_Info info, MPI_Request *request);                            \
    int name(ITEMS parameters, MPI_Info info, MPI_Request *request)                                \
    {                                                                                              \
        int64_t began = stats_clock();                                                             \
        outcome result =                                                                           \
            offload_persistent(&ARGUMENTS(kind, fields), barrier_init, info, request);             \
        int error = result < 0 ? watched(P##name(ITEMS passed, info, request),                     \
                                         CALL_PERSISTENT + (kind), result, request)                \
                               : result;                                                           \
        if (shim.settings.stats)                                                                   \
            stats_add_time(CALL_PERSISTENT + (kind), result < 0 ? -result : 0,                     \
                           clock_now() - began);                                                   \
        return error;                                                                              \
    }

#ifdef OPEN_MPI /* version 4 has them as an extension */
#define PERSISTENT(name, extension, ...)                                                           \
    PERSISTENT_AS(name, PMPI_Barrier_init, __VA_ARGS__)                                            \
    PERSISTENT_AS(extension, PMPIX_Barrier_init, __VA_ARGS__)
#else
#define PERSISTENT(name, extension, ...) PERSISTENT_AS(name, PMPI_Barrier_init, __VA_ARGS__)
#endif

NONBLOCKING(MPI_Ibarrier, CALL_BARRIER, (MPI_Comm comm), (comm), ())
PERSISTENT(MPI_Barrier_init, MPIX_Barrier_init, CALL_BARRIER, (MPI_Comm comm), (comm), ())

#define FORMS(blocking, nonblocking, persistent, extension, ...)                                   \
    BLOCKING(blocking, __VA_ARGS__)                                                                \
    NONBLOCKING(nonblocking, __VA_ARGS__)                                                          \
    PERSISTENT(persistent, extension, __VA_ARGS__)
#define COUNT int
#define DISPLACEMENT int
#include "collective_list.h"

#if MPI_VERSION >= 4
#undef FORMS
#undef COUNT
#undef DISPLACEMENT
#define FORMS(blocking, nonblocking, persistent, extension, ...)                                   \
    BLOCKING(blocking##_c, __VA_ARGS__)                                                            \
    NONBLOCKING(nonblocking##_c, __VA_ARGS__)                                                      \
    PERSISTENT_AS(persistent##_c, PMPI_Barrier_init, __VA_ARGS__)
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#include "collective_list.h"
#endif

INLINE int barrier(MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_BARRIER, (&(struct traced_shape){comm, 0, MPI_BYTE}), fast_barrier(comm),
                   PMPI_Barrier(comm));
}

int MPI_Barrier(MPI_Comm comm)
{
    int error = window_count ? windows_before_barrier() : MPI_SUCCESS;
    if (LIKELY(!error))
        error = barrier(comm);
    return UNLIKELY(shim.settings.all_windows) && !error ? windows_after_barrier() : error;
}
