#include "costs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each benchmark operation, and the calls that cost about the same on a box. The first wins. */
static const struct {
    const char *op, *calls;
} stand_ins[] = {
    {"scatter", " scatter MPI_Scatter "},
    {"exscan", " exscan MPI_Exscan "},
    {"rootreduce", " MPI_Reduce "},
    {"rootgather", " MPI_Gather "},
    {"reducescatter", " MPI_Reduce_scatter_block "},
    {"barrier", " barrier MPI_Barrier "},
    {"any", " any all count first "},
    {"bcast", " bcast MPI_Bcast "},
    {"putget", " putget "},
    {"reduce", " reduce MPI_Reduce MPI_Allreduce "},
    {"scan", " scan exscan MPI_Scan MPI_Exscan "},
    {"gather", " gather waitvec vote order match MPI_Gather MPI_Allgather "},
    {"alltoall", " alltoall scatter MPI_Alltoall MPI_Scatter MPI_Reduce_scatter_block "},
    {"fetchadd", " fetch_add fetch_op "},
    {"signal", " signal "},
};

static bool is_listed(const char *call, const char *calls)
{
    size_t length = strlen(call);
    for (const char *at = calls; length > 0 && (at = strstr(at + 1, call));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool is_on_box(const struct result *row)
{
    return strcmp(row->path, "box") == 0;
}

int cost_nodes(const struct results *costs, int nodes)
{
    int nearest = 0;
    for (const struct result *row = costs->rows; row < costs->rows + costs->count; row++)
        if (is_on_box(row) && (!nearest || abs(row->nodes - nodes) < abs(nearest - nodes)))
            nearest = row->nodes;
    return nearest;
}

static double cost_of_op(const struct results *costs, const char *op, uint64_t bytes, int nodes)
{
    int timed_nodes = cost_nodes(costs, nodes);
    const struct result *above = NULL, *below = NULL, *further_below = NULL;
    for (const struct result *row = costs->rows; row < costs->rows + costs->count; row++) {
        if (!is_on_box(row) || row->nodes != timed_nodes || strcmp(row->op, op) != 0)
            continue;
        if (row->bytes >= bytes) {
            above = !above || row->bytes < above->bytes ? row : above;
        } else if (!below || row->bytes > below->bytes) {
            further_below = below;
            below = row;
        } else if (row->bytes < below->bytes &&
                   (!further_below || row->bytes > further_below->bytes)) {
            further_below = row;
        }
    }
    if (!below)
        return above ? above->us[MEDIAN] : NAN;
    const struct result *other = above ? above : further_below;
    if (!other)
        return below->bytes == 0 ? below->us[MEDIAN] : NAN;
    double slope =
        (other->us[MEDIAN] - below->us[MEDIAN]) / ((double)other->bytes - (double)below->bytes);
    return below->us[MEDIAN] + (above || slope > 0 ? slope : 0) * (double)(bytes - below->bytes);
}

double cost_of_call(const struct results *costs, const char *call, uint64_t bytes, int nodes)
{
    double cost = NAN;
    for (size_t i = 0; isnan(cost) && i < sizeof stand_ins / sizeof stand_ins[0]; i++)
        if (is_listed(call, stand_ins[i].calls))
            cost = cost_of_op(costs, stand_ins[i].op, bytes, nodes);
    return cost;
}
