/*
 * Linked between the papers command and libpapers. RIG=clock gives every call a known cost on a
 * clock of its own, so that the figures are exact. RIG=reduce, fetchadd or barrier spoils one
 * answer.
 */
#include "papers.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(papers_time);
WRAP(papers_barrier);
WRAP(papers_putget);
WRAP(papers_putget_post);
WRAP(papers_test);
WRAP(papers_scan);
WRAP(papers_reduce);
WRAP(papers_fetch_add);

static double nanoseconds;
static int polls_left;

static bool rigged(const char *what)
{
    const char *rig = getenv("RIG");
    return rig && strcmp(rig, what) == 0;
}

double __wrap_papers_time(const papers_t *group)
{
    return rigged("clock") ? (nanoseconds += 30) * 1e-9 : __real_papers_time(group);
}

/* Rank 0 leaves each without waiting, and rank 1 comes late. */
static int leak_through(papers_t *group)
{
    papers_request_t *request;
    if (papers_rank(group) == 0)
        return papers_barrier_post(group, &request);
    usleep(2000);
    return __real_papers_barrier(group);
}

int __wrap_papers_barrier(papers_t *group)
{
    static int barriers;
    nanoseconds = ++barriers * 1e7 + 250 * papers_rank(group);
    return rigged("barrier") ? leak_through(group) : __real_papers_barrier(group);
}

int __wrap_papers_putget(papers_t *group, const void *in, void *out, size_t count,
                         papers_type_t type, int source)
{
    nanoseconds += 100 + 2 * 8 * (double)count;
    return __real_papers_putget(group, in, out, count, type, source);
}

int __wrap_papers_putget_post(papers_t *group, const void *in, void *out, size_t count,
                              papers_type_t type, int source, papers_request_t **request)
{
    nanoseconds += 40;
    polls_left = papers_rank(group) == 0 ? 2 : 5;
    return __real_papers_putget_post(group, in, out, count, type, source, request);
}

int __wrap_papers_test(papers_request_t **request)
{
    nanoseconds += 100;
    return polls_left-- > 0 ? PAPERS_PENDING : papers_wait(request);
}

/* One call in 32 is slow on one rank, and one in 512 is slower still. */
int __wrap_papers_scan(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       papers_op_t op)
{
    static int calls;
    calls += papers_rank(group) == 1;
    nanoseconds += calls % 512 == 7 ? 9000 : calls % 32 == 1 ? 3000 : 100;
    return __real_papers_scan(group, in, out, count, type, op);
}

int __wrap_papers_reduce(papers_t *group, const void *in, void *out, size_t count,
                         papers_type_t type, papers_op_t op)
{
    static int calls;
    int status = __real_papers_reduce(group, in, out, count, type, op);
    if (rigged("reduce") && type == PAPERS_U64 && papers_rank(group) == 1 && ++calls == 5)
        ((uint64_t *)out)[count - 1] ^= UINT64_C(1) << 63;
    return status;
}

int __wrap_papers_fetch_add(papers_cells_t *cells, size_t index, int64_t value, int64_t *old)
{
    static int calls;
    return __real_papers_fetch_add(cells, index, rigged("fetchadd") && ++calls == 5 ? 0 : value,
                                   old);
}
/* NOLINTEND(bugprone-reserved-identifier) */
