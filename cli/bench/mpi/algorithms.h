/* MPICH's collective algorithms, chosen through MPI_T. Another MPI has none to offer. */
#ifndef CLI_BENCH_MPI_ALGORITHMS_H
#define CLI_BENCH_MPI_ALGORITHMS_H

#include "cli/bench/backend.h"

enum { ALGORITHMS_MAX = ROUTES_MAX - 2, ALGORITHM_NAME_MAX = RESULT_NAME_MAX - 4 };

typedef char algorithm_name[ALGORITHM_NAME_MAX];

void algorithms_start(void);
void algorithms_stop(void);

/* Turns to a collective, such as "BCAST", and counts its algorithms. Number 0 is MPICH's choice. */
int algorithms_list(const char *collective, algorithm_name names[ALGORITHMS_MAX]);

/*
 * Forces one of them, or with 0 restores the user's settings. If `strictly`, a call that it does
 * not suit fails, where MPICH would quietly use another.
 */
void algorithms_force(int algorithm, bool strictly);

#endif
