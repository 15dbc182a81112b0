/* MPI as a backend. This is linked with the shim, so MPI_X goes through it and PMPI_X past it. */
#include "algorithms.h"
#include "cli/bench/mixed_calls.h"
#include "libpapers/inspect/inspect.h"

#include <ctype.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

static struct backend backend;
static MPI_Comm group;
static MPI_Win plain_window, shim_window;
static bool ours_to_finalize, has_shim;

/* As MPICH's control variables name them. */
static const char *const collectives[OPS] = {
    [OP_BARRIER] = "BARRIER",   [OP_ANY] = "ALLREDUCE",
    [OP_BCAST] = "BCAST",       [OP_REDUCE] = "ALLREDUCE",
    [OP_SCAN] = "SCAN",         [OP_GATHER] = "ALLGATHER",
    [OP_ALLTOALL] = "ALLTOALL", [OP_EXSCAN] = "EXSCAN",
    [OP_ROOTREDUCE] = "REDUCE", [OP_ROOTGATHER] = "GATHER",
    [OP_SCATTER] = "SCATTER",   [OP_REDUCESCATTER] = "REDUCE_SCATTER_BLOCK"};

#define CALL(name, ...) (shimmed ? MPI_##name(__VA_ARGS__) : PMPI_##name(__VA_ARGS__))

static int fetch(bool shimmed, int64_t value, MPI_Op op, void *old)
{
    MPI_Win window = shimmed ? shim_window : plain_window;
    int error = CALL(Fetch_and_op, &value, old, MPI_INT64_T, 0, 0, op, window);
    return error ? error : CALL(Win_flush, 0, window);
}

/* MPI has no signals. The nearest thing is a message to each node. */
static int pass_signal(const struct call *call)
{
    int sender = (int)(call->round % (uint64_t)backend.size), error = 0;
    if (sender != backend.rank)
        return PMPI_Recv(call->out, 1, MPI_UINT64_T, sender, 0, group, MPI_STATUS_IGNORE);
    for (int rank = 0; rank < backend.size && !error; rank++)
        if (rank != sender)
            error = PMPI_Send(call->in, 1, MPI_UINT64_T, rank, 0, group);
    memcpy(call->out, call->in, sizeof(uint64_t));
    return error;
}

DEFINE_MIX_ON_MPI(mix_shimmed, MPI)
DEFINE_MIX_ON_MPI(mix_plain, PMPI)

static inline int issue(const struct call *call, bool shimmed)
{
    MPI_Datatype type = call->width == 3   ? MPI_UINT64_T
                        : call->width == 2 ? MPI_UINT32_T
                        : call->width == 1 ? MPI_UINT16_T
                                           : MPI_UINT8_T;
    void *in = call->in, *out = call->out;
    int count = (int)call->count, rank = backend.rank, size = backend.size;
    switch (call->op) {
    case OP_ANY:
        return CALL(Allreduce, in, out, 1, MPI_INT, MPI_LOR, group);
    case OP_BCAST:
        return CALL(Bcast, rank == 0 ? in : out, count, type, 0, group);
    case OP_PUTGET:
        return PMPI_Sendrecv(in, count, type, (rank + size - 1) % size, 0, out, count, type,
                             (rank + 1) % size, 0, group, MPI_STATUS_IGNORE);
    case OP_REDUCE:
        return CALL(Allreduce, in, out, count, type, MPI_SUM, group);
    case OP_SCAN:
        return CALL(Scan, in, out, count, type, MPI_SUM, group);
    case OP_GATHER:
        return CALL(Allgather, in, count, type, out, count, type, group);
    case OP_ALLTOALL:
        return CALL(Alltoall, in, count, type, out, count, type, group);
    case OP_FETCHADD:
        return fetch(shimmed, 1, MPI_SUM, out);
    case OP_SIGNAL:
        return pass_signal(call);
    case OP_MIX:
        return shimmed ? mix_shimmed(group, in, out, out) : mix_plain(group, in, out, out);
    case OP_EXSCAN:
        return CALL(Exscan, in, out, count, type, MPI_SUM, group);
    case OP_ROOTREDUCE:
        return CALL(Reduce, in, out, count, type, MPI_SUM, 0, group);
    case OP_ROOTGATHER:
        return CALL(Gather, in, count, type, out, count, type, 0, group);
    case OP_SCATTER:
        return CALL(Scatter, in, count, type, out, count, type, 0, group);
    case OP_REDUCESCATTER:
        return CALL(Reduce_scatter_block, in, out, count, type, MPI_SUM, group);
    default:
        return CALL(Barrier, group);
    }
}

static int run_plain(const struct call *call)
{
    return issue(call, false);
}

static int run_shimmed(const struct call *call)
{
    return issue(call, true);
}

/* MPICH's own wait spins, and on a shared core that would count against a rank still being timed.
 */
static int await(int error, MPI_Request *request)
{
    enum { POLLS_BEFORE_YIELDING = 16 };
    int done = 0;
    for (int polls = 0; !error && !(error = PMPI_Test(request, &done, MPI_STATUS_IGNORE)) && !done;)
        if (polls < POLLS_BEFORE_YIELDING)
            polls++;
        else
            sched_yield();
    return error;
}

static int meet(void)
{
    MPI_Request request;
    return await(PMPI_Ibarrier(group, &request), &request);
}

static int combine(double *values, size_t count, bool sum)
{
    MPI_Request request;
    return await(PMPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE,
                                 sum ? MPI_SUM : MPI_MAX, group, &request),
                 &request);
}

static int open_window(bool shimmed, MPI_Win *window)
{
    MPI_Info info;
    int64_t *cell, old;
    PMPI_Info_create(&info);
    PMPI_Info_set(info, "papers_atomics", "true");
    int error = CALL(Win_allocate, backend.rank == 0 ? sizeof *cell : 0, sizeof *cell, info, group,
                     &cell, window);
    PMPI_Info_free(&info);
    if (!error)
        error = CALL(Win_lock_all, 0, *window);
    if (!error && backend.rank == 0)
        error = fetch(shimmed, 0, MPI_REPLACE, &old);
    return error ? error : meet();
}

static int close_window(bool shimmed, MPI_Win *window)
{
    if (*window == MPI_WIN_NULL)
        return 0;
    int error = CALL(Win_unlock_all, *window);
    return error ? error : CALL(Win_free, window);
}

static void force(int algorithm)
{
    algorithms_force(algorithm, false);
}

/* Leaves out those that MPICH refuses for this size or this many ranks. */
static int add_algorithms(const struct call *sample, struct route *routes, int *count)
{
    algorithm_name names[ALGORITHMS_MAX];
    int algorithms = algorithms_list(collectives[sample->op], names), error = 0;
    for (int algorithm = 1; algorithm < algorithms && !error; algorithm++) {
        algorithms_force(algorithm, true);
        double refused = run_plain(sample) != MPI_SUCCESS;
        force(0);
        error = combine(&refused, 1, false);
        if (refused > 0)
            continue;
        struct route *route = &routes[(*count)++];
        *route = (struct route){.algorithm = algorithm, .run = run_plain};
        snprintf(route->name, sizeof route->name, "mpi:%.*s", ALGORITHM_NAME_MAX - 1,
                 names[algorithm]);
    }
    return error;
}

static int prepare(const struct call *sample, int paths, struct route *routes, int *count)
{
    bool is_collective = collectives[sample->op], needs_window = sample->op == OP_FETCHADD;
    int error = 0;
    *count = 0;
    if (paths & PATH_SHIM && (is_collective || needs_window || sample->op == OP_MIX)) {
        routes[(*count)++] = (struct route){.name = "shim", .run = run_shimmed};
        error = needs_window ? open_window(true, &shim_window) : 0;
    }
    if (!error && paths & PATH_MPI) {
        routes[(*count)++] = (struct route){.name = "mpi", .run = run_plain};
        error = needs_window ? open_window(false, &plain_window) : 0;
    }
    if (!error && paths & PATH_ALGORITHMS && is_collective)
        error = add_algorithms(sample, routes, count);
    return error;
}

static int conclude(void)
{
    int error = close_window(true, &shim_window);
    return error ? error : close_window(false, &plain_window);
}

static void use_group(MPI_Comm chosen)
{
    group = chosen;
    backend.rank = -1;
    if (group == MPI_COMM_NULL)
        return;
    PMPI_Comm_set_errhandler(group, MPI_ERRORS_RETURN);
    PMPI_Comm_rank(group, &backend.rank);
    PMPI_Comm_size(group, &backend.size);
}

static int narrow(int nodes)
{
    if (nodes == backend.size)
        return 0;
    MPI_Comm part = MPI_COMM_NULL;
    bool shimmed = has_shim;
    int error = CALL(Comm_split, group, backend.rank < nodes ? 0 : MPI_UNDEFINED, 0, &part);
    use_group(part);
    return error;
}

/* The nodes that are left out nap, so as to take no processor from the group. */
static int widen(void)
{
    if (group == MPI_COMM_WORLD)
        return 0;
    if (group != MPI_COMM_NULL)
        PMPI_Comm_free(&group);
    use_group(MPI_COMM_WORLD);
    MPI_Request request;
    int done = 0, error = PMPI_Ibarrier(group, &request);
    while (!error && !(error = PMPI_Test(&request, &done, MPI_STATUS_IGNORE)) && !done)
        clock_sleep(20 * MILLISECOND);
    return error;
}

static double now(void)
{
    return (double)clock_now() * 1e-9;
}

static const char *explain(int error)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    return PMPI_Error_string(error, text, &length) == MPI_SUCCESS ? text : "an MPI error";
}

/* Its first line, with single spaces. */
static void name_library(char *version, size_t capacity)
{
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int unused;
    size_t length = 0;
    PMPI_Get_library_version(text, &unused);
    for (const char *c = text; *c && *c != '\n' && length + 1 < capacity; c++)
        if (!isblank((unsigned char)c[0]) || !isblank((unsigned char)c[1]))
            version[length++] = (char)(*c == '\t' ? ' ' : *c);
    version[length] = '\0';
}

static int open_mpi(bool shimmed, char *version, size_t capacity)
{
    int running; /* the box "mpi" has started it already */
    PMPI_Initialized(&running);
    int error = running ? 0 : CALL(Init, NULL, NULL);
    if (error)
        return error;
    ours_to_finalize = !running;
    has_shim = shimmed;
    plain_window = shim_window = MPI_WIN_NULL;
    use_group(MPI_COMM_WORLD);
    algorithms_start();
    name_library(version, capacity);
    return 0;
}

static void close_mpi(void)
{
    algorithms_stop();
    if (ours_to_finalize)
        MPI_Finalize();
}

static struct backend backend = {.now = now,
                                 .explain = explain,
                                 .narrow = narrow,
                                 .widen = widen,
                                 .meet = meet,
                                 .combine = combine,
                                 .prepare = prepare,
                                 .conclude = conclude,
                                 .force = force};

const struct mpi_bench MPI_BENCH_SYMBOL = {&backend, open_mpi, close_mpi};
