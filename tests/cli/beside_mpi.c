/* Joins the launcher's job before, during or after MPI, as the argument says. Both must work. */
#include <mpi.h>
#include <papers.h>
#include <stdio.h>
#include <string.h>

static int size_at(const char *now, const char *wanted)
{
    papers_t *job;
    if (strcmp(now, wanted) != 0)
        return 0;
    int status = papers_open(&job, "shm");
    int size = status ? 0 : papers_size(job);
    if (status)
        puts(papers_strerror(status));
    papers_close(job);
    return size;
}

int main(int argc, char **argv)
{
    const char *when = argc > 1 ? argv[1] : "";
    int ranks = 1;
    int size = size_at("before", when);
    MPI_Init(NULL, NULL);
    size += size_at("during", when);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    size += size_at("after", when);
    printf("%d nodes, %d ranks\n", size, ranks);
    return size != ranks;
}
