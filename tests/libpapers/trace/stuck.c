/* After ROUNDS barriers, rank 0 enters a sum to which rank 1 never comes. Neither closes. */
#include <papers.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    papers_t *job;
    int status = papers_open(&job, NULL);
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0 && status == 0; round--)
        status = papers_barrier(job);
    if (status == 0 && papers_rank(job) == 1)
        pause();
    double value = 1;
    if (status == 0 && getenv("STUCK_TIMEOUT"))
        status = papers_set_timeout(job, 0.05);
    if (status == 0)
        status = papers_reduce_one(job, &value, PAPERS_SUM);
    fprintf(stderr, "%s\n", papers_strerror(status));
    return 1;
}
