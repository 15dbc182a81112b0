/*
 * Usage: papers run --box emu -n N loop [in-step]
 *
 * Prints the slowest node's mean nanoseconds for a barrier, a sum and a Fetch&Add. With in-step
 * a barrier comes before each Fetch&Add, so that they all combine.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "rounds.h"
#include "tests/driver/box/link/link_rig.h"

static long time_loop(struct rig *rig, rig_operation *operation, int delay_ns)
{
    int64_t start = 0;

    rig_must(papers_barrier(rig->job), "barrier");
    if (delay_ns)
        rig_command(rig, "run %dns", delay_ns);
    for (int round = 0; round < WARM_UP + ROUNDS; round++) {
        if (round == WARM_UP)
            start = rig_now_ns(rig);
        rig_must(operation(rig, round), "operation");
    }
    int64_t mean = (rig_now_ns(rig) - start) / ROUNDS;
    rig_must(papers_barrier(rig->job), "barrier");
    rig_must(papers_reduce_one(rig->job, &mean, PAPERS_MAX), "reduce");
    return (long)mean;
}

static int fetch_add_in_step(struct rig *rig, int round)
{
    rig_must(papers_barrier(rig->job), "barrier");
    return rig_fetch_add(rig, round);
}

int main(int argc, char **argv)
{
    bool in_step = argc > 1 && strcmp(argv[1], "in-step") == 0;
    struct rig rig;

    rig_open(&rig);
    /* Scattered too: nodes that start together may poll in step, which the model does not assume.
     */
    long barrier = time_loop(&rig, rig_barrier, start_delay_ns(0, rig.rank));
    long sum = time_loop(&rig, rig_sum, 0);
    long fetch_add = 0;
    for (int start = 0; start < STARTS; start++)
        fetch_add += in_step ? time_loop(&rig, fetch_add_in_step, 0)
                             : time_loop(&rig, rig_fetch_add, start_delay_ns(start, rig.rank));
    if (rig.rank == 0)
        printf("%ld %ld %ld\n", barrier, sum, fetch_add / STARTS);
    rig_must(papers_barrier(rig.job), "barrier");
    papers_close(rig.job);
    return 0;
}
