/* The nodes of faults.t and waits.t, on the emulator: "faulted_node SCENE [NUMBER...]". */
#include "driver/os/clock.h"
#include "link_rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { ROUNDS_MAX = 1000, LATE_LOOKS = 40 };

static struct rig rig;
static int64_t entered[ROUNDS_MAX], left[ROUNDS_MAX];
static uint64_t state;

static void insist(bool holds, const char *what)
{
    if (holds)
        return;
    printf("FAILED: %s\n", what);
    exit(1);
}

static unsigned draw(uint64_t *from, unsigned choices)
{
    *from = *from * UINT64_C(6364136223846793005) + 1;
    return (unsigned)(*from >> 33) % choices;
}

/* ---- Calls that check themselves ---- */

/* One node is late, so that the others wait where a false arrival or release would let them go. */
static int timed_barrier(struct rig *r, int round)
{
    for (int i = 0; round % r->size == r->rank && i < LATE_LOOKS; i++)
        papers_node_status(r->job, r->rank);
    entered[round] = rig_now_ns(r);
    int status = papers_barrier(r->group);
    left[round] = rig_now_ns(r);
    return status;
}

static void check_barriers(int rounds)
{
    rig_must(papers_reduce(rig.job, entered, entered, (size_t)rounds, PAPERS_I64, PAPERS_MAX),
             "the times");
    for (int round = 0; round < rounds; round++)
        insist(left[round] == 0 || left[round] >= entered[round], "a barrier ended early");
}

static int pass_signal(struct rig *r, int round)
{
    papers_signal_t signal;
    int status = round % r->size == r->rank ? papers_signal(r->job, (uint32_t)round, 7) : 0;

    if (status == 0 && (status = papers_signal_wait(r->job, &signal)) == 0)
        insist(signal.code == (uint32_t)round && signal.value == 7, "a signal was lost or doubled");
    return status ? status : papers_barrier(r->job);
}

static void check_tickets(int64_t each)
{
    int64_t total = each * rig.size, sum = rig.fetched_sum, count;

    rig_must(papers_reduce_one(rig.job, &sum, PAPERS_SUM), "the tickets");
    rig_must(papers_fetch_add(rig.cell, 0, 0, &count), "the count");
    insist(count == total && sum == total * (total - 1) / 2, "a Fetch&Add was lost or doubled");
}

/* ---- Noise ---- */

/* It begins within the next few bytes on the cable, or while the node waits. */
static void strike(const char *cable)
{
    static const char *const wires[] = {"mosi", "sclk", "cs", "miso", "attn", "release"};
    const char *way = draw(&state, 2) ? "up" : "down", *wire = wires[draw(&state, LENGTH(wires))];
    unsigned ns = 1 + draw(&state, 20U << draw(&state, 9)), seed = draw(&state, 1000000);
    char when[64];

    if (draw(&state, 2))
        snprintf(when, sizeof when, "on %s up %u", cable, 1 + draw(&state, 60));
    else
        snprintf(when, sizeof when, "after %uns", draw(&state, 12000));
    switch (draw(&state, 6)) {
    case 0:
        rig_command(&rig, "%s flip %s %s", when, cable, wire);
        break;
    case 1:
        rig_command(&rig, "%s drop %s %s", when, cable, wire);
        break;
    case 2:
        rig_command(&rig, "%s pulse %s %s %uns", when, cable, wire, ns);
        break;
    case 3:
        rig_command(&rig, "%s pulse %s %s %uns; %s pulse %s %s 5us", when, cable, wire, ns, when,
                    cable, wires[draw(&state, LENGTH(wires))]);
        break;
    case 4:
        rig_command(&rig, "%s garbage %s %s %uns %u", when, cable, way, ns, seed);
        break;
    default:
        rig_command(&rig, "%s garbage %s up 5us %u; %s garbage %s down 5us %u", when, cable, seed,
                    when, cable, seed + 1);
    }
}

/* Before each call, each node lays a fault on its own cable; the last, in turn on box1's too. */
static void play_noise(int rounds, int seed)
{
    static rig_operation *const calls[] = {
        timed_barrier, timed_barrier, timed_barrier, timed_barrier, rig_any,    rig_any,
        rig_all,       rig_sum,       rig_sum,       rig_bcast,     rig_putget, rig_fetch_add,
        rig_fetch_add, rig_fetch_add, pass_signal,   rig_gather};
    bool strikes_uplink = rig.rank == rig.size - 1 && rig_figure(&rig, "boxes") > 1;
    uint64_t program = (uint64_t)seed;
    int64_t tickets = 0;
    papers_t *half;
    char own[16];

    insist(rounds <= ROUNDS_MAX, "too many rounds");
    state = (uint64_t)seed * 64 + (uint64_t)rig.rank + 1;
    snprintf(own, sizeof own, "node%d", rig.rank);
    rig_must(papers_split(rig.job, rig.rank % 2, 0, &half), "split");
    for (int round = 0; round < rounds; round++) {
        rig_operation *call = calls[draw(&program, LENGTH(calls))];
        bool on_subset = draw(&program, 4) == 0 && call != timed_barrier;

        rig.group = on_subset ? half : rig.job;
        strike(strikes_uplink && round % 2 ? "box1" : own);
        rig_must(call(&rig, round), "a call");
        tickets += call == rig_fetch_add;
    }
    check_tickets(tickets);
    check_barriers(rounds);
    if (rig.rank == 0)
        printf("rejected=%u\n", rig_read_status(rig.size).port[0].faults);
}

/* The same burst again and again, on the last node's cable. */
static void play_bursts(int bursts, int seed)
{
    enum { EVERY_US = 120 };
    int going = 1, rounds = 0;

    for (int i = 0; rig.rank == rig.size - 1 && i < bursts; i++)
        rig_command(&rig, "after %dus %s node%d %s %s %d; after %dus mend node%d", i * EVERY_US,
                    i % 4 < 2 ? "noise" : "garbage", rig.rank, i % 2 ? "up" : "down",
                    i % 4 < 2 ? "1" : "5us", seed * bursts + i, i * EVERY_US + 5, rig.rank);
    for (int64_t end = rig_now_ns(&rig) + MICROSECOND * bursts * EVERY_US;
         going && rounds < ROUNDS_MAX; rounds++) {
        rig_must(timed_barrier(&rig, rounds), "barrier");
        rig_must(rig_any(&rig, rounds), "any");
        rig_must(papers_any(rig.job, rig_now_ns(&rig) < end, &going), "any");
    }
    check_barriers(rounds);
    if (rig.rank == 0)
        printf("rounds=%d\n", rounds);
}

/* The last node's farewell is garbled. */
static void play_leaving(int change)
{
    if (rig.rank == rig.size - 1)
        rig_command(&rig, "on node%d up %d pulse node%d mosi 200ns", rig.rank, change, rig.rank);
    else
        insist(papers_barrier(rig.job) == PAPERS_ELEFT, "a node that left is taken for dead");
}

/* ---- Waits ---- */

static void play_polls(void)
{
    enum { ROUNDS = 5, MOST_TRIES = 50 };

    for (int round = 0; round < 2 * ROUNDS; round++) {
        papers_request_t *request = NULL;
        int status = round < ROUNDS ? 0 : papers_barrier_post(rig.job, &request), tries = 0;

        rig_must(status, "post");
        do
            status = round < ROUNDS ? papers_barrier_timeout(rig.job, 0) : papers_test(&request);
        while (status == PAPERS_PENDING || (status == PAPERS_ETIMEDOUT && ++tries < MOST_TRIES));
        rig_must(status, "a barrier that all poll");
    }
}

static void *wait_in_barrier(void *done)
{
    rig_must(papers_barrier(rig.job), "the waiting thread's barrier");
    *(atomic_bool *)done = true;
    return NULL;
}

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* In emulated time, which a thread that waited with the lock would let pass. */
static int64_t median_addition_ns(void)
{
    enum { SAMPLES = 31 };
    int64_t took[SAMPLES];

    for (int i = 0; i < SAMPLES; i++) {
        int64_t began = rig_now_ns(&rig);
        rig_must(rig_fetch_add(&rig, i), "fetch and add");
        took[i] = rig_now_ns(&rig) - began;
    }
    qsort(took, SAMPLES, sizeof *took, compare);
    return took[SAMPLES / 2];
}

static void play_threads(void)
{
    static atomic_bool done;
    pthread_t waiter;

    if (rig.rank != 0) {
        rig_must(papers_signal_wait(rig.job, &(papers_signal_t){0}), "the signal");
        rig_must(papers_barrier(rig.job), "barrier");
        return;
    }
    int64_t alone = median_addition_ns();
    insist(pthread_create(&waiter, NULL, wait_in_barrier, &done) == 0, "a thread");
    clock_sleep(100 * MILLISECOND);
    int64_t beside = median_addition_ns();
    insist(!done, "a barrier ended early");
    rig_must(papers_signal(rig.job, 1, 0), "signal");
    pthread_join(waiter, NULL);
    printf("alone=%lld beside=%lld\n", (long long)alone, (long long)beside);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    int seed = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;

    rig_open(&rig);
    if (strcmp(scene, "noise") == 0)
        play_noise(count, seed);
    else if (strcmp(scene, "bursts") == 0)
        play_bursts(count, seed);
    else if (strcmp(scene, "leaving") == 0)
        play_leaving(count);
    else if (strcmp(scene, "polls") == 0)
        play_polls();
    else if (strcmp(scene, "threads") == 0)
        play_threads();
    else
        insist(false, "no such scene");
    papers_close(rig.job);
    return 0;
}
