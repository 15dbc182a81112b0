/*
 * Usage: papers run --box emu -n N speed [OPERATION...]
 *
 * Prints a row for each operation, for its slowest node: the emulated nanoseconds that one takes in
 * a loop; and alone, when all start together on an idle box; and the most port operations of a
 * call, besides polls that found nothing. Last come the wire barrier's delays inside the boxes.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/box/ports/usb/usb_transport.h"
#include "engine/protocol.h"
#include "link_rig.h"

enum { WARM_UP = 4, ROUNDS = 16, TRIALS = 2, RELEASES = 100, CYCLE_NS = 5 };

static int mixed(struct rig *rig, int round)
{
    return round % 2 ? rig_sum(rig, round) : rig_putget(rig, round);
}

/* With more kinds of call in turn than the box remembers, each must spell itself out. */
static int novel(struct rig *rig, int round)
{
    static const papers_op_t ops[] = {PAPERS_SUM, PAPERS_MIN, PAPERS_MAX, PAPERS_AND, PAPERS_OR};
    static unsigned calls;
    uint32_t one = 1;

    (void)round;
    return papers_reduce_one(rig->group, &one, ops[calls++ % (sizeof ops / sizeof *ops)]);
}

static int fetch_add_wide(struct rig *rig, int round)
{
    (void)round;
    return papers_fetch_add(rig->cell, 0, 1000, NULL);
}

static const struct row {
    const char *name;
    rig_operation *run;
    int on_subset;
} rows[] = {
    {"barrier", rig_barrier, 0},
    {"any", rig_any, 0},
    {"all", rig_all, 0},
    {"sum", rig_sum, 0},
    {"floatsum", rig_float_sum, 0},
    {"putget", rig_putget, 0},
    {"mixed", mixed, 0},
    {"bcast", rig_bcast, 0},
    {"fetchadd", rig_fetch_add, 0},
    {"fetchadd1000", fetch_add_wide, 0},
    {"novel", novel, 0},
    {"subset", rig_barrier, 1},
};

static long port_operations(struct rig *rig)
{
    return rig_figure(rig, "node%d.writes", rig->rank) + rig_figure(rig, "node%d.reads", rig->rank);
}

enum { IN_LOOP, ALONE, OPERATIONS, FIGURES };

/* The box does its housekeeping every 20 ms, which can fall into one trial but not two. */
static void keep_least(int64_t *figure, int64_t value)
{
    if (*figure == 0 || value < *figure)
        *figure = value;
}

static void run_loop(struct rig *rig, const struct row *row, int64_t figures[FIGURES])
{
    int64_t most = 0;

    for (int round = 0; round < WARM_UP; round++)
        rig_must(row->run(rig, round), row->name);

    int64_t start = rig_now_ns(rig);
    for (int round = WARM_UP; round < WARM_UP + ROUNDS; round++) {
        long before = port_operations(rig);
        rig_must(row->run(rig, round), row->name);
        long operations = port_operations(rig) - before;
        most = operations > most ? operations : most;
    }
    keep_least(&figures[IN_LOOP], (rig_now_ns(rig) - start + ROUNDS - 1) / ROUNDS);
    keep_least(&figures[OPERATIONS], most);
}

static void run_alone(struct rig *rig, const struct row *row, int64_t figures[FIGURES])
{
    for (int round = 0; round < TRIALS; round++) {
        /* The first may find the box still busy; the second lets all go at once. */
        rig_must(papers_barrier(rig->job), "barrier");
        rig_must(papers_barrier(rig->job), "barrier");
        rig_command(rig, "run 100us");
        if (!rig->group)
            continue;
        int64_t start = rig_figure(rig, "time_ns");
        rig_must(row->run(rig, round), row->name);
        keep_least(&figures[ALONE], rig_now_ns(rig) - start);
    }
}

static void measure(struct rig *rig, const struct row *row)
{
    int64_t figures[FIGURES] = {0};

    if (row->on_subset)
        rig_must(papers_split(rig->job, rig->rank ? 0 : PAPERS_NO_COLOUR, 0, &rig->group), "split");
    rig_must(papers_barrier(rig->job), "barrier");
    for (int trial = 0; trial < TRIALS && rig->group; trial++)
        run_loop(rig, row, figures);
    run_alone(rig, row, figures);
    if (row->on_subset)
        papers_close(rig->group);
    rig->group = rig->job;
    rig_must(papers_reduce(rig->job, figures, figures, FIGURES, PAPERS_I64, PAPERS_MAX), "reduce");
    if (rig->rank == 0)
        printf("%s ns=%ld alone_ns=%ld port_operations=%ld\n", row->name, (long)figures[IN_LOOP],
               (long)figures[ALONE], (long)figures[OPERATIONS]);
}

static atomic_int status_reads;
static atomic_bool enough_status;

static void *read_status_over_usb(void *place)
{
    struct papers_endpoint *endpoint;
    uint8_t record[ENGINE_STATUS_MAX];
    char why[200];

    if (papers_emu_open_endpoint(&endpoint, PAPERS_ENDPOINT_BULK, place, why, sizeof why) < 0)
        rig_must(PAPERS_EBOX, why);
    for (; !enough_status; status_reads++)
        rig_must(usb_read_status(endpoint, record) > 0 ? 0 : PAPERS_EBOX, "status");
    endpoint->ops->close(endpoint);
    return NULL;
}

/*
 * Each node in turn comes last, at every offset from the box's clock. The box is asked for its
 * status over USB all the while, which is longer than the 20 ms between refreshes of its LEDs.
 */
static void measure_release(struct rig *rig)
{
    struct papers_emu_place place = {.job = getenv("PAPERS_JOB"), .nodes = rig->size};
    const bool reports = rig->rank == 0;
    pthread_t usb;

    if (reports) {
        rig_must(pthread_create(&usb, NULL, read_status_over_usb, &place) ? PAPERS_ESYS : 0,
                 "thread");
        while (!status_reads)
            rig_command(rig, "run 1ms");
    }
    rig_must(papers_barrier(rig->job), "barrier");
    if (reports)
        rig_command(rig, "clear");
    for (int round = 0; round < RELEASES; round++) {
        rig_command(rig, "run %dns", round % rig->size == rig->rank ? 250000 + 7 * round : 1);
        rig_must(papers_barrier(rig->job), "barrier");
    }
    if (!reports)
        return;
    printf("release ns=%ld status_reads=%d\n",
           CYCLE_NS * rig_figure(rig, "box0.release_cycles.max"), status_reads);
    if (rig_figure(rig, "boxes") > 1)
        printf("level ns=%ld\n", CYCLE_NS * (rig_figure(rig, "box1.forward_cycles.max") +
                                             rig_figure(rig, "box1.release_cycles.max")));
    enough_status = true;
    pthread_join(usb, NULL);
}

static int is_wanted(const char *name, char **wanted)
{
    for (char **each = wanted; *each; each++)
        if (!strcmp(*each, name))
            return 1;
    return !*wanted;
}

int main(int argc, char **argv)
{
    struct rig rig;

    (void)argc;
    rig_open(&rig);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (is_wanted(rows[i].name, argv + 1))
            measure(&rig, &rows[i]);
    if (is_wanted("release", argv + 1))
        measure_release(&rig);
    rig_must(papers_barrier(rig.job), "barrier");
    papers_close(rig.job);
    papers_emu_close_console(rig.console);
    return 0;
}
