/* A rank does not wait for one from which it needs nothing. Where it does, these hang. */
#include "shim_cases.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void checked_call(enum kind kind, int count, int root, int serial, MPI_Comm comm)
{
    int rank = rank_in(comm), size = size_of(comm), all = count * size;
    int *in = malloc((all + 1) * sizeof *in), *out = calloc(all + 1, sizeof *out);
    for (int i = 0; i < all; i++)
        in[i] = serial * 100 + i + rank;

    if (kind == BCAST)
        MPI_Bcast(rank == root ? in : out, count, MPI_INT, root, comm);
    else if (kind == SCATTER)
        MPI_Scatter(in, count, MPI_INT, out, count, MPI_INT, root, comm);
    else if (kind == REDUCE)
        MPI_Reduce(in, out, count, MPI_INT, MPI_MAX, root, comm);
    else if (kind == GATHER)
        MPI_Gather(in, count, MPI_INT, out, count, MPI_INT, root, comm);
    else if (kind == SCAN)
        MPI_Scan(in, out, count, MPI_INT, MPI_MAX, comm);
    else if (kind == EXSCAN)
        MPI_Exscan(in, out, count, MPI_INT, MPI_MAX, comm);
    else
        MPI_Allreduce(in, out, count, MPI_INT, MPI_MAX, comm);
    memset(in, 0xFF, all * sizeof *in); /* it is the program's again */

    int offsets[KINDS] = {
        [BCAST] = root,      [SCATTER] = root + rank * count, [REDUCE] = size - 1, [SCAN] = rank,
        [EXSCAN] = rank - 1, [ALLREDUCE] = size - 1};
    bool gets = kind == BCAST                      ? rank != root
                : kind == REDUCE || kind == GATHER ? rank == root
                                                   : kind != EXSCAN || rank > 0;
    for (int i = 0; gets && i < (kind == GATHER ? all : count); i++)
        REQUIRE(out[i] ==
                serial * 100 + (kind == GATHER ? i % count + i / count : i + offsets[kind]));
    free(in);
    free(out);
}

/* Each rank makes all of its calls before the next makes any. */
static void take_turns(enum kind kind, int calls, MPI_Comm comm)
{
    int rank = rank_in(comm), last = size_of(comm) - 1;
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < calls; i++)
        checked_call(kind, 1 + i % 2, kind == REDUCE || kind == GATHER ? last : 0, i, comm);
    if (rank < last)
        MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, comm);
    MPI_Barrier(comm);
}

static void take_turns_at_each(MPI_Comm comm)
{
    for (enum kind kind = BCAST; kind <= GATHER; kind++)
        take_turns(kind, quick() || size_of(comm) > 2 ? 5 : 500, comm);
}

void case_ahead(void)
{
    take_turns_at_each(MPI_COMM_WORLD);
    if (world_size == 2)
        on_each_communicator(take_turns_at_each);
}

/* Open MPI's scans pass along the ranks, and MPICH's do not let any rank go early. */
void case_ahead_scans(void)
{
    take_turns(SCAN, 4, MPI_COMM_WORLD);
    take_turns(EXSCAN, 4, MPI_COMM_WORLD);
}

/* Rank 2 gets rank 1's broadcast, although rank 0 has yet to collect the parts sent before it. */
void case_ahead_of_late_root(void)
{
    if (world_rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    checked_call(GATHER, 2, 0, 1, MPI_COMM_WORLD);
    checked_call(REDUCE, 3, 0, 2, MPI_COMM_WORLD);
    checked_call(BCAST, 1, 1, 3, MPI_COMM_WORLD);
    if (world_rank == 2)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

/* Rank 1 gets rank 0's broadcast, although the last rank has yet to enter the calls before it. */
void case_ahead_of_late_sender(void)
{
    MPI_Comm comm;
    MPI_Request barrier;
    int done = 0, last = world_size - 1;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
    for (int with_data = 0; with_data <= (world_size > 3); with_data++) {
        int rank = rank_in(comm);
        if (rank == last)
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
        MPI_Ibarrier(comm, &barrier);
        for (int root = last; with_data && root >= 2; root--) {
            checked_call(GATHER, 2, root, 1, comm);
            checked_call(REDUCE, 3, root, 2, comm);
        }
        checked_call(BCAST, 1, 0, 3, comm);
        if (rank == 1) {
            MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
            REQUIRE(!done);
            MPI_Send(NULL, 0, MPI_INT, last, 0, comm);
        }
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Ibarrier. */
        MPI_Wait(&barrier, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&comm);
}

/* The root makes no call of any kind until rank 1, which starts only then, has had every part. */
void case_ahead_computing(void)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, SIGURG);
    pthread_sigmask(SIG_BLOCK, &wake, NULL);
    int sleeper = getpid(), arrived, spaced[5];
    MPI_Datatype type;
    MPI_Type_vector(3, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    if (world_rank == 1)
        MPI_Recv(&sleeper, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 20; i++) {
        for (int j = 0; j < 5; j++)
            spaced[j] = world_rank == 0 ? i + j : -1;
        MPI_Bcast(spaced, 1, type, 0, MPI_COMM_WORLD);
        REQUIRE(spaced[4] == i + 4 && spaced[3] == (world_rank == 0 ? i + 3 : -1));
    }
    MPI_Type_free(&type);
    if (world_rank == 0) {
        MPI_Send(&sleeper, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        sigwait(&wake, &arrived);
    }
    if (world_rank == 1)
        REQUIRE(tgkill(sleeper, sleeper, SIGURG) == 0);
}

/* The root frees its communicators, and as the last case also finalizes, before the others start.
 */
void case_ahead_to_the_end(void)
{
    MPI_Comm comms[3] = {MPI_COMM_WORLD, unannounced_duplicate()};
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[2]);
    if (world_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 2; i >= 0; i--) {
        for (int serial = 0; serial < 10; serial++)
            checked_call(BCAST, 1, 0, serial, comms[i]);
        if (i > 0)
            MPI_Comm_free(&comms[i]);
        if (world_rank > 0)
            nap(0.02);
    }
    for (int rank = 1; world_rank == 0 && rank < world_size; rank++)
        MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
}

/* More than the queue holds: the root must wait for room, and lose nothing. */
void case_ahead_too_far(void)
{
    if (world_rank > 0)
        nap(0.3);
    for (int serial = 0; serial < 10000; serial++)
        checked_call(BCAST, 1024, 0, serial, MPI_COMM_WORLD);
}

/* The ranks use two communicators in opposite orders, which MPI bears. */
void case_crossed_order(void)
{
    MPI_Group everyone;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    for (int way = 0; way < 3; way++) {
        MPI_Comm comms[2];
        for (int i = 0; i < 2; i++) {
            if (way == 0)
                MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
            else if (way == 1)
                MPI_Comm_create_group(MPI_COMM_WORLD, everyone, i, &comms[i]);
            else
                comms[i] = unannounced_duplicate();
        }
        for (int step = 0; step < 6; step++) {
            int i = (step + world_rank) % 2, round = step / 2;
            checked_call(round < 2 ? BCAST : GATHER, 1, round == 1 ? i : 0, i, comms[i]);
        }
        MPI_Comm_free(&comms[0]);
        MPI_Comm_free(&comms[1]);
    }
    MPI_Group_free(&everyone);
}

/* A valid program of calls that are empty, short and long, in which some rank is often late. */
void case_random_calls(void)
{
    static const int counts[] = {0, 1, 1, 2, 3, 2000};
    const char *given = getenv("SEED");
    unsigned seed = given ? (unsigned)strtoul(given, NULL, 10) : 1;
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comms[1]);
    for (int serial = 0; serial < (quick() ? 60 : 400); serial++) {
        MPI_Comm comm = comms[rand_r(&seed) % 2];
        if (serial % 100 == 0) /* after this, the shim is quick to speak for a late rank */
            take_turns(BCAST, 1, comm);
        if (rand_r(&seed) % (8 * world_size) == world_rank)
            nap(0.008);
        enum kind kind = rand_r(&seed) % KINDS;
        int count = counts[rand_r(&seed) % LENGTH(counts)];
        checked_call(kind, count, rand_r(&seed) % world_size, serial, comm);
    }
    MPI_Comm_free(&comms[1]);
}
