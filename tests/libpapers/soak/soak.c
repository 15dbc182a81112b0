/*
 * A node that makes a seeded mix of calls with random delays, and checks every answer.
 *
 *     mixed OPERATIONS SEED [DIE_AFTER_US WHO]
 *
 * WHO, a rank or "all", is killed that long after it starts, wherever it is by then. Rank 0 prints
 * how many operations ended well. The exit status is 0, WRONG, or FAULT after a clear error.
 */
#include <papers.h>

#include <dirent.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WRONG = 70, FAULT = 1, NODES_MAX = 64, VECTOR_MAX = 3000 };

static papers_t *job, *part;
static papers_cells_t *counter;
static int rank, size;
static uint64_t done, signals_seen, adds;
static int64_t last_ticket = -1;

static void leave(int status)
{
    if (rank == 0)
        printf("operations %" PRIu64 "\n", done);
    papers_close(part);
    papers_close(job);
    exit(status);
}

static void require(bool truth, const char *what)
{
    if (truth)
        return;
    fprintf(stderr, "WRONG: %s, on rank %d at operation %" PRIu64 "\n", what, rank, done);
    leave(WRONG);
}

static void call(int status)
{
    if (status == 0)
        return;
    fprintf(stderr, "rank %d: %s\n", rank, papers_strerror(status));
    require(status == PAPERS_EDEAD || status == PAPERS_ELEFT || status == PAPERS_EBOX,
            "the kind of error");
    leave(FAULT);
}

static uint64_t mix(uint64_t seed, uint64_t salt)
{
    uint64_t x = (seed + salt + 1) * 0x9E3779B97F4A7C15;
    x = (x ^ x >> 31) * 0xD6E8FEB86659FD93;
    return x ^ x >> 29;
}

static uint64_t datum(const papers_t *group, uint64_t seed, int member)
{
    return mix(seed, 100 + (uint64_t)papers_job_rank(group, member));
}

static uint64_t sum_below(const papers_t *group, uint64_t seed, int members)
{
    uint64_t sum = 0;
    for (int i = 0; i < members; i++)
        sum += datum(group, seed, i);
    return sum;
}

/* Mostly none or a short spin; rarely long enough for the others to yield, or to sleep. */
static void dawdle(uint64_t own)
{
    if (own % 50000 == 0)
        nanosleep(&(struct timespec){.tv_nsec = (long)((own >> 32) % 3000000)}, NULL);
    else if (own % 16 == 0)
        for (volatile int spin = (int)(own >> 54); spin > 0; spin--)
            continue;
}

static void sum_vector(papers_t *group, uint64_t seed)
{
    static uint64_t vector[VECTOR_MAX];
    size_t count = mix(seed, 5) % (papers_is_emulated(job) ? 12 : VECTOR_MAX);
    for (size_t i = 0; i < count; i++)
        vector[i] = datum(group, seed, papers_rank(group)) * i;
    call(papers_reduce(group, vector, vector, count, PAPERS_U64, PAPERS_SUM));
    uint64_t sum = sum_below(group, seed, papers_size(group));
    for (size_t i = 0; i < count; i++)
        require(vector[i] == sum * i, "a long sum");
}

static void aggregate(papers_t *group, uint64_t seed)
{
    int me = papers_rank(group), members = papers_size(group), flag;
    int peer = (int)(mix(seed, 3) % (uint64_t)members);
    uint64_t x = datum(group, seed, me), all[NODES_MAX];
    papers_request_t *request;
    switch (mix(seed, 4) % 8) {
    case 0:
        call(papers_reduce_one(group, &x, PAPERS_SUM));
        require(x == sum_below(group, seed, members), "reduce");
        break;
    case 1:
        call(papers_scan_post(group, &x, &x, 1, PAPERS_U64, PAPERS_SUM, &request));
        call(papers_wait(&request));
        require(x == sum_below(group, seed, me + 1), "a posted scan");
        break;
    case 2:
        call(papers_bcast_one(group, &x, peer));
        require(x == datum(group, seed, peer), "bcast");
        break;
    case 3:
        call(papers_putget_one(group, &x, (me + peer) % members));
        require(x == datum(group, seed, (me + peer) % members), "putget");
        break;
    case 4:
        call(papers_gather_one(group, &x, all));
        for (int i = 0; i < members; i++)
            require(all[i] == datum(group, seed, i), "gather");
        break;
    case 5:
        call(papers_any(group, me == peer && seed % 2, &flag));
        require(flag == (int)(seed % 2), "any");
        break;
    default:
        call(papers_barrier(group));
    }
}

/* The barrier makes each node's k-th addition fall within the k-th run of tickets. */
static void take_ticket(void)
{
    call(papers_fetch_add(counter, 0, 1, &last_ticket));
    require((uint64_t)last_ticket / (uint64_t)size == adds++, "a ticket");
    call(papers_barrier(job));
}

static void pass_signal(uint64_t seed)
{
    int sender = (int)(mix(seed, 3) % (uint64_t)size);
    papers_signal_t signal;
    if (rank == sender)
        call(papers_signal(job, 7, seed));
    call(papers_signal_wait(job, &signal));
    require(signal.sequence == signals_seen++ && signal.value == seed && signal.sender == sender,
            "a signal");
}

static void operate(uint64_t seed)
{
    uint64_t choice = mix(seed, 1) % 256;
    dawdle(mix(seed, 200 + (uint64_t)rank));
    if (choice == 0 || !part) {
        papers_close(part);
        part = NULL;
        call(papers_split(job, (int)(datum(job, seed, rank) % 2), -rank, &part));
    } else if (choice == 1) {
        sum_vector(seed % 2 ? job : part, seed);
    } else if (choice < 24) {
        take_ticket();
    } else if (choice < 48) {
        pass_signal(seed);
    } else {
        aggregate(choice < 100 ? part : job, seed);
    }
}

static int open_files(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void arrange_death(long microseconds, const char *who)
{
    const char *own_rank = getenv("PAPERS_RANK");
    if (strcmp(who, "all") != 0 && (!own_rank || strcmp(who, own_rank) != 0))
        return;
    timer_t timer;
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {
        .it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
    require(timer_create(CLOCK_MONOTONIC, &death, &timer) == 0 &&
                timer_settime(timer, 0, &when, NULL) == 0,
            "the timer");
}

int main(int argc, char **argv)
{
    require(argc == 3 || argc == 5, "the arguments");
    uint64_t operations = strtoull(argv[1], NULL, 10), seed = mix(strtoull(argv[2], NULL, 10), 0);
    if (argc == 5)
        arrange_death(strtol(argv[3], NULL, 10), argv[4]);
    rank = -1;
    call(papers_open(&job, NULL));
    rank = papers_rank(job);
    size = papers_size(job);
    require(size <= NODES_MAX, "the job's size");
    call(papers_cells_alloc(job, 1, &counter));

    /* Closed groups linger until every member has closed them, so the heap breathes a little. */
    enum { HEAP_SLACK = 64 * 1024 };
    int files = open_files();
    size_t heap = mallinfo2().uordblks;
    for (; done < operations; done++)
        operate(mix(seed, done << 10));
    require(open_files() == files, "the count of open files");
    require(mallinfo2().uordblks < heap + HEAP_SLACK, "the size of the heap");
    call(papers_cells_free(counter));
    leave(EXIT_SUCCESS);
}
