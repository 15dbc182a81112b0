/*
 * A tour of libpapers, for `make demo`. On a terminal it is slow enough to watch.
 *
 *     papers run -n 4 build/examples/demo
 */
#include "example.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define TICK 0.1 /* seconds for each mark on a terminal */

enum { MAX_NODES = 64, ROUNDS = 3, LABEL_WIDTH = 12, USUAL_TICKS = 5, LATE_TICKS = 17 };

static papers_t *job;
static int rank, size;

static bool watched;

static void rest(double seconds)
{
    long nanoseconds = watched ? (long)(seconds * 1e9) : 0;
    nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
}

/* Node 0 prints everybody's value on one line. */
static void show(const char *label, int64_t value)
{
    int64_t all[MAX_NODES];
    must(papers_gather_one(job, &value, all));
    if (rank != 0)
        return;
    printf("  %-38s", label);
    for (int node = 0; node < size; node++)
        printf(" %8" PRId64, all[node]);
    putchar('\n');
    rest(0.4);
}

/* Each node draws on its own line, above the cursor, as it works and as it waits. */
static void draw_mark(int column, char mark)
{
    const char *refused = getenv("NO_COLOR");
    const char *style = mark == '|' || (refused && *refused) ? "0"
                        : mark == '#'                        ? "32;42"
                                                             : "31;41";
    printf("\033[%dA\033[%dG\033[%sm%c\033[m\033[%dB\r", size - rank, LABEL_WIDTH + column, style,
           mark, size - rank);
    fflush(stdout);
}

/* Takes until the end of a tick of the common clock. */
static void mark_time(int64_t start, int tick, int column, char mark)
{
    draw_mark(column + tick, mark);
    must(papers_sleep_until(job, start + (int64_t)((tick + 1) * TICK * 1e9)));
}

static void watch_round(int column, int work)
{
    int64_t start;
    must(papers_clock(job, &start));
    for (int tick = 0; tick < work; tick++)
        mark_time(start, tick, column, '#');
    papers_request_t *barrier;
    must(papers_barrier_post(job, &barrier));
    for (int tick = work; must(papers_test(&barrier)) == PAPERS_PENDING;) {
        int64_t now;
        must(papers_clock(job, &now));
        if (tick < LATE_TICKS && (double)(now - start) > tick * TICK * 1e9)
            draw_mark(column + tick++, '.');
        rest(0.001);
    }
    draw_mark(column + LATE_TICKS, '|');
}

static void watch_a_late_node(void)
{
    if (rank == 0) {
        const char *refused = getenv("NO_COLOR");
        printf(
            "Each works (%s), then waits (%s) at a barrier (|).\nOne late node holds all back.\n\n",
            refused && *refused ? "#" : "green", refused && *refused ? "." : "red");
        for (int node = 0; node < size; node++)
            printf("  node %d\n", node);
    }
    rest(2);
    must(papers_barrier(job));
    for (int round = 0; round < ROUNDS; round++) {
        bool late = rank == (size / 2 + round) % size;
        watch_round(round * (LATE_TICKS + 1), late ? LATE_TICKS : USUAL_TICKS + (rank + round) % 3);
    }
    must(papers_barrier(job));
    if (rank == 0)
        puts("\nAs they meet, the box can also compute:\n");
    rest(2);
    show("node", rank);
}

static void time_a_late_node(void)
{
    show("node", rank);
    must(papers_barrier(job));
    double start = papers_time(job);
    if (rank == size / 2)
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    double arrived = papers_time(job);
    must(papers_barrier(job));
    double released = papers_time(job);
    show("arrives at papers_barrier (ms)", (int64_t)((arrived - start) * 1e3 + 0.5));
    show("leaves it (ms)", (int64_t)((released - start) * 1e3 + 0.5));
}

/* Whether every node writes to a terminal that has room for the drawing. */
static bool is_watched(void)
{
    struct winsize window;
    const char *terminal = getenv("TERM");
    int all;
    must(papers_all(
        job,
        terminal && strcmp(terminal, "dumb") != 0 &&
            ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 &&
            (window.ws_row == 0 ||
             (window.ws_row > size && window.ws_col >= LABEL_WIDTH + ROUNDS * (LATE_TICKS + 1))),
        &all));
    return all;
}

static void compute_aggregates(void)
{
    const int64_t mine = (rank * 7 + 5) % 11;
    show("holds the number", mine);

    int64_t sum = mine, running_sum = mine, neighbours = mine;
    int place, odd_ones;
    must(papers_reduce_one(job, &sum, PAPERS_SUM));
    must(papers_scan_one(job, &running_sum, PAPERS_SUM));
    must(papers_putget_one(job, &neighbours, (rank + 1) % size));
    must(papers_order_one(job, &mine, &place));
    must(papers_count(job, mine % 2 == 1, &odd_ones));
    show("papers_reduce: the sum", sum);
    show("papers_scan: the sum so far", running_sum);
    show("papers_putget: the next node's number", neighbours);
    show("papers_order: its place when sorted", place);
    show("papers_count: how many are odd", odd_ones);

    papers_cells_t *counter;
    int64_t ticket;
    must(papers_cells_alloc(job, 1, &counter));
    must(papers_fetch_add(counter, 0, 1, &ticket));
    must(papers_cells_free(counter));
    show("papers_fetch_add: a ticket of its own", ticket);
}

int main(void)
{
    must(papers_open(&job, NULL));
    rank = papers_rank(job);
    size = papers_size(job);
    if (size > MAX_NODES) {
        fprintf(stderr, "demo: at most %d nodes fit on the screen\n", MAX_NODES);
        return EXIT_FAILURE;
    }
    if (rank == 0)
        printf("%d processes meet in the box \"%s\".\n\n", size, papers_box(job));
    watched = is_watched();
    if (watched)
        watch_a_late_node();
    else
        time_a_late_node();
    compute_aggregates();
    papers_close(job);
    return EXIT_SUCCESS;
}
