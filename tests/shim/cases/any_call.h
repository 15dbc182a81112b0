/* Any collective in any form, on numbers that its checker can work out again. */
#ifndef TESTS_SHIM_CASES_ANY_CALL_H
#define TESTS_SHIM_CASES_ANY_CALL_H

#include "shim_cases.h"

#if MPI_VERSION < 4
#include <mpi-ext.h>
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define INIT(name) MPI_##name##_init
#else
#define INIT(name) MPIX_##name##_init
#endif

enum collective {
    ANY_BARRIER,
    ANY_BCAST,
    ANY_GATHER,
    ANY_SCATTER,
    ANY_ALLGATHER,
    ANY_ALLTOALL,
    ANY_GATHERV,
    ANY_SCATTERV,
    ANY_ALLGATHERV,
    ANY_ALLTOALLV,
    ANY_ALLTOALLW,
    ANY_REDUCE,
    ANY_ALLREDUCE,
    ANY_SCAN,
    ANY_EXSCAN,
    ANY_REDUCE_SCATTER_BLOCK,
    ANY_REDUCE_SCATTER,
    COLLECTIVES
};

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

struct any_call {
    enum collective collective;
    enum form form;
    MPI_Comm comm;
    int root;
    int most;      /* numbers in a block */
    unsigned seed; /* picks the counts, datatypes and operator, and whether it is in place */

    /* any_call_make() sets the rest. */
    int rank, size, round;
    bool in_place, composes;
    int in_stride, out_stride;
    int in_counts[RANKS_MAX], in_at[RANKS_MAX], out_counts[RANKS_MAX], out_at[RANKS_MAX];
    int in_bytes_at[RANKS_MAX], out_bytes_at[RANKS_MAX];
    MPI_Datatype in_types[RANKS_MAX], out_types[RANKS_MAX];
    unsigned *in, *out;
};

/* Makes the call, or its persistent request, and at once frees the datatypes and the operator. */
void any_call_make(struct any_call *call, MPI_Request *request);

/* Puts in new numbers, before a persistent request is started. */
void any_call_refill(struct any_call *call);

void any_call_check(const struct any_call *call);
void any_call_free(struct any_call *call);

/* All of the above, with a wait. */
void any_call_run(struct any_call call);

#endif
