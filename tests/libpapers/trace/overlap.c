/* A job whose posted calls overlap without nesting: in one group, in two, and on cells. */
#include <papers.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 20, AT_ONCE = 3 };

static void must(int status)
{
    if (status >= 0)
        return;
    fprintf(stderr, "%s\n", papers_strerror(status));
    exit(EXIT_FAILURE);
}

int main(void)
{
    papers_t *job, *copy;
    papers_cells_t *cells;

    must(papers_open(&job, NULL));
    must(papers_split(job, 0, 0, &copy));
    must(papers_cells_alloc(job, AT_ONCE, &cells));
    for (int round = 0; round < ROUNDS; round++) {
        papers_request_t *barriers[AT_ONCE], *adds[AT_ONCE];
        int64_t old[AT_ONCE];

        for (int i = 0; i < AT_ONCE; i++) {
            must(papers_barrier_post(i == 1 ? copy : job, &barriers[i]));
            must(papers_fetch_add_post(cells, (size_t)i, 1, &old[i], &adds[i]));
        }
        for (int i = 0; i < AT_ONCE; i++) {
            must(papers_wait(&barriers[i]));
            must(papers_wait(&adds[i]));
        }
        must(papers_barrier(job));
    }
    papers_close(copy);
    papers_close(job);
    return 0;
}
