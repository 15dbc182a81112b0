/* A node that uses MPI itself. Its argument says how it starts MPI: init, single or never;
 * or it is `absent`, for a job that rank 1 never joins. */
#include "scenes.h"

#include <glob.h>
#include <mpi.h>
#include <string.h>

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

static int has_progress_thread(void)
{
    glob_t threads;
    int found = 0;
    REQUIRE(glob("/proc/self/task/*/comm", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char name[32];
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (!file)
            continue;
        found |= fgets(name, sizeof name, file) && strcmp(name, "papers-mpi\n") == 0;
        fclose(file);
    }
    globfree(&threads);
    return found;
}

/* It runs before the driver's own callback, when MPICH has already stopped locking. */
static int on_finalize(MPI_Comm self, int key, void *job, void *context)
{
    (void)self, (void)key, (void)context;
    for (int64_t deadline = clock_now() + 10 * SECOND; has_progress_thread();
         clock_sleep(MILLISECOND))
        REQUIRE(clock_now() < deadline);
    check_sum(job);
    return MPI_SUCCESS;
}

static void finalize_with_job_open(papers_t *job, int threaded)
{
    int key;
    REQUIRE(has_progress_thread() == threaded);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, job);
    REQUIRE(MPI_Finalize() == MPI_SUCCESS);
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
    do_without_server(job, 1, single ? NULL : argv[1]);

    OK(papers_open(&job, NULL));
    use_both(job);
    finalize_with_job_open(job, !single);
    REQUIRE(papers_barrier(job) == PAPERS_EBOX);
    papers_close(job);
    REQUIRE(papers_open(&late, NULL) == PAPERS_EBOX);
    REQUIRE(strstr(papers_strerror(PAPERS_EBOX), "MPI_Finalize") != NULL);
    if (rank == 0)
        puts("finished");
    return 0;
}
