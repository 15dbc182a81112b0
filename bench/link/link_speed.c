/*
 * link_speed ROW...: prints the slowest node's microseconds a call for each row, on one line.
 * Every answer is checked.
 */
#include "cli/bench/mixed_calls.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Emulated times repeat, so a few rounds are enough. */
enum { WARM_UP = 4, ROUNDS = 24 };

static papers_t *job, *half;
static papers_cells_t *cell;
static int rank, size;
static struct mix_call shuffled[ROUNDS], sorted[ROUNDS];

static void require(bool holds, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "link_speed: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}

static void must(int status)
{
    if (status)
        require(false, papers_strerror(status));
}

static void barrier(int round)
{
    (void)round;
    must(papers_barrier(job));
}

static void subset(int round)
{
    (void)round;
    must(papers_barrier(half));
}

static bool dissents(int round)
{
    return round % 2 && round / 2 % size == rank;
}

static void any(int round)
{
    int answer;
    must(papers_any(job, dissents(round), &answer));
    require(answer == round % 2, "any gave a wrong answer");
}

static void all(int round)
{
    int answer;
    must(papers_all(job, !dissents(round), &answer));
    require(answer != round % 2, "all gave a wrong answer");
}

static void fetch_add(int round)
{
    static int64_t least;
    int64_t old, step = 1000 + round;
    must(papers_fetch_add(cell, 0, step, &old));
    require(old >= least, "Fetch&Add gave a wrong answer");
    least = old + step;
}

static void make(const struct mix_call *call)
{
    union mix_value answer;
    must(mix_on_box(job, call, &answer, &answer));
    require(answer.i64 == call->expected.i64, "the mix gave a wrong answer");
}

static void mix(int round)
{
    make(&shuffled[round]);
}

static void loops(int round)
{
    make(&sorted[round]);
}

static void draw_calls(void)
{
    for (int round = 0; round < ROUNDS; round++)
        shuffled[round] = mix_draw((uint64_t)round, MIX_8_BYTE_KINDS, rank, size);
    struct mix_call *next = sorted;
    for (enum mix_kind kind = 0; kind < MIX_8_BYTE_KINDS; kind++)
        for (int round = 0; round < ROUNDS; round++)
            if (shuffled[round].kind == kind)
                *next++ = shuffled[round];
}

static double time_calls(void (*call)(int round))
{
    must(papers_barrier(job));
    for (int round = 0; round < WARM_UP; round++)
        call(round);
    double began = papers_time(job);
    for (int round = 0; round < ROUNDS; round++)
        call(round);
    double seconds = (papers_time(job) - began) / ROUNDS;
    must(papers_reduce_one(job, &seconds, PAPERS_MAX));
    return seconds;
}

static double time_row(const char *name)
{
    static const struct {
        const char *name;
        void (*call)(int round);
    } rows[] = {{"barrier", barrier},    {"subset", subset}, {"any", any},    {"all", all},
                {"fetchadd", fetch_add}, {"mix", mix},       {"loops", loops}};
    size_t row = 0;
    while (strcmp(name, rows[row].name) != 0)
        require(++row < sizeof rows / sizeof *rows,
                "the rows are barrier, subset, any, all, fetchadd, mix and loops");
    return time_calls(rows[row].call);
}

int main(int argc, char **argv)
{
    must(papers_open(&job, NULL));
    rank = papers_rank(job);
    size = papers_size(job);
    must(papers_split(job, rank % 2, rank, &half));
    must(papers_cells_alloc(job, 1, &cell));
    draw_calls();
    time_calls(barrier); /* not counted: the first calls of a job can stall once */
    for (int i = 1; i < argc; i++) {
        double seconds = time_row(argv[i]);
        if (rank == 0)
            printf("%.2f%c", seconds * 1e6, i + 1 < argc ? ' ' : '\n');
    }
    must(papers_cells_free(cell));
    papers_close(half);
    papers_close(job);
    return 0;
}
