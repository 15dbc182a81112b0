/*
 * node BOARD stop|kill instruction|call STOPS FIRST-DEPTH STRIDE MILLISECONDS [OPERATION]
 *
 * debugger.h explains those. With no operation named, the stops go to each in turn.
 *
 * The ranks play rounds whose results show anything lost, repeated or released early. The last is
 * the victim. The one before it has a bystander too: a thread that must go on meanwhile.
 */
#include "debugger.h"

#include "driver/box/broker/cable_state.h"

#include <papers.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { TICKETS, BYSTANDER, CELLS, STEPS_AFTER_THE_END = 3, WORDS = 6, RANKS_MAX = 4 };
enum { ENTER, DRAW, MEET, SUM, GATHER, OPERATIONS };

static papers_t *job;
static papers_cells_t *cells;
static struct board *board;
static int rank, size, target = -1;
static bool is_victim;
static atomic_bool has_ended;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker chooses these names */
int __real_cable_map(struct cable *cable, int segment_fd, unsigned number);
int __wrap_cable_map(struct cable *cable, int segment_fd, unsigned number);

int __wrap_cable_map(struct cable *cable, int segment_fd, unsigned number)
{
    int status = __real_cable_map(cable, segment_fd, number);

    if (status == 0 && is_victim && number != BROKER) {
        board->lock = &cable->segment->lock;
        board->holder = number + 1;
    }
    return status;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static void insist(bool holds, const char *what)
{
    if (holds)
        return;
    printf("rank %d is wrong: %s\n", rank, what);
    exit(1);
}

/* Its requests would keep the box from releasing barriers by itself, which a stop in DRAW is to
 * test. */
static bool has_bystander(void)
{
    return target != DRAW;
}

static void *stand_by(void *unused)
{
    for (int64_t step = 0, found, left = STEPS_AFTER_THE_END; left > 0; step++) {
        left -= has_ended;
        int status = papers_fetch_add(cells, BYSTANDER, 1, &found);
        insist(status == 0, papers_strerror(status));
        insist(found == step, "the bystander's count");
        board->bystander_steps++;
        clock_sleep(2 * MILLISECOND);
    }
    return unused;
}

/* Gives true if the round goes on. */
static bool next(int status, int64_t round, int operation)
{
    if (status == 0 && is_victim && operation == (target < 0 ? round % OPERATIONS : target))
        raise(SIGTRAP);
    return status == 0;
}

/* The victim writes a frame while it is in a barrier, which its neighbour enters only then. */
static int draw_ticket(int64_t round, int64_t *ticket)
{
    papers_request_t *entered = NULL;
    long stops = board->stops;
    int status = 0;

    while (rank == size - 2 && board->victim_tickets <= round && board->stops == stops &&
           papers_node_status(job, size - 1) == 0)
        clock_sleep(MILLISECOND);
    if (next(status, round, ENTER))
        status = is_victim ? papers_barrier_post(job, &entered) : papers_barrier(job);
    if (next(status, round, DRAW))
        status = papers_fetch_add(cells, TICKETS, 1, ticket);
    board->victim_tickets += is_victim;
    return status || !entered ? status : papers_wait(&entered);
}

static int play_round(int64_t round, int *enough)
{
    int64_t tickets, arrivals, mine[WORDS], all[RANKS_MAX * WORDS];
    int status = draw_ticket(round, &tickets);

    if (next(status, round, MEET))
        status = papers_barrier(job);
    if (status == 0)
        status = papers_fetch_add(cells, TICKETS, 0, &arrivals);
    insist(status || arrivals == (round + 1) * size, "a barrier let it out early");
    if (next(status, round, SUM))
        status = papers_reduce_one(job, &tickets, PAPERS_SUM);
    insist(status || tickets == round * size * size + size * (size - 1) / 2, "the tickets");

    /* Its answer is in so many parts that the node has to acknowledge some. */
    for (int i = 0; i < WORDS; i++)
        mine[i] = (round * size + rank) * WORDS + i;
    if (next(status, round, GATHER))
        status = papers_gather(job, mine, all, WORDS, PAPERS_I64);
    for (int i = 0; i < size * WORDS; i++)
        insist(status || all[i] == round * size * WORDS + i, "a gather");
    return status ? status : papers_any(job, board->enough, enough);
}

static int play(void)
{
    pthread_t bystander;
    const bool stands_by = rank == size - 2 && has_bystander();
    int status = papers_open(&job, NULL);

    if (status == 0)
        status = papers_cells_alloc(job, CELLS, &cells);
    insist(status == 0, papers_strerror(status));
    if (stands_by)
        pthread_create(&bystander, NULL, stand_by, NULL);
    for (int round = 0, enough = 0; status == 0 && !enough; round++)
        status = play_round(round, &enough);
    printf("rank %d ends with %d: %s\n", rank, status, papers_strerror(status));
    has_ended = true;
    if (stands_by)
        pthread_join(bystander, NULL);
    papers_close(job);
    return 0;
}

static int number(const char *text)
{
    return text ? (int)strtol(text, NULL, 10) : 0;
}

int main(int argc, char **argv)
{
    static const char *const names[OPERATIONS] = {"enter", "draw", "meet", "sum", "gather"};

    for (int i = 0; i < OPERATIONS && argc == 9; i++)
        target = strcmp(argv[8], names[i]) == 0 ? i : target;
    insist(argc == 8 || target >= 0, "its arguments");
    int file = open(argv[1], O_RDWR | O_CREAT, 0600);
    insist(file >= 0 && ftruncate(file, sizeof *board) == 0, "its board");
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    rank = number(getenv("PAPERS_RANK"));
    size = number(getenv("PAPERS_SIZE"));
    insist(size <= RANKS_MAX, "its size");
    is_victim = rank == size - 1;
    setvbuf(stdout, NULL, _IOLBF, 0);

    pid_t victim = is_victim ? fork() : 0;
    if (victim)
        return debug(victim, board,
                     &(struct torment){.kills = strcmp(argv[2], "kill") == 0,
                                       .by_system_call = strcmp(argv[3], "instruction") != 0,
                                       .has_bystander = has_bystander(),
                                       .stops = number(argv[4]),
                                       .first_depth = number(argv[5]),
                                       .stride = number(argv[6]),
                                       .least_ms = number(argv[7])});
    insist(!is_victim || ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0, "it cannot be traced");
    return play();
}
