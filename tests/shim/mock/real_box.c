/*
 * Makes an emulated box pass for a real one, with a clock that owes nothing to this machine's
 * speed. Only the last rank sees time pass: $BOX_US for a batch on the box, and $MPI_US for one in
 * MPI. With $BREAK, rank 1's scans fail.
 */
#include <dlfcn.h>
#include <papers.h>
#include <stdlib.h>

static int used_box;

int papers_is_emulated(const papers_t *group)
{
    (void)group;
    return 0;
}

int papers_barrier(papers_t *group)
{
    int (*real)(papers_t *) = dlsym(RTLD_NEXT, "papers_barrier");
    used_box = 2; /* a reading follows, and then one after the calls */
    return real(group);
}

int papers_scan(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                papers_op_t op)
{
    __typeof__(papers_scan) *real = dlsym(RTLD_NEXT, "papers_scan");
    int error = real(group, in, out, count, type, op);
    return getenv("BREAK") && papers_rank(group) == 1 ? PAPERS_EBOX : error;
}

double papers_time(const papers_t *group)
{
    static double now;
    const char *step = getenv(used_box > 0 ? "BOX_US" : "MPI_US");
    used_box -= used_box > 0;
    if (step && papers_rank(group) == papers_size(group) - 1)
        now += strtod(step, NULL) * 1e-6;
    return now;
}
