/* What the two node programs share. Nodes that must stay out of libpapers meet through files. */
#ifndef TESTS_DRIVER_MPI_SCENES_H
#define TESTS_DRIVER_MPI_SCENES_H

#include "driver/os/clock.h"
#include "papers.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void require_at(int line, int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "FAILED at line %d: %s\n", line, what);
    _exit(1);
}

#define REQUIRE(condition) require_at(__LINE__, condition, #condition)

static inline void ok_at(int line, int status)
{
    require_at(line, status == 0, papers_strerror(status));
}

#define OK(call) ok_at(__LINE__, call)

static inline void create_file(const char *path)
{
    FILE *file = fopen(path, "w");
    REQUIRE(file && fclose(file) == 0);
}

static inline void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        clock_sleep(MILLISECOND);
}

static inline void check_sum(papers_t *group)
{
    int sum = papers_rank(group) + 1, size = papers_size(group);
    OK(papers_reduce_one(group, &sum, PAPERS_SUM));
    REQUIRE(sum == size * (size + 1) / 2);
}

/* All but rank 0 use the cells and the signals, and need nothing else of it. */
static inline void use_server(papers_t *others, papers_cells_t *cells)
{
    enum { ADDITIONS = 20 };
    int64_t total;
    papers_signal_t signal;
    for (int i = 0; i < ADDITIONS; i++)
        OK(papers_fetch_add(cells, 0, 1, NULL));
    if (papers_rank(others) == 0)
        OK(papers_signal(others, 7, 42));
    OK(papers_barrier(others));
    OK(papers_signal_poll(others, &signal));
    OK(papers_load(cells, 0, &total));
    REQUIRE(signal.code == 7 && signal.value == 42 && signal.sender == 1);
    REQUIRE(total == ADDITIONS * papers_size(others));
    OK(papers_barrier(others));
}

/* Rank 0 closes first, or not. With a `done` file, it stays away until the others have finished. */
static inline void do_without_server(papers_t *job, int closes, const char *done)
{
    papers_t *others;
    papers_cells_t *cells;
    OK(papers_cells_alloc(job, 1, &cells));
    OK(papers_split(job, papers_rank(job) ? 0 : PAPERS_NO_COLOUR, 0, &others));
    if (others) {
        while (closes && papers_node_status(job, 0) != PAPERS_ELEFT)
            clock_sleep(MILLISECOND);
        use_server(others, cells);
        if (done)
            create_file(done);
    } else if (closes) {
        papers_close(job);
        job = NULL;
    }
    if (done)
        await_file(done);
    papers_close(others);
    papers_close(job);
}

#endif
