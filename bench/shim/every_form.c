/*
 * Times the v and w forms, an operator of the program's own, and every nonblocking and persistent
 * collective with its wait, on 8 bytes a block: through the shim and past it, in turns.
 *     every_form MPI_NAME [PATTERN]     the pattern picks calls, as in "All*"
 */
#include "bench/peers/floor.h"

#include <fnmatch.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#if MPI_VERSION < 4
#include <mpi-ext.h>
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define INIT(P, name) P##_##name##_init
#else
#define INIT(P, name) P##X_##name##_init
#endif

#define WORLD MPI_COMM_WORLD
#define D MPI_DOUBLE

enum { RANKS_MAX = 256, SETTLE_MICROSECONDS = 400000 };

static struct track track;
static double in[RANKS_MAX], out[RANKS_MAX];
static int ones[RANKS_MAX], at[RANKS_MAX], bytes_at[RANKS_MAX];
static MPI_Datatype types[RANKS_MAX];
static MPI_Op own_sum;
static MPI_Request shim_request, plain_request;

#define EACH_PLAIN_CALL(X)                                                                         \
    X(Barrier, Barrier, Ibarrier, WORLD)                                                           \
    X(Bcast, Bcast, Ibcast, in, 1, D, 0, WORLD)                                                    \
    X(Reduce, Reduce, Ireduce, in, out, 1, D, MPI_SUM, 0, WORLD)                                   \
    X(Allreduce, Allreduce, Iallreduce, in, out, 1, D, MPI_SUM, WORLD)                             \
    X(Scan, Scan, Iscan, in, out, 1, D, MPI_SUM, WORLD)                                            \
    X(Exscan, Exscan, Iexscan, in, out, 1, D, MPI_SUM, WORLD)                                      \
    X(Gather, Gather, Igather, in, 1, D, out, 1, D, 0, WORLD)                                      \
    X(Scatter, Scatter, Iscatter, in, 1, D, out, 1, D, 0, WORLD)                                   \
    X(Allgather, Allgather, Iallgather, in, 1, D, out, 1, D, WORLD)                                \
    X(Alltoall, Alltoall, Ialltoall, in, 1, D, out, 1, D, WORLD)                                   \
    X(Reduce_scatter_block, Reduce_scatter_block, Ireduce_scatter_block, in, out, 1, D, MPI_SUM,   \
      WORLD)

#define EACH_OTHER_CALL(X)                                                                         \
    X(Gatherv, Gatherv, Igatherv, in, 1, D, out, ones, at, D, 0, WORLD)                            \
    X(Scatterv, Scatterv, Iscatterv, in, ones, at, D, out, 1, D, 0, WORLD)                         \
    X(Allgatherv, Allgatherv, Iallgatherv, in, 1, D, out, ones, at, D, WORLD)                      \
    X(Alltoallv, Alltoallv, Ialltoallv, in, ones, at, D, out, ones, at, D, WORLD)                  \
    X(Alltoallw, Alltoallw, Ialltoallw, in, ones, bytes_at, types, out, ones, bytes_at, types,     \
      WORLD)                                                                                       \
    X(Reduce_scatter, Reduce_scatter, Ireduce_scatter, in, out, ones, D, MPI_SUM, WORLD)           \
    X(own_op, Allreduce, Iallreduce, in, out, 1, D, own_sum, WORLD)

#define DEFINE_WAY(who, P, row, blocking, nonblocking, ...)                                        \
    static void who##_##row(void)                                                                  \
    {                                                                                              \
        P##_##blocking(__VA_ARGS__);                                                               \
    }                                                                                              \
    static void who##_i##row(void)                                                                 \
    {                                                                                              \
        MPI_Request request;                                                                       \
        P##_##nonblocking(__VA_ARGS__, &request);                                                  \
        P##_Wait(&request, MPI_STATUS_IGNORE);                                                     \
    }                                                                                              \
    static void who##_init_##row(void)                                                             \
    {                                                                                              \
        INIT(P, blocking)(__VA_ARGS__, MPI_INFO_NULL, &who##_request);                             \
    }
#define DEFINE(...) DEFINE_WAY(shim, MPI, __VA_ARGS__) DEFINE_WAY(plain, PMPI, __VA_ARGS__)

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of the calls that make requests.
 */
EACH_PLAIN_CALL(DEFINE)
EACH_OTHER_CALL(DEFINE)

static void shim_start(void)
{
    MPI_Start(&shim_request);
    MPI_Wait(&shim_request, MPI_STATUS_IGNORE);
}

static void plain_start(void)
{
    PMPI_Start(&plain_request);
    PMPI_Wait(&plain_request, MPI_STATUS_IGNORE);
}

/* A rooted call alone between two others, which are the shim's either way. */
#define DEFINE_LONE(name)                                                                          \
    static void shim_lone_##name(void)                                                             \
    {                                                                                              \
        shim_##name();                                                                             \
        shim_Allreduce();                                                                          \
    }                                                                                              \
    static void plain_lone_##name(void)                                                            \
    {                                                                                              \
        plain_##name();                                                                            \
        shim_Allreduce();                                                                          \
    }
DEFINE_LONE(Bcast)
DEFINE_LONE(Reduce)
DEFINE_LONE(Gatherv)
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static const struct call {
    const char *name;
    void (*shim)(void), (*plain)(void);
    void (*shim_init)(void), (*plain_init)(void);
} calls[] = {
#define LIST(row, ...)                                                                             \
    {#row, shim_##row, plain_##row, NULL, NULL},                                                   \
        {#row "/nonblocking", shim_i##row, plain_i##row, NULL, NULL},                              \
        {#row "/persistent", shim_start, plain_start, shim_init_##row, plain_init_##row},
#define LONE(name) {#name "+Allreduce", shim_lone_##name, plain_lone_##name, NULL, NULL},
    EACH_PLAIN_CALL(LIST) EACH_OTHER_CALL(LIST) LONE(Bcast) LONE(Reduce) LONE(Gatherv)};

static void add(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)right)[i] += ((double *)left)[i];
}

static double largest(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, D, MPI_MAX, WORLD);
    return value;
}

enum { FLOOR, SHIM, PLAIN };

static void compare(const char *mpi, const char *pattern, int first, int last)
{
    char floor[32], shim[32];
    snprintf(floor, sizeof floor, "floor-%s", mpi);
    snprintf(shim, sizeof shim, "shim-%s", mpi);
    for (const struct call *call = calls; call < calls + sizeof calls / sizeof *calls; call++) {
        const struct contender ways[] = {[FLOOR] = {floor, call->name, floor_barrier},
                                         [SHIM] = {shim, call->name, call->shim},
                                         [PLAIN] = {mpi, call->name, call->plain}};
        if (fnmatch(pattern, call->name, FNM_EXTMATCH) != 0)
            continue;
        if (call->shim_init) {
            call->shim_init();
            call->plain_init();
        }
        race(&track, ways + first, last - first + 1);
        if (call->shim_init) {
            MPI_Request_free(&shim_request);
            MPI_Request_free(&plain_request);
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &track.rank);
    MPI_Comm_size(WORLD, &track.size);
    if (argc < 2 || track.size > RANKS_MAX)
        exit(MPI_Abort(WORLD, 2));
    track.largest = largest;
    MPI_Op_create(add, 1, &own_sum);
    for (int i = 0; i < track.size; i++) {
        in[i] = 1.0 / (i + track.rank + 3);
        ones[i] = 1;
        at[i] = i;
        bytes_at[i] = i * (int)sizeof(double);
        types[i] = D;
    }
    /* Ranks that spin in MPI make the box sleep for a while, so crowded ones time it apart. */
    bool crowded = track.size > sysconf(_SC_NPROCESSORS_ONLN);
    const char *pattern = argc > 2 ? argv[2] : "*";
    floor_start(&track, crowded);
    if (crowded)
        usleep(SETTLE_MICROSECONDS);
    compare(argv[1], pattern, FLOOR, crowded ? SHIM : PLAIN);
    if (crowded)
        compare(argv[1], pattern, PLAIN, PLAIN);
    MPI_Op_free(&own_sum);
    return MPI_Finalize();
}
