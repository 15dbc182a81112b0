/* The table of PAPERS_MPI_STATS. */
#include "driver/os/clock.h"
#include "shim.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const reason_names[WHY_COUNT] = {
    [WHY_NO_BOX] = "no-box",
    [WHY_ARGUMENTS] = "bad-argument",
    [WHY_EMPTY] = "empty",
    [WHY_LONG] = "too-long",
    [WHY_SLOWER] = "profile",
    [WHY_STREAM] = "stream",
    [WHY_OPERATOR] = "operator",
    [WHY_DATATYPE] = "datatype",
    [WHY_INTERCOMMUNICATOR] = "intercommunicator",
    [WHY_NEIGHBOURHOOD] = "neighbourhood",
    [WHY_OTHER_JOB] = "other-job",
    [WHY_SESSION] = "session",
    [WHY_REVOKED] = "revoked",
    [WHY_ONE_RANK] = "one-rank",
    [WHY_NO_GROUP] = "groups-used-up",
    [WHY_GROUP_NOT_MADE] = "no-group-yet",
    [WHY_MISMATCH] = "ranks-disagree",
    [WHY_LATE] = "late-rank",
    [WHY_DEVICE] = "gpu",
    [WHY_NOT_ASKED] = "not-asked",
    [WHY_LARGE_WINDOW] = "window-too-large",
    [WHY_NO_CELLS] = "cells-used-up",
    [WHY_PLAIN_WINDOW] = "plain-window",
};

/* A row counts the offloads, then each reason, then the time in all and in the offloads. */
enum { OFFLOADED = 0, NANOSECONDS = WHY_COUNT, OFFLOADED_NANOSECONDS, COLUMNS };

struct table {
    uint64_t rows[CALL_COUNT][COLUMNS];
    uint64_t run; /* nanoseconds from MPI_Init to MPI_Finalize */
};

static _Atomic uint64_t counters[CALL_COUNT][COLUMNS];
static int64_t run_began;
static _Thread_local int blamed;

void stats_start(void)
{
    run_began = clock_now();
}

void stats_add_time(call_kind call, int why, int64_t nanoseconds)
{
    _Atomic uint64_t *row = counters[call];
    atomic_fetch_add_explicit(&row[NANOSECONDS], nanoseconds, memory_order_relaxed);
    if (why == OFFLOADED)
        atomic_fetch_add_explicit(&row[OFFLOADED_NANOSECONDS], nanoseconds, memory_order_relaxed);
}

void stats_blame(fallback_reason why)
{
    blamed = why;
}

void stats_record(call_kind call, int why, int64_t nanoseconds)
{
    why = why ? why : blamed;
    blamed = 0;
    atomic_fetch_add_explicit(&counters[call][why], 1, memory_order_relaxed);
    stats_add_time(call, why, nanoseconds);
}

/* With integers alone, since the program may have set a locale with another decimal point. */
static void print_ratio(FILE *out, const char *name, uint64_t dividend, uint64_t divisor,
                        int places)
{
    uint64_t scale = 1;
    for (int i = 0; i < places; i++)
        scale *= 10;
    uint64_t scaled = (uint64_t)((double)dividend / (double)divisor * (double)scale + 0.5);
    fprintf(out, " %s=%" PRIu64 ".%0*" PRIu64, name, scaled / scale, places, scaled % scale);
}

static void print_share(FILE *out, const char *name, uint64_t nanoseconds, uint64_t run)
{
    print_ratio(out, name, 100 * nanoseconds, run, 2);
    fputc('%', out);
}

static uint64_t fallbacks(const uint64_t *row)
{
    uint64_t sum = 0;
    for (int why = 1; why < WHY_COUNT; why++)
        sum += row[why];
    return sum;
}

static void print_row(FILE *out, const char *name, const uint64_t *row, uint64_t run)
{
    fprintf(out, "%s offloaded=%" PRIu64 " fallback=%" PRIu64 " calls=%" PRIu64, name,
            row[OFFLOADED], fallbacks(row), row[OFFLOADED] + fallbacks(row));
    print_ratio(out, "seconds", row[NANOSECONDS], SECOND, 6);
    print_share(out, "share", row[NANOSECONDS], run);
    for (int why = 1; why < WHY_COUNT; why++)
        if (row[why])
            fprintf(out, " %s=%" PRIu64, reason_names[why], row[why]);
    fputc('\n', out);
}

static void print_table(FILE *out, const struct table *sums, int ranks, const char *box)
{
    uint64_t offloaded = 0, declined = 0, in_collectives = 0, in_box = 0;
    fprintf(out, "papers-mpi: calls summed over %d rank%s, on %s\n", ranks, ranks > 1 ? "s" : "",
            box);
    for (int call = 0; call < CALL_COUNT; call++) {
        const uint64_t *row = sums->rows[call];
        if (row[OFFLOADED] || fallbacks(row) || row[NANOSECONDS])
            print_row(out, call_name(call), row, sums->run);
        offloaded += row[OFFLOADED];
        declined += fallbacks(row);
        in_collectives += call < COLLECTIVE_CALLS ? row[NANOSECONDS] : 0;
        in_box += call < COLLECTIVE_CALLS ? row[OFFLOADED_NANOSECONDS] : 0;
    }
    fputs("run", out);
    print_ratio(out, "seconds", sums->run, SECOND, 6);
    print_share(out, "collectives", in_collectives, sums->run);
    print_share(out, "in-box", in_box, sums->run);
    fputc('\n', out);
    fprintf(out, "total offloaded=%" PRIu64 " fallback=%" PRIu64 "\n", offloaded, declined);
}

void stats_print(const char *box)
{
    static struct table own, sums;
    own.run = (uint64_t)(clock_now() - run_began) + 1;
    for (int call = 0; call < CALL_COUNT; call++)
        for (int column = 0; column < COLUMNS; column++)
            own.rows[call][column] = counters[call][column];
    int rank, ranks;
    PMPI_Comm_rank(shim.quiet, &rank);
    PMPI_Comm_size(shim.quiet, &ranks);
    PMPI_Reduce(&own, &sums, sizeof own / sizeof own.run, MPI_UINT64_T, MPI_SUM, 0, shim.quiet);
    if (rank != 0)
        return;

    /* One write, since the launcher may put other output between any two. */
    char *text = NULL;
    size_t length;
    FILE *memory = open_memstream(&text, &length);
    print_table(memory ? memory : stderr, &sums, ranks, box);
    if (memory && fclose(memory) == 0)
        fputs(text, stderr);
    free(text);
}
