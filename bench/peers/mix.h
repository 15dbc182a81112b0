/* The mix, with all of its kinds, as a contender in a race. */
#ifndef BENCH_PEERS_MIX_H
#define BENCH_PEERS_MIX_H

#include "cli/bench/mixed_calls.h"
#include "race.h"

/* Where a gather puts its values. */
extern union mix_value *mix_gathered;

void mix_start(const struct track *track);
const struct mix_call *mix_next(void);

/* Ends the program if the answer is wrong. */
void mix_check(const struct mix_call *call, union mix_value answer);

/* Defines `name`, which makes the next call through P, which is MPI or PMPI. */
#define DEFINE_MPI_MIX(name, P)                                                                    \
    DEFINE_MIX_ON_MPI(name##_call, P)                                                              \
    static void name(void)                                                                         \
    {                                                                                              \
        const struct mix_call *call = mix_next();                                                  \
        union mix_value answer;                                                                    \
        name##_call(MPI_COMM_WORLD, call, &answer, mix_gathered);                                  \
        mix_check(call, answer);                                                                   \
    }

#endif
