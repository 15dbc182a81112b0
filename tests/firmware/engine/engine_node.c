/* The nodes of faults.t and cables.t, on the emulator. Each prints how its job ended. */
#include "driver/box/ports/emu/emu.h"
#include "driver/os/clock.h"
#include "tests/driver/box/link/link_rig.h"

#include <papers.h>

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 6, FAULT_ROUND = 2, ROUNDS_TO_FAIL = 2000, COUNTED_BARRIERS = 20, TICKETS = 30 };

static papers_t *job;
static int rank, size;

static const char *command(const char *text)
{
    struct papers_emu_console *console;
    static char answer[256];
    struct papers_emu_place place = {.job = getenv("PAPERS_JOB")};

    if (papers_emu_open_console(&console, &place, answer, sizeof answer) < 0 ||
        papers_emu_command(console, text, answer, sizeof answer) < 0) {
        printf("rank %d is wrong: %s\n", rank, answer);
        exit(1);
    }
    papers_emu_close_console(console);
    return answer;
}

/* Stops this process as a debugger would, for longer than the box waits for a heartbeat. */
static void stop_for_a_while(void)
{
    pid_t node = getpid();

    if (fork() == 0) {
        clock_sleep(4 * SECOND);
        kill(node, SIGCONT);
        _exit(0);
    }
    raise(SIGSTOP);
}

static void inject(const char *fault)
{
    if (strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    else if (strcmp(fault, "stop") == 0)
        stop_for_a_while();
    else
        command(fault);
}

/* Each round draws a ticket. The tickets of a round add up only if each was handed out once. */
static int play_round(papers_cells_t *cells, int round)
{
    int64_t tickets = 0;
    int status = papers_fetch_add(cells, 0, 1, &tickets);

    if (status == 0)
        status = papers_reduce_one(job, &tickets, PAPERS_SUM);
    if (status == 0 && tickets != (int64_t)round * size * size + size * (size - 1) / 2) {
        printf("rank %d is wrong: round %d has tickets worth %lld\n", rank, round,
               (long long)tickets);
        exit(1);
    }
    return status ? status : papers_barrier(job);
}

/* The last rank injects the fault, if there is one. */
static int play(const char *fault)
{
    bool harmless = !fault || strcmp(fault, "stop") == 0;
    papers_cells_t *cells;
    int status = papers_cells_alloc(job, 1, &cells);

    for (int round = 0; status == 0 && round < (harmless ? ROUNDS : ROUNDS_TO_FAIL); round++) {
        if (fault && round == FAULT_ROUND && rank == size - 1)
            inject(fault);
        status = play_round(cells, round);
    }
    return status;
}

static uint32_t messages_so_far(void)
{
    return rank == 0 ? rig_read_status(2).port[0].received : 0;
}

static int count_messages(void)
{
    int status = papers_barrier(job);
    uint32_t before = messages_so_far();

    for (int i = 0; i < COUNTED_BARRIERS && status == 0; i++)
        status = papers_barrier(job);
    if (rank == 0)
        printf("%d barriers take %u messages\n", COUNTED_BARRIERS, messages_so_far() - before);
    return status ? status : papers_barrier(job);
}

static int draw_tickets(void)
{
    papers_cells_t *cells;
    int status = papers_cells_alloc(job, 1, &cells);
    int64_t total = 0;

    for (int64_t i = 0, ticket = 0; i < TICKETS && status == 0; i++, total += ticket)
        status = papers_fetch_add(cells, 0, 1, &ticket);
    if (status == 0)
        status = papers_reduce_one(job, &total, PAPERS_SUM);
    if (status == 0 && total != (int64_t)size * TICKETS * (size * TICKETS - 1) / 2)
        printf("rank %d is wrong: the tickets are worth %lld\n", rank, (long long)total);
    return status;
}

/* Each node leaves its round in the cell, so a jump in what it finds shows that it was held up. */
static int swap_in_turn(void)
{
    enum { SWAPS = 60, LONGEST_JUMP = 15 };
    papers_cells_t *cells;
    int status = papers_cells_alloc(job, 1, &cells);

    for (int64_t round = 0, found = 0, furthest = 0; round < SWAPS && status == 0; round++) {
        status = papers_fetch_op(cells, 0, PAPERS_FETCH_SWAP, round, &found);
        if (status == 0 && found > furthest + LONGEST_JUMP)
            return PAPERS_EBUSY;
        furthest = found > furthest ? found : furthest;
    }
    return status ? status : papers_barrier(job);
}

/* What has become of the cell requests, in the box on the first of three cables. */
static int show_combining(void)
{
    struct status box = rig_read_status(3).box;

    printf("%u %u\n", box.cell_requests, box.cell_requests_passed);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "combining") == 0)
        return show_combining();

    int status = papers_open(&job, NULL);
    const char *cable = getenv("PAPERS_EMU_CABLE");

    rank = status ? -1 : papers_rank(job);
    size = status ? 0 : papers_size(job);
    if (cable)
        printf("cable %s has rank %d\n", cable, rank);
    if (status == 0 && argc > 1 && strcmp(argv[1], "count") == 0)
        status = count_messages();
    else if (status == 0 && argc > 1 && strcmp(argv[1], "tickets") == 0)
        status = draw_tickets();
    else if (status == 0 && argc > 1 && strcmp(argv[1], "swaps") == 0)
        status = swap_in_turn();
    else if (status == 0)
        status = play(argv[1]);
    printf("rank %d ends with %d: %s\n", rank, status, papers_strerror(status));
    fflush(stdout);
    papers_close(job);
    return 0;
}
