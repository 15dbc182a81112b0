#include "crossover.h"

#include "papers.h"
#include "report.h"
#include "workload.h"

#include <string.h>

const enum op crossover_ops[PROFILE_CALLS] = {
    [CALL_BCAST] = OP_BCAST,       [CALL_REDUCE] = OP_ROOTREDUCE,
    [CALL_ALLREDUCE] = OP_REDUCE,  [CALL_SCAN] = OP_SCAN,
    [CALL_EXSCAN] = OP_EXSCAN,     [CALL_GATHER] = OP_ROOTGATHER,
    [CALL_ALLGATHER] = OP_GATHER,  [CALL_SCATTER] = OP_SCATTER,
    [CALL_ALLTOALL] = OP_ALLTOALL, [CALL_REDUCE_SCATTER_BLOCK] = OP_REDUCESCATTER,
    [CALL_BARRIER] = OP_BARRIER};

/* Anything closer is a tie, which noise would decide one way today and the other tomorrow. */
bool crossover_loses(const struct result *ours, const struct result *plain)
{
    return ours->us[MEDIAN] > 1.05 * plain->us[MEDIAN] &&
           ours->us[MEDIAN] > plain->us[MEDIAN] + 0.05;
}

struct duel {
    const struct result *ours, *plain;
};

/* The shim's time if there is one, and else the box's own. */
static const struct result *find_rival(const struct results *set, const struct result *plain)
{
    struct result like = *plain;
    strcpy(like.path, "shim");
    const struct result *shim = results_find(set, &like);
    strcpy(like.path, "box");
    return shim ? shim : results_find(set, &like);
}

/* The duel at the next size above that of `after`, or the first. MPI sends no empty vector. */
static struct duel next_duel(const struct results *set, call_kind call, int nodes,
                             const struct result *after)
{
    struct duel next = {0};
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        if (row->nodes != nodes || strcmp(row->op, workloads[crossover_ops[call]].name) != 0 ||
            strcmp(row->path, "mpi") != 0 || (row->bytes == 0 && call != CALL_BARRIER) ||
            (after && row->bytes <= after->bytes) || (next.plain && row->bytes > next.plain->bytes))
            continue;
        const struct result *ours = find_rival(set, row);
        if (ours)
            next = (struct duel){ours, row};
    }
    return next;
}

bool crossover_exists(const struct results *set)
{
    for (int i = 0; i < set->count; i++)
        for (int call = 0; call < PROFILE_CALLS; call++)
            if (next_duel(set, call, set->rows[i].nodes, NULL).plain)
                return true;
    return false;
}

static uint64_t longest_buffer(call_kind call, const struct result *row)
{
    const struct workload *workload = &workloads[crossover_ops[call]];
    return (uint64_t)row->bytes *
           (workload->in_per_node || workload->out_per_node ? row->nodes : 1);
}

static void write_rule(FILE *out, struct rule rule)
{
    fprintf(out, "%-24s ", call_name(rule.call));
    fprintf(out, rule.ranks == ANY_RANKS ? "  any " : "%5d ", rule.ranks);
    if (rule.bytes == 0 || rule.bytes == LIMIT_MAX)
        fprintf(out, "%8s", rule.bytes ? "always" : "never");
    else
        fprintf(out, "%8u", (unsigned)rule.bytes);
}

static void write_evidence(FILE *out, call_kind call, struct duel duel)
{
    if (call != CALL_BARRIER)
        fprintf(out, " at %llu:", (unsigned long long)longest_buffer(call, duel.plain));
    fprintf(out, " %.2f / %.2f", duel.ours->us[MEDIAN], duel.plain->us[MEDIAN]);
}

/* The limit is the last size before the first loss, so no size that was timed gets slower. */
static void write_crossover(FILE *out, const struct results *set, call_kind call, int nodes)
{
    struct duel kept = {0}, lost = next_duel(set, call, nodes, NULL);
    if (!lost.plain)
        return;
    while (lost.plain && !crossover_loses(lost.ours, lost.plain)) {
        kept = lost;
        lost = next_duel(set, call, nodes, kept.plain);
    }
    uint64_t bytes = !kept.plain            ? 0
                     : call == CALL_BARRIER ? LIMIT_MAX
                                            : longest_buffer(call, kept.plain);
    write_rule(out, (struct rule){(uint16_t)call, (uint16_t)nodes,
                                  (uint32_t)(bytes < LIMIT_MAX ? bytes : LIMIT_MAX)});
    fputs("  #", out);
    if (kept.plain)
        write_evidence(out, call, kept);
    if (lost.plain) {
        fputs(kept.plain ? "; loses" : " loses", out);
        write_evidence(out, call, lost);
    }
    putc('\n', out);
}

static void write_head(FILE *out, const struct results *set)
{
    static const char *const keys[] = {"date", "cpu", "kernel", "library", "firmware", "mpi"};
    fprintf(out, PROFILE_FORMAT " %d\n", PROFILE_VERSION);
    const char *box = results_fact(set, "setup", "box");
    int driver = (int)strspn(box, "abcdefghijklmnopqrstuvwxyz");
    if (driver > 0 && driver < (int)sizeof(struct profile){0}.box)
        fprintf(out, "box %.*s\n", driver, box);
    fprintf(out, "\n# From papers tune; %s.\n", report_timing(set));
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (!*results_fact(set, "setup", keys[i]))
            continue;
        fprintf(out, "# %s: ", keys[i]);
        report_text(out, results_fact(set, "setup", keys[i]));
        putc('\n', out);
    }
    fputs(
        "#\n"
        "# A call goes to the box if its longest buffer holds no more than `bytes`. A rule is for\n"
        "# groups of up to `ranks`; larger ones than any rule's keep the built-in limits.\n"
        "#\n"
        "# call                   ranks    bytes  # microseconds: the box / plain MPI\n",
        out);
}

void crossover_write_profile(FILE *out, const struct results *set)
{
    bool timed[PAPERS_MAX_NODES + 1] = {0};
    for (int i = 0; i < set->count; i++)
        timed[set->rows[i].nodes] = true;
    write_head(out, set);
    for (int call = 0; call < PROFILE_CALLS; call++)
        for (int nodes = 1; nodes <= PAPERS_MAX_NODES; nodes++)
            if (timed[nodes])
                write_crossover(out, set, call, nodes);
}

void crossover_write_rules(FILE *out, const struct profile *profile)
{
    fprintf(out, PROFILE_FORMAT " %d\n", PROFILE_VERSION);
    if (*profile->box)
        fprintf(out, "box %s\n", profile->box);
    for (int call = 0; call < PROFILE_CALLS; call++) {
        for (const struct rule *rule = profile_find(profile, call, 1); rule;) {
            write_rule(out, *rule);
            putc('\n', out);
            rule = rule->ranks < ANY_RANKS ? profile_find(profile, call, rule->ranks + 1) : NULL;
        }
    }
}
