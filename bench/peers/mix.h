/*
 * Small calls in a shuffled order, as a program makes them. A loop of one call would time the
 * branch predictors.
 */
#ifndef BENCH_PEERS_MIX_H
#define BENCH_PEERS_MIX_H

#include "race.h"

#include <stdint.h>

enum mix_kind {
    MIX_BARRIER,
    MIX_ANY,
    MIX_SUM_F64,
    MIX_SUM_I32,
    MIX_MAX_I64,
    MIX_SCAN_I64,
    MIX_BCAST,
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
    int root; /* of a broadcast; of a gather, whose value is checked */
    union mix_value in, expected;
};

/* Where a gather puts its values. */
extern union mix_value *mix_gathered;

void mix_start(const struct track *track);
const struct mix_call *mix_next(void);

/* Ends the program if the answer is wrong. */
void mix_check(const struct mix_call *call, union mix_value answer);

/* Defines `name`, which makes the next call through P, which is MPI or PMPI. */
#define DEFINE_MPI_MIX(name, P)                                                                    \
    static void name(void)                                                                         \
    {                                                                                              \
        const struct mix_call *call = mix_next();                                                  \
        union mix_value answer = call->in;                                                         \
        MPI_Comm all = MPI_COMM_WORLD;                                                             \
        switch (call->kind) {                                                                      \
        case MIX_ANY:                                                                              \
            P##_Allreduce(&call->in, &answer, 1, MPI_INT, MPI_LOR, all);                           \
            break;                                                                                 \
        case MIX_SUM_F64:                                                                          \
            P##_Allreduce(&call->in, &answer, 1, MPI_DOUBLE, MPI_SUM, all);                        \
            break;                                                                                 \
        case MIX_SUM_I32:                                                                          \
            P##_Allreduce(&call->in, &answer, 1, MPI_INT32_T, MPI_SUM, all);                       \
            break;                                                                                 \
        case MIX_MAX_I64:                                                                          \
            P##_Allreduce(&call->in, &answer, 1, MPI_INT64_T, MPI_MAX, all);                       \
            break;                                                                                 \
        case MIX_SCAN_I64:                                                                         \
            P##_Scan(&call->in, &answer, 1, MPI_INT64_T, MPI_SUM, all);                            \
            break;                                                                                 \
        case MIX_BCAST:                                                                            \
            P##_Bcast(&answer, 1, MPI_INT64_T, call->root, all);                                   \
            break;                                                                                 \
        case MIX_GATHER:                                                                           \
            P##_Allgather(&call->in, 1, MPI_INT64_T, mix_gathered, 1, MPI_INT64_T, all);           \
            answer = mix_gathered[call->root];                                                     \
            break;                                                                                 \
        default:                                                                                   \
            P##_Barrier(all);                                                                      \
        }                                                                                          \
        mix_check(call, answer);                                                                   \
    }

#endif
