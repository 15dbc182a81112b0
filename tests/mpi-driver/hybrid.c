/* A node that uses MPI itself. Its argument says how it starts MPI: init, single or never;
 * or it is `absent`, for a job that rank 1 never joins. */
#include "scenes.h"

#include <mpi.h>
#include <string.h>
#include <unistd.h>

/* A receive that takes anything must get the program's message, and none of the driver's. */
static void use_both(papers_t *job)
{
    int rank, size, from = -1;
    MPI_Request request;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    REQUIRE(rank == papers_rank(job) && size == papers_size(job));
    MPI_Irecv(&from, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    check_sum(job);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(from == (rank + size - 1) % size);
}

static int open_without_rank_1(void)
{
    int rank;
    papers_t *job;
    papers_options_t options = PAPERS_OPTIONS_INIT;
    options.timeout = 0.01;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        puts(papers_strerror(papers_open_with(&job, &options)));
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "absent") == 0)
        return open_without_rank_1();
    int single = strcmp(argv[1], "single") == 0, level;
    if (single)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_SINGLE, &level);
    else if (strcmp(argv[1], "init") == 0)
        MPI_Init(NULL, NULL);

    papers_t *job, *late;
    OK(papers_open(&job, NULL));
    int rank = papers_rank(job);
    use_both(job);
    do_without_home(job, 1, single ? NULL : argv[1]);

    OK(papers_open(&job, NULL));
    use_both(job);
#ifdef MPICH
    /* It can abort if the driver's thread is still at work: see docs/mpi-driver.md. */
    if (!single) {
        papers_close(job);
        job = NULL;
        MPI_Barrier(MPI_COMM_WORLD);
        usleep(300000);
    }
#endif
    MPI_Finalize();
    REQUIRE(!job || papers_barrier(job) == PAPERS_EBOX);
    papers_close(job);
    REQUIRE(papers_open(&late, NULL) == PAPERS_EBOX);
    REQUIRE(strstr(papers_strerror(PAPERS_EBOX), "MPI_Finalize") != NULL);
    if (rank == 0)
        puts("finished");
    return 0;
}
