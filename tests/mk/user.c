/* A user's program, which is both C and C++. */
#include <afapi.h>
#include <papers.h>

#include <stdio.h>

int main(void)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    papers_t *job;
    if (papers_open_with(&job, &options) != 0)
        return 1;
    double half = 0.5;
    unsigned short rank = (unsigned short)papers_rank(job);
    PAPERS_LOC(float) best = {(float)rank, rank};
    if (papers_reduce_one(job, &half, PAPERS_SUM) || papers_reduce_one(job, &rank, PAPERS_MAX) ||
        papers_reduce(job, &best, &best, 1, PAPERS_F32, PAPERS_MAXLOC))
        return 1;
    papers_close(job);

    if (p_init() != 0)
        return 1;
    int sum = p_reduceAdd32(IPROC + 1);
    if (IPROC == CPROC)
        printf("%s: %.1f %d %d %d\n", papers_version(), half, rank, best.index, sum);
    p_exit();
    return 0;
}
