/* Calls that differ between ranks must end, and must leave the next call alone. */
#include "shim_cases.h"

#include <unistd.h>

enum { LONG = 2000 };

static int in[RANKS_MAX * LONG], out[RANKS_MAX * LONG];

static MPI_Comm returning_errors(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

/* Through messages alone, so that no later collective call is what ends a wait. */
static bool anyone_failed(int error)
{
    int failed = error != MPI_SUCCESS, other;
    for (int rank = 0; rank < world_size; rank++)
        if (rank != world_rank)
            MPI_Send(&failed, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++) {
        if (rank == world_rank)
            continue;
        MPI_Recv(&other, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        failed |= other;
    }
    return failed;
}

static int call(enum kind kind, const int *from, int count, int root, MPI_Comm comm)
{
    switch (kind) {
    case BCAST:
        return MPI_Bcast(out, count, MPI_INT, root, comm);
    case SCATTER:
        return MPI_Scatter(from, count, MPI_INT, out, count, MPI_INT, root, comm);
    case REDUCE:
        return MPI_Reduce(from, out, count, MPI_INT, MPI_SUM, root, comm);
    case GATHER:
        return MPI_Gather(from, count, MPI_INT, out, count, MPI_INT, root, comm);
    case SCAN:
        return MPI_Scan(from, out, count, MPI_INT, MPI_SUM, comm);
    case EXSCAN:
        return MPI_Exscan(from, out, count, MPI_INT, MPI_SUM, comm);
    default:
        return MPI_Allreduce(from, out, count, MPI_INT, MPI_SUM, comm);
    }
}

/* With one buffer for both sides, which MPICH refuses on the root unless the call is empty. */
void case_empty_calls(void)
{
    MPI_Comm comm = returning_errors();
    for (enum kind kind = 0; kind < KINDS; kind++) {
        call(kind, out, 0, 0, comm);
        if (world_rank > 0 && kind == GATHER)
            nap(0.6);
        checked_call(ALLREDUCE, 1, 0, kind, comm);
        checked_call(kind, 1, 0, kind, comm);
    }
    MPI_Comm_free(&comm);
}

/* One receiver's count is refused, after the senders have gone on. */
void case_refused_on_one_rank(void)
{
    for (enum kind kind = BCAST; kind <= GATHER; kind++) {
        MPI_Comm comm = returning_errors();
        int last = world_size - 1, root = kind <= SCATTER ? 0 : last;
        int error = call(kind, in, world_rank == last ? -1 : 2, root, comm);
        REQUIRE((error != MPI_SUCCESS) == (world_rank == last));
        if (kind % 2)
            REQUIRE(anyone_failed(error));
        checked_call(ALLREDUCE, 1, 0, kind, comm);
        checked_call(kind <= SCATTER ? GATHER : BCAST, 1, 0, kind, comm);
        /* Nothing follows this one, so the senders' parts are never taken. */
        if (world_size == 2)
            call(kind, in, world_rank == last ? -1 : 2, root, comm);
    }
}

/* A part that its root has refused, or took to be empty, looks just like one for the next call. */
void case_stray_part(void)
{
    for (int round = 0; round < 6; round++) {
        MPI_Comm comm = returning_errors();
        enum kind kind = round < 4 ? REDUCE : GATHER;
        int count = world_rank > 0 ? 1 : -(round % 2), stray = 1 << 20;
        for (int i = 0; i <= round % 3; i++)
            if (kind == REDUCE)
                MPI_Reduce(&stray, out, count, MPI_INT, MPI_MAX, 0, comm);
            else
                call(GATHER, &stray, count, 0, comm);
        checked_call(round < 2 ? ALLREDUCE : kind, 1, 1, round, comm);
        checked_call(ALLREDUCE, 1, 0, round + 1, comm);
        MPI_Comm_free(&comm);
    }
}

/* Rank 0 sends and rank 1 receives. What is too long for its room must be an error somewhere. */
static void try_lengths(enum kind kind, int sent, int room)
{
    MPI_Comm comm = returning_errors();
    int root = kind == REDUCE || kind == GATHER;
    bool failed = anyone_failed(call(kind, in, world_rank == 0 ? sent : room, root, comm));
    REQUIRE(failed || sent < room);
    checked_call(ALLREDUCE, 1, 0, kind, comm);
    MPI_Comm_free(&comm);
}

/* For a limit of 64 bytes. MPI sends 40 numbers without waiting. */
void case_lengths_differ(void)
{
    static const enum kind kinds[] = {BCAST, GATHER, REDUCE, SCATTER};
    for (int i = 0; i < (quick() ? 2 : LENGTH(kinds)); i++) {
        try_lengths(kinds[i], 3, 2);
        try_lengths(kinds[i], 40, 2);
        try_lengths(kinds[i], 2, 40);
    }
    try_lengths(ALLREDUCE, 2, 0);

    /* The root's next broadcast must not pass for this one. */
    MPI_Comm comm = returning_errors();
    int error = call(BCAST, in, world_rank == 0 ? 40 : 1, 0, comm);
    checked_call(BCAST, 1, 0, 7, comm);
    REQUIRE(anyone_failed(error));
    MPI_Comm_free(&comm);
}

/* MPI itself would hang in each of these. */
void case_calls_differ(void)
{
    MPI_Comm comm = returning_errors();
    REQUIRE((world_rank ? MPI_Barrier(comm) : call(ALLREDUCE, in, 1, 0, comm)) != MPI_SUCCESS);
    REQUIRE(call(BCAST, in, 1, !world_rank, comm) != MPI_SUCCESS);
    REQUIRE((world_rank ? MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_INT, comm)
                        : call(GATHER, in, 1, 0, comm)) != MPI_SUCCESS);
    checked_call(ALLREDUCE, 1, 0, 0, comm);
    MPI_Comm_free(&comm);
}

/* A common slip, which MPI bears: the root gives the size of its whole buffer as the count. */
void case_roomy_root(void)
{
    int own = 50 + world_rank;
    memset(out, 0, sizeof out);
    MPI_Gather(&own, 1, MPI_INT, out, 2, MPI_INT, 0, MPI_COMM_WORLD);
    for (int i = 0; world_rank == 0 && i < 2 * world_size; i++)
        REQUIRE(out[i] == (i % 2 ? 0 : 50 + i / 2));
}

/* The root's part is too short for rank 1, which waits in MPI. The root never comes back. */
void case_sender_gone(void)
{
    call(BCAST, in, world_rank == 0 ? 1 : LONG, 0, MPI_COMM_WORLD);
    pause();
}

/* Rank 0 waits for a root that never calls, while the other ranks' threads speak for them. */
void case_root_never_comes(void)
{
    if (world_rank > 0)
        pause();
    call(BCAST, in, 1, 1, MPI_COMM_WORLD);
}
