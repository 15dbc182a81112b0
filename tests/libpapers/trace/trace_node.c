/* A job in which the last rank is late for three barriers. With an argument it never closes. */
#include <papers.h>

#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
    (void)argv;
    papers_t *job, *half = NULL;
    papers_request_t *request;
    int status = papers_open(&job, NULL);
    for (int round = 0; round < 3 && status == 0; round++) {
        if (papers_rank(job) == papers_size(job) - 1)
            nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
        status = round > 0 ? papers_barrier(job) : papers_barrier_post(job, &request);
        if (round == 0 && status == 0)
            status = papers_wait(&request);
    }
    double values[5] = {0};
    if (status == 0)
        status = papers_split(job, papers_rank(job) % 2, 0, &half);
    if (status == 0)
        status = papers_scan(half, values, values, 5, PAPERS_F64, PAPERS_SUM);
    if (status)
        fprintf(stderr, "%s\n", papers_strerror(status));
    if (argc == 1) {
        papers_close(half);
        papers_close(job);
    }
    return status != 0;
}
