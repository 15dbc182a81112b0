#include "members.h"

#include "libpapers/internal.h"

#include <stdlib.h>

int members_agree(papers_t *group, bool has_memory, uint64_t first, uint64_t second,
                  const char *what)
{
    if (!group)
        return fault_null("group");
    /* A bit differs between members if it is set in the OR of both a value and its complement. */
    uint64_t bits[] = {!has_memory, first, ~first, second, ~second};
    int error = BLOCKING(
        group, papers_reduce(group, bits, bits, sizeof bits / sizeof *bits, PAPERS_U64, PAPERS_OR));
    if (error)
        return error;
    if (bits[0] || !has_memory)
        return fault_set(PAPERS_ENOMEM, "%s is out of memory", has_memory ? "a node" : "this node");
    if ((bits[1] & bits[2]) || (bits[3] & bits[4]))
        return fault_set(PAPERS_EMISMATCH, "the nodes disagree about %s", what);
    return 0;
}

int members_allocate(papers_t *group, size_t size, uint64_t first, uint64_t second,
                     const char *what, void **handle)
{
    void *memory = calloc(1, size);
    int error = members_agree(group, memory != NULL, first, second, what);
    if (error)
        free(memory);
    *handle = error ? NULL : memory;
    return error;
}

static int blame_all(papers_t *group, int first, int end, int status)
{
    uint64_t gone[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    for (int rank = first; rank < end; rank++)
        if (papers_node_status(group, rank) == status)
            mask_add(gone, papers_job_rank(group, rank));
    return fault_gone(status, gone, PAPERS_MAX_NODES);
}

int members_present(papers_t *group, int rank)
{
    int first = rank == PAPERS_ANY ? 0 : rank;
    int end = rank == PAPERS_ANY ? papers_size(group) : rank + 1;
    /* A death comes first, since it is often why the others left. */
    int worst = 0;
    for (int member = first; member < end && worst != PAPERS_EDEAD; member++) {
        int status = papers_node_status(group, member);
        worst = status ? status : worst;
    }
    return worst ? blame_all(group, first, end, worst) : 0;
}
