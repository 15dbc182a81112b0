/* Runs a cluster's engines and clients in simulated time, in the order of the firmware's loop. */
#ifndef BENCH_SCALE_TIMED_H
#define BENCH_SCALE_TIMED_H

#include "calibration.h"
#include "tests/firmware/engine/script.h"

/* The engine never combines swaps, which travel as Fetch&Adds do in every other way. */
enum workload { LOOP_SUM, LOOP_FETCH_ADD, LOOP_SWAP };

/*
 * Every node of a running job repeats one operation, as in loop.c. Gives the slowest
 * node's mean in nanoseconds, averaged over the starts. Cell 0 must be allocated. A wrong result
 * ends the program.
 */
int64_t timed_loop(struct script *job, const struct costs *costs, enum workload workload);

#endif
