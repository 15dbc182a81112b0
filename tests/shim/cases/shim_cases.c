#include "shim_cases.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

int world_rank, world_size;

/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address that no page has. */
void *const unreadable = (void *)64;

void require(bool fact, const char *text, const char *file, int line)
{
    if (fact)
        return;
    fprintf(stderr, "%s:%d: rank %d: false: %s\n", file, line, world_rank, text);
    exit(EXIT_FAILURE);
}

int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

void nap(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

bool quick(void)
{
    return getenv("QUICK");
}

void require_sum_of_ranks(MPI_Comm comm)
{
    int rank = rank_in(comm), size = size_of(comm), sum = -1;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    REQUIRE(sum == size * (size - 1) / 2);
}

MPI_Comm unannounced_duplicate(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return comm;
}

void on_each_communicator(void (*body)(MPI_Comm comm))
{
    MPI_Comm comms[3];
    int count = 0;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comms[count++]);
    if (!quick())
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[count++]);
    if (!quick() && world_size >= 4)
        MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &comms[count++]);
    body(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        body(comms[i]);
        MPI_Comm_free(&comms[i]);
    }
}

void case_basic(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    require_sum_of_ranks(MPI_COMM_WORLD);
}

#define LIST_CASE(name) {#name, case_##name},

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {EACH_CASE(LIST_CASE)};

int main(int argc, char **argv)
{
    int level;
    /* MPICH 4.2's own fatal errors crash its Hydra, which leaves the other ranks spinning. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getenv("MISS_INIT"))
        PMPI_Init(&argc, &argv);
    else if (argc > 1 && strncmp(argv[1], "thread", 6) == 0)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    else
        MPI_Init(&argc, &argv);
    world_rank = rank_in(MPI_COMM_WORLD);
    world_size = size_of(MPI_COMM_WORLD);
    REQUIRE(world_size <= RANKS_MAX);

    for (int i = 1; i < argc; i++) {
        int known = 0;
        while (known < LENGTH(cases) && strcmp(cases[known].name, argv[i]) != 0)
            known++;
        if (known == LENGTH(cases))
            return EXIT_FAILURE;
        cases[known].run();
        /* A launcher may put stdout into the middle of a long table of the shim's. */
        if (world_rank == 0)
            fprintf(stderr, "passed %s\n", argv[i]);
    }
    return MPI_Finalize();
}
