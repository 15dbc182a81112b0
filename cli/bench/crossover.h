/* Where the box stops winning, and the profile that says so. */
#ifndef CLI_BENCH_CROSSOVER_H
#define CLI_BENCH_CROSSOVER_H

#include "backend.h"
#include "libpapers/inspect/inspect.h"

#include <stdio.h>

/* The operation that times each call. */
extern const enum op crossover_ops[PROFILE_CALLS];

bool crossover_loses(const struct result *ours, const struct result *plain);

/* Whether the set times anything both on the box, or through the shim, and on plain MPI. */
bool crossover_exists(const struct results *set);

void crossover_write_profile(FILE *out, const struct results *set);

/* Writes a profile's lines afresh, in order, with no comments. */
void crossover_write_rules(FILE *out, const struct profile *profile);

#endif
