#include "costs.h"

#include "cli/advise/node_kinds.h"
#include "cli/bench/results.h"
#include "cli/command.h"
#include "cli/readers/readers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each benchmark operation, and the calls that cost about the same on a box. The first wins. */
static const struct {
    const char *op, *calls;
    bool block_each; /* its data grow with the nodes */
} stand_ins[] = {
    {"scatter", " scatter MPI_Scatter MPI_Scatterv ", true},
    {"exscan", " exscan MPI_Exscan ", false},
    {"rootreduce", " MPI_Reduce ", false},
    {"rootgather", " MPI_Gather MPI_Gatherv ", true},
    {"reducescatter", " MPI_Reduce_scatter_block MPI_Reduce_scatter ", true},
    {"any", " any all count first subset-barrier ", false},
    {"barrier", " barrier MPI_Barrier ", false},
    {"bcast", " bcast MPI_Bcast ", false},
    {"putget", " putget ", false},
    {"reduce", " reduce MPI_Reduce MPI_Allreduce ", false},
    {"scan", " scan exscan MPI_Scan MPI_Exscan ", false},
    {"gather",
     " gather waitvec vote order match MPI_Gather MPI_Gatherv MPI_Allgather MPI_Allgatherv ", true},
    {"alltoall",
     " alltoall scatter MPI_Alltoall MPI_Alltoallv MPI_Alltoallw MPI_Scatter MPI_Scatterv "
     "MPI_Reduce_scatter_block MPI_Reduce_scatter ",
     true},
    {"fetchadd", " fetch_add fetch_op ", false},
    {"signal", " signal ", false},
};
enum { STAND_INS = sizeof stand_ins / sizeof *stand_ins };

struct cost {
    int nodes, op; /* the latter indexes stand_ins */
    uint64_t bytes;
    double us;
};

static int by_place(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;
    return a->nodes != b->nodes ? a->nodes - b->nodes
           : a->op != b->op     ? a->op - b->op
                                : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static int take_rows(struct costs *costs, const struct results *set, const char *name)
{
    costs->list = calloc((size_t)set->count + 1, sizeof *costs->list);
    if (!costs->list)
        return complain("out of memory");
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        if (strcmp(row->path, "box") != 0)
            continue;
        int op = 0;
        while (op < STAND_INS && strcmp(row->op, stand_ins[op].op) != 0)
            op++;
        costs->list[costs->count++] = (struct cost){row->nodes, op, row->bytes, row->us[MEDIAN]};
        costs->emulated |= row->emulated;
    }
    qsort(costs->list, costs->count, sizeof *costs->list, by_place);
    return costs->count ? 0 : complain("%s holds no results from a box", name);
}

int costs_load(struct costs *costs, const char *name)
{
    struct node_kinds kinds = {0};
    if (!strpbrk(name, "./") && access(name, F_OK) != 0) {
        const struct node_kind *kind =
            node_kinds_load(&kinds) ? NULL : node_kind_find(&kinds, name);
        if (!kind)
            return EXIT_FAILURE;
        name = kind->file;
    }
    struct results set = {0};
    int status = results_load(&set, name);
    if (status == 0)
        status = take_rows(costs, &set, name);
    results_free(&set);
    return status;
}

void costs_free(struct costs *costs)
{
    free(costs->list);
    *costs = (struct costs){0};
}

static bool is_listed(const char *call, const char *calls)
{
    size_t length = strlen(call);
    for (const char *at = calls; length > 0 && (at = strstr(at + 1, call));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

uint32_t cost_stand_ins(const char *call, bool whole_job)
{
    /* Only the whole job's barrier has wires of its own. */
    bool by_message = !whole_job && is_listed(call, " barrier MPI_Barrier ");
    uint32_t set = 0;
    for (int op = 0; op < STAND_INS; op++)
        if (is_listed(call, stand_ins[op].calls) ||
            (by_message && is_listed("subset-barrier", stand_ins[op].calls)))
            set |= UINT32_C(1) << op;
    return set;
}

/* The index of the first cost that is not before `key`. */
static size_t place_of(const struct costs *costs, struct cost key)
{
    size_t low = 0, high = costs->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (by_place(&costs->list[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int cost_nodes(const struct costs *costs, int nodes)
{
    size_t at = place_of(costs, (struct cost){.nodes = nodes});
    int fewer = costs->list[at - (at > 0)].nodes,
        more = costs->list[at - (at == costs->count)].nodes;
    return nodes - fewer <= more - nodes ? fewer : more;
}

/* NULL unless that index, which may have wrapped round, is in the series of `key`. */
static const struct cost *in_series(const struct costs *costs, size_t at, const struct cost *key)
{
    const struct cost *cost = at < costs->count ? &costs->list[at] : NULL;
    return cost && cost->nodes == key->nodes && cost->op == key->op ? cost : NULL;
}

static double cost_at(const struct costs *costs, struct cost key)
{
    size_t at = place_of(costs, key);
    const struct cost *above = in_series(costs, at, &key), *below = in_series(costs, at - 1, &key);
    if (!below)
        return above ? above->us : NAN;
    const struct cost *other = above ? above : in_series(costs, place_of(costs, *below) - 1, &key);
    if (!other)
        return below->bytes == 0 ? below->us : NAN;
    double slope = (other->us - below->us) / ((double)other->bytes - (double)below->bytes);
    return below->us + (above || slope > 0 ? slope : 0) * (double)(key.bytes - below->bytes);
}

double cost_of_call(const struct costs *costs, uint32_t operations, uint64_t bytes, int nodes)
{
    int timed_nodes = cost_nodes(costs, nodes);
    double cost = NAN;
    for (; operations && isnan(cost); operations &= operations - 1) {
        int op = __builtin_ctz(operations);
        bool grows = stand_ins[op].block_each && nodes > timed_nodes && bytes <= UINT32_MAX;
        cost = cost_at(
            costs, (struct cost){timed_nodes, op,
                                 .bytes = grows ? bytes * (uint64_t)nodes / (uint64_t)timed_nodes
                                                : bytes});
    }
    return cost;
}
