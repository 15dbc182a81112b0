/*
 * Usage: predict CHAIN.vcd FAN.vcd LATE.vcd WRITE_NS READ_NS CABLE_NS [NODES | LAYOUT]
 *
 * Prints a tree's nodes, boxes and levels, then the nanoseconds of a barrier, a sum, a Fetch&Add
 * and an uncombined one. Without a tree it prints the costs. docs/performance.md has the method.
 */
#include "timed.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WRITE_NS = 1 + WAVEFORMS, READ_NS, CABLE_NS, TREE };
enum { LINK_PORTS = 4, CYCLE_NS = 5 };

/* NOLINTBEGIN(misc-no-recursion) */
static struct board *build(struct cluster *c, struct board *parent, unsigned parent_port,
                           const char **layout)
{
    struct board *b = c->boards[c->board_count++] = allocate(sizeof *b);

    b->parent = parent;
    b->parent_port = parent_port;
    cluster_reset(b);
    for (unsigned port = parent != NULL; **layout && **layout != ')'; port++, ++*layout) {
        REQUIRE(port < LINK_PORTS);
        if (**layout == 'l') {
            b->cable[port] = &c->cables[c->node_count++];
            *b->cable[port] = (struct cable){.cluster = c, .board = b, .port = port};
        } else {
            REQUIRE(**layout == '(');
            ++*layout;
            b->child[port] = build(c, b, port, layout);
            REQUIRE(**layout == ')');
        }
    }
    return b;
}

static int levels(const struct board *b)
{
    int most = 0;

    for (unsigned port = 0; port < LINK_PORTS; port++) {
        int below = b->child[port] ? levels(b->child[port]) : 0;
        most = below > most ? below : most;
    }
    return 1 + most;
}

/*
 * The longest way to this box and back, over the ports that its engine has armed. PIO waits for
 * them in turn, so each port beyond the first adds a cycle at worst.
 */
static int64_t wire_path(const struct board *b, const struct costs *costs)
{
    int64_t longest = 0;

    REQUIRE(b->armed);
    for (unsigned port = 0; port < LINK_PORTS; port++) {
        int64_t path =
            b->armed >> port & 1 && b->child[port] ? wire_path(b->child[port], costs) : 0;
        longest = path > longest ? path : longest;
    }
    return longest + (int64_t)CYCLE_NS * (__builtin_popcount(b->armed) - 1) +
           (b->parent ? costs->wire_up + costs->wire_down : costs->wire_root);
}
/* NOLINTEND(misc-no-recursion) */

static struct cluster *make_tree(const char *tree)
{
    long nodes = strtol(tree, NULL, 10);

    REQUIRE(nodes >= 0 && nodes <= ENGINE_RANKS);
    if (nodes)
        return cluster_new((int)nodes, 1);

    struct cluster *c = allocate(sizeof *c);
    c->cables = allocate(strlen(tree) * sizeof *c->cables);
    c->boards = allocate((strlen(tree) + 1) * sizeof *c->boards);
    c->has_wire = true;
    build(c, NULL, 0, &tree);
    REQUIRE(!*tree && c->node_count > 0);
    return c;
}

static struct script *start_job(struct cluster *c)
{
    struct script *job = script_new(c, c->node_count, false);

    job->percent = 100;
    REQUIRE(script_succeeds(job));
    script_operation(job, job->job, 0,
                     (struct operation){.kind = OPERATION_CELLS_ALLOC, .cells = {.count = 1}});
    for (int i = 0; i < 3; i++)
        script_step(job, job->job, (struct step){.function = BARRIER});
    REQUIRE(script_succeeds(job) && c->wire_releases > 0);
    return job;
}

/*
 * A node writes, then reads until one read finds the release at its half-way point. The nodes'
 * reads are out of step, and the unluckiest of n loses n / (n + 1) of a read, on average.
 */
static int64_t barrier(const struct cluster *c, const struct costs *costs, char **argv)
{
    int64_t read = strtol(argv[READ_NS], NULL, 10);
    int64_t path = strtol(argv[CABLE_NS], NULL, 10) + wire_path(c->boards[0], costs);

    return strtol(argv[WRITE_NS], NULL, 10) + path + read / 2 +
           read * c->node_count / (c->node_count + 1);
}

static struct costs calibrate(char **paths)
{
    struct waveform waveforms[WAVEFORMS];

    for (int i = 0; i < WAVEFORMS; i++)
        waveforms[i] = waveform_read(paths[i]);
    struct costs costs = costs_measure(waveforms);
    for (int i = 0; i < WAVEFORMS; i++)
        free(waveforms[i].transfers);
    return costs;
}

int main(int argc, char **argv)
{
    if (argc != TREE && argc != TREE + 1) {
        fputs("usage: predict CHAIN.vcd FAN.vcd LATE.vcd WRITE_NS READ_NS CABLE_NS [NODES | "
              "LAYOUT]\n",
              stderr);
        return 2;
    }

    struct costs costs = calibrate(argv + 1);
    if (argc == TREE) {
        costs_print(&costs);
        return 0;
    }

    struct cluster *c = make_tree(argv[TREE]);
    struct script *job = start_job(c);
    printf("%d %d %d %lld", c->node_count, c->board_count, levels(c->boards[0]),
           (long long)barrier(c, &costs, argv));
    for (enum workload workload = LOOP_SUM; workload <= LOOP_SWAP; workload++)
        printf(" %lld", (long long)timed_loop(job, &costs, workload));
    putchar('\n');
    return 0;
}
