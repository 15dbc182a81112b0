/*
 * Usage: papers run --box emu -n N faults SCENE SCRIPT...
 *
 * Plays each script of emulator faults in one scene, and prints a line for it. A wrong answer, or
 * an error where none is allowed, ends the job with status 1. The faults should strike the last
 * node.
 *
 *   survive    every operation must give its right answer
 *   late       the last node comes late to two barriers, and nobody may leave before it
 *   busy       the same, and it writes frames meanwhile
 *   posted     all work on cells until a barrier that they have posted ends
 *   bystander  the others work as a group of their own, and print how long that took
 *   afterwards a new job counts its writes in a short run of barriers
 *   fatal      operations run until they fail; then the cable is mended, and a new job must work
 *   fooled     the same, for two barriers that the last node is late for, and then a signal from it
 *   looping    the same, for nothing but barriers, all of which the last node is late for
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "link_rig.h"

enum { FATAL_ROUNDS = 1000, LOOP_BARRIERS = 150, LATE_US = 200, TOLD_MS_MAX = 3000 };

static rig_operation *const workload[] = {rig_any,     rig_sum, rig_sum,    rig_fetch_add,
                                          rig_barrier, rig_all, rig_gather, rig_barrier};
enum { STEPS = sizeof workload / sizeof *workload };

static int is_last(const struct rig *rig)
{
    return rig->rank == rig->size - 1;
}

static void mend(struct rig *rig)
{
    rig_command(rig, "mend node%d", rig->size - 1);
    for (long box = rig_figure(rig, "boxes") - 1; box > 0; box--)
        rig_command(rig, "mend box%ld", box);
}

static void work(struct rig *rig, int round)
{
    for (int step = 0; step < STEPS; step++)
        rig_must(workload[step](rig, round + step), "an operation");
}

/* With each increment applied once, the old values are 0, 1, 2 and so on. */
static void check_increments(struct rig *rig, int64_t each)
{
    int64_t count = each * rig->size, sum = rig->fetched_sum, value;

    rig_must(papers_reduce_one(rig->job, &sum, PAPERS_SUM), "reduce");
    rig_must(papers_load(rig->cell, 0, &value), "load");
    rig_must(value == count && sum == count * (count - 1) / 2 ? 0 : PAPERS_ESTATE, "increments");
    rig_must(papers_barrier(rig->job), "barrier");
}

static void survive(struct rig *rig, const char *script, int round)
{
    int64_t start = rig_now_ns(rig);

    if (is_last(rig))
        rig_command(rig, "%s", script);
    work(rig, round);
    if (!is_last(rig))
        return;
    mend(rig);
    printf("right us=%ld: %s\n", (long)(rig_now_ns(rig) - start) / 1000, script);
}

static void come_late(struct rig *rig, const char *script, int increments)
{
    for (int phase = 0; phase < 2; phase++) {
        int64_t times[2] = {0, 0}; /* the last arrival; minus the first release */
        rig_must(rig_any(rig, 0), "any");
        if (is_last(rig)) {
            rig_command(rig, "run 10us");
            rig_command(rig, "%s", script);
            for (int i = 0; i < increments; i++)
                rig_must(rig_fetch_add(rig, i), "Fetch&Add");
            rig_command(rig, "run 10us");
            mend(rig);
            times[0] = rig_now_ns(rig);
        }
        rig_must(papers_barrier(rig->job), "barrier");
        times[1] = -rig_now_ns(rig);
        rig_must(papers_reduce(rig->job, times, times, 2, PAPERS_I64, PAPERS_MAX), "reduce");
        if (is_last(rig))
            printf("%s: %s\n", times[0] + times[1] < 0 ? "held" : "early", script);
    }
}

static void late(struct rig *rig, const char *script, int round)
{
    (void)round;
    come_late(rig, script, 0);
}

static void busy(struct rig *rig, const char *script, int round)
{
    (void)round;
    come_late(rig, script, 2);
}

static void posted(struct rig *rig, const char *script, int round)
{
    papers_request_t *request;
    int increments = 0, result = PAPERS_PENDING;

    rig_command(rig, "%s", script);
    /* The last to arrive finds the others' frames overlapping. */
    rig_command(rig, "run %dus", 1 + 23 * rig->rank);
    rig_must(papers_barrier_post(rig->job, &request), "post");
    for (; result == PAPERS_PENDING && increments < FATAL_ROUNDS; increments++) {
        rig_must(rig_fetch_add(rig, round), "Fetch&Add");
        result = papers_test(&request);
    }
    rig_must(result, "the posted barrier");
    printf("increments=%d\n", increments);
}

static void bystander(struct rig *rig, const char *script, int round)
{
    rig_must(papers_split(rig->job, is_last(rig), 0, &rig->group), "split");
    int64_t start = rig_now_ns(rig);
    if (is_last(rig)) {
        rig_command(rig, "%s", script);
        rig_command(rig, "run 1ms");
        mend(rig);
    } else {
        work(rig, round);
    }
    if (rig->rank == 0)
        printf("took us=%ld: %s\n", (long)(rig_now_ns(rig) - start) / 1000, script);
    papers_close(rig->group);
    rig->group = rig->job;
    rig_must(rig_sum(rig, round), "sum");
}

static void afterwards(struct rig *rig, const char *script, int round)
{
    papers_close(rig->job);
    rig_command(rig, "%s", script);
    rig_join(rig);
    for (int i = 0; i < 2; i++)
        rig_must(rig_barrier(rig, round), "barrier");

    long before = rig_figure(rig, "node%d.writes", rig->rank);
    for (int i = 0; i < LOOP_BARRIERS; i++)
        rig_must(rig_barrier(rig, round), "barrier");
    printf("writes=%ld\n", rig_figure(rig, "node%d.writes", rig->rank) - before);
}

static void start_afresh(struct rig *rig, int result, int64_t start, int round)
{
    int64_t told_ms = (rig_now_ns(rig) - start) / 1000000;

    printf("rank %d: %s\n", rig->rank, result ? papers_strerror(result) : "no error");

    rig_must(told_ms < TOLD_MS_MAX ? 0 : PAPERS_ETIMEDOUT, "being told within 3 s");

    /* Leaving, or mending the cable, would give the others a second way to hear. */
    rig_command(rig, "run %dms", TOLD_MS_MAX + 100 - (int)told_ms);
    papers_close(rig->job);
    mend(rig);
    rig_command(rig, "run 1s");
    rig_join(rig);
    work(rig, round);
    check_increments(rig, 1);
    if (is_last(rig))
        printf("the next job works\n");
}

static void fatal(struct rig *rig, const char *script, int round)
{
    int64_t start = rig_now_ns(rig);
    int result = 0;

    if (is_last(rig))
        rig_command(rig, "%s", script);
    for (int step = 0; step < FATAL_ROUNDS && result == 0; step++)
        result = workload[step % STEPS](rig, step);
    start_afresh(rig, result, start, round);
}

static int strike_while_late(struct rig *rig, const char *script)
{
    int result = rig_any(rig, 0);

    if (is_last(rig)) {
        rig_command(rig, "run 10us");
        rig_command(rig, "%s", script);
        rig_command(rig, "run %dus", LATE_US);
    }
    return result;
}

static void looping(struct rig *rig, const char *script, int round)
{
    int result = strike_while_late(rig, script), barriers = 0;
    int64_t start = rig_now_ns(rig);

    for (; barriers < LOOP_BARRIERS && result == 0; barriers++) {
        result = papers_barrier(rig->job);
        if (is_last(rig))
            rig_command(rig, "run 1ms");
    }
    printf("rank %d made barriers=%d\n", rig->rank, barriers);
    start_afresh(rig, result, start, round);
}

static void fooled(struct rig *rig, const char *script, int round)
{
    papers_signal_t signal;
    int result = strike_while_late(rig, script);
    int64_t start = rig_now_ns(rig);
    for (int i = 0; i < 2 && result == 0; i++) {
        result = papers_barrier(rig->job);
        if (result == 0 && !is_last(rig) && rig_now_ns(rig) - start < 1000L * LATE_US)
            printf("rank %d left early\n", rig->rank);
    }
    if (result == 0)
        result =
            is_last(rig) ? papers_signal(rig->job, 1, 0) : papers_signal_wait(rig->job, &signal);
    start_afresh(rig, result, start, round);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(struct rig *rig, const char *script, int round);
    } scenes[] = {{"survive", survive}, {"late", late},           {"busy", busy},
                  {"posted", posted},   {"bystander", bystander}, {"fatal", fatal},
                  {"fooled", fooled},   {"looping", looping},     {"afterwards", afterwards}};
    size_t scene = 0;
    struct rig rig;

    while (argc < 2 || strcmp(argv[1], scenes[scene].name) != 0)
        if (++scene == sizeof scenes / sizeof *scenes)
            return 2;
    rig_open(&rig);
    for (int i = 2; i < argc; i++)
        scenes[scene].play(&rig, argv[i], i);
    if (scenes[scene].play == survive)
        check_increments(&rig, argc - 2);
    rig_must(papers_barrier(rig.job), "barrier");
    papers_close(rig.job);
    papers_emu_close_console(rig.console);
    return 0;
}
