/*
 * Times each call through the shim (MPI_X) and past it (PMPI_X), in turns, in the same processes.
 *     calls MPI_NAME targets      the calls that have a target, and a few others
 *     calls MPI_NAME BYTES...     every collective, with that much in its longest buffer
 */
#include "bench/peers/floor.h"
#include "bench/peers/mix.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define D MPI_DOUBLE

enum { SETTLE_MICROSECONDS = 400000 };

static struct track track;
static double *in, *out;
static int count, block;
static MPI_Win shim_window, plain_window;

#define EACH_COLLECTIVE(X)                                                                         \
    X(Allreduce, in, out, count, D, MPI_SUM, WORLD)                                                \
    X(Allgather, in, block, D, out, block, D, WORLD)                                               \
    X(Alltoall, in, block, D, out, block, D, WORLD)                                                \
    X(Bcast, in, count, D, 0, WORLD)                                                               \
    X(Reduce, in, out, count, D, MPI_SUM, 0, WORLD)                                                \
    X(Scan, in, out, count, D, MPI_SUM, WORLD)                                                     \
    X(Exscan, in, out, count, D, MPI_SUM, WORLD)                                                   \
    X(Gather, in, block, D, out, block, D, 0, WORLD)                                               \
    X(Scatter, in, block, D, out, block, D, 0, WORLD)                                              \
    X(Reduce_scatter_block, in, out, block, D, MPI_SUM, WORLD)

#define DEFINE(name, ...)                                                                          \
    static void shim_##name(void)                                                                  \
    {                                                                                              \
        MPI_##name(__VA_ARGS__);                                                                   \
    }                                                                                              \
    static void plain_##name(void)                                                                 \
    {                                                                                              \
        PMPI_##name(__VA_ARGS__);                                                                  \
    }
EACH_COLLECTIVE(DEFINE)
DEFINE(Barrier, WORLD)
DEFINE_MPI_MIX(shim_mix, MPI)
DEFINE_MPI_MIX(plain_mix, PMPI)

#define DEFINE_PAIRS(who, P)                                                                       \
    static void who##_Fetch_and_op(void)                                                           \
    {                                                                                              \
        int64_t one = 1, old;                                                                      \
        P##_Fetch_and_op(&one, &old, MPI_INT64_T, 0, 0, MPI_SUM, who##_window);                    \
        P##_Win_flush(0, who##_window);                                                            \
    }                                                                                              \
    static void who##_Ibarrier(void)                                                               \
    {                                                                                              \
        MPI_Request request;                                                                       \
        P##_Ibarrier(WORLD, &request);                                                             \
        P##_Wait(&request, MPI_STATUS_IGNORE);                                                     \
    }                                                                                              \
    static void who##_Comm_dup(void)                                                               \
    {                                                                                              \
        MPI_Comm twin;                                                                             \
        P##_Comm_dup(WORLD, &twin);                                                                \
        P##_Comm_free(&twin);                                                                      \
    }                                                                                              \
    static void who##_Comm_dup_used(void)                                                          \
    {                                                                                              \
        MPI_Comm twin;                                                                             \
        P##_Comm_dup(WORLD, &twin);                                                                \
        P##_Barrier(twin);                                                                         \
        P##_Comm_free(&twin);                                                                      \
    }
/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know Ibarrier. */
DEFINE_PAIRS(shim, MPI)
DEFINE_PAIRS(plain, PMPI)

struct call {
    const char *name;
    void (*shim)(void), (*plain)(void);
};

#define CALL(name) {#name, shim_##name, plain_##name},
#define LIST(name, ...) CALL(name)

static double largest(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, D, MPI_MAX, WORLD);
    return value;
}

enum { FLOOR, SHIM, PLAIN };

static void compare(const char *mpi, const struct call *call, long bytes, int first, int last)
{
    char floor[32], shim[32], op[64];
    snprintf(floor, sizeof floor, "floor-%s", mpi);
    snprintf(shim, sizeof shim, "shim-%s", mpi);
    snprintf(op, sizeof op, bytes < 0 ? "%s" : "%s/%ld", call->name, bytes);
    const struct contender ways[] = {[FLOOR] = {floor, op, floor_barrier},
                                     [SHIM] = {shim, op, call->shim},
                                     [PLAIN] = {mpi, op, call->plain}};
    race(&track, ways + first, last - first + 1);
}

static void make_room(size_t doubles)
{
    in = calloc(doubles + (size_t)track.size, sizeof *in);
    out = calloc(doubles + (size_t)track.size, sizeof *out);
    if (!in || !out)
        exit(EXIT_FAILURE);
    for (size_t i = 0; i < doubles; i++)
        in[i] = 1;
}

static void time_targets(const char *mpi)
{
    static const struct call calls[] = {CALL(Barrier) CALL(Allreduce) CALL(Allgather) CALL(
        Alltoall) CALL(mix) CALL(Fetch_and_op) CALL(Ibarrier) CALL(Comm_dup) CALL(Comm_dup_used)};
    MPI_Info info;
    int64_t *word;
    MPI_Info_create(&info);
    MPI_Info_set(info, "papers_atomics", "true");
    MPI_Win_allocate(sizeof *word, sizeof *word, info, WORLD, &word, &shim_window);
    PMPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, WORLD, &word, &plain_window);
    MPI_Info_free(&info);
    MPI_Win_lock_all(0, shim_window);
    PMPI_Win_lock_all(0, plain_window);
    count = block = 1;
    make_room(1);
    mix_start(&track);
    /* Ranks that spin in MPI make the box sleep for a while after, so crowded ones time it apart.
     */
    bool crowded = track.size > sysconf(_SC_NPROCESSORS_ONLN);
    floor_start(&track, crowded);
    if (crowded)
        usleep(SETTLE_MICROSECONDS);
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        compare(mpi, &calls[i], -1, FLOOR, crowded ? SHIM : PLAIN);
    for (size_t i = 0; crowded && i < sizeof calls / sizeof *calls; i++)
        compare(mpi, &calls[i], -1, PLAIN, PLAIN);
    MPI_Win_unlock_all(shim_window);
    PMPI_Win_unlock_all(plain_window);
    MPI_Win_free(&shim_window);
    PMPI_Win_free(&plain_window);
}

static void time_size(const char *mpi, long bytes)
{
    static const struct call calls[] = {EACH_COLLECTIVE(LIST)};
    count = (int)(bytes / 8);
    block = (count + track.size - 1) / track.size;
    make_room((size_t)count);
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        compare(mpi, &calls[i], bytes, SHIM, PLAIN);
    free(in);
    free(out);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &track.rank);
    MPI_Comm_size(WORLD, &track.size);
    track.largest = largest;
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "targets") == 0)
            time_targets(argv[1]);
        else
            time_size(argv[1], strtol(argv[i], NULL, 10));
    }
    return MPI_Finalize();
}
