/*
 * Small calls in a shuffled order, as a program makes them. A loop of one call would time the
 * branch predictors.
 */
#ifndef CLI_BENCH_MIXED_CALLS_H
#define CLI_BENCH_MIXED_CALLS_H

#include "papers.h"

#include <stdint.h>

enum mix_kind {
    MIX_SUM_F64,
    MIX_MAX_I64,
    MIX_SCAN_I64,
    MIX_BCAST,
    MIX_8_BYTE_KINDS, /* those above carry 8 bytes each way */
    MIX_BARRIER = MIX_8_BYTE_KINDS,
    MIX_ANY,
    MIX_SUM_I32,
    MIX_GATHER,
    MIX_KINDS
};

union mix_value {
    int64_t i64;
    int32_t i32;
    double f64;
};

struct mix_call {
    enum mix_kind kind;
    int root; /* of a broadcast; of a gather, whose value is the answer */
    union mix_value in, expected;
};

/* One node's part in that round's call, which is one of the first `kinds`. */
struct mix_call mix_draw(uint64_t round, int kinds, int rank, int size);

/* Only a gather needs `gathered`, which has room for a value from each node. */
static inline int mix_on_box(papers_t *group, const struct mix_call *call, union mix_value *answer,
                             union mix_value *gathered)
{
    *answer = call->in;
    switch (call->kind) {
    case MIX_SUM_F64:
        return papers_reduce_one(group, &answer->f64, PAPERS_SUM);
    case MIX_MAX_I64:
        return papers_reduce_one(group, &answer->i64, PAPERS_MAX);
    case MIX_SCAN_I64:
        return papers_scan_one(group, &answer->i64, PAPERS_SUM);
    case MIX_BCAST:
        return papers_bcast_one(group, &answer->i64, call->root);
    case MIX_ANY:
        return papers_any(group, call->in.i32, &answer->i32);
    case MIX_SUM_I32:
        return papers_reduce_one(group, &answer->i32, PAPERS_SUM);
    case MIX_GATHER: {
        int status = papers_gather_one(group, &answer->i64, gathered);
        *answer = gathered[call->root];
        return status;
    }
    default:
        return papers_barrier(group);
    }
}

/* Defines `name`, which does the same through P, which is MPI or PMPI. */
#define DEFINE_MIX_ON_MPI(name, P)                                                                 \
    static inline int name(MPI_Comm comm, const struct mix_call *call, union mix_value *answer,    \
                           union mix_value *gathered)                                              \
    {                                                                                              \
        *answer = call->in;                                                                        \
        switch (call->kind) {                                                                      \
        case MIX_SUM_F64:                                                                          \
            return P##_Allreduce(&call->in, answer, 1, MPI_DOUBLE, MPI_SUM, comm);                 \
        case MIX_MAX_I64:                                                                          \
            return P##_Allreduce(&call->in, answer, 1, MPI_INT64_T, MPI_MAX, comm);                \
        case MIX_SCAN_I64:                                                                         \
            return P##_Scan(&call->in, answer, 1, MPI_INT64_T, MPI_SUM, comm);                     \
        case MIX_BCAST:                                                                            \
            return P##_Bcast(answer, 1, MPI_INT64_T, call->root, comm);                            \
        case MIX_ANY:                                                                              \
            return P##_Allreduce(&call->in, answer, 1, MPI_INT, MPI_LOR, comm);                    \
        case MIX_SUM_I32:                                                                          \
            return P##_Allreduce(&call->in, answer, 1, MPI_INT32_T, MPI_SUM, comm);                \
        case MIX_GATHER: {                                                                         \
            int error = P##_Allgather(&call->in, 1, MPI_INT64_T, gathered, 1, MPI_INT64_T, comm);  \
            *answer = gathered[call->root];                                                        \
            return error;                                                                          \
        }                                                                                          \
        default:                                                                                   \
            return P##_Barrier(comm);                                                              \
        }                                                                                          \
    }

#endif
