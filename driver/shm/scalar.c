/*
 * The hot path: a barrier or a scalar among nodes that have their own cores. It takes the same
 * step as exchange.c, which takes over when anything is out of the ordinary.
 *
 * Every instruction between hearing the last member and publishing the next step adds to the
 * latency, while those between publishing and hearing are free. So the function is compiled once
 * for each kind and type, and looks at nothing else until it has published.
 */
#include "float_mode.h"
#include "notice.h"
#include "quick_fold.h"

/* Soon over, since exchange.c lingers too. */
enum { SCALAR_SPINS = LINGER_SPINS / 4 };

INLINE bool folds(aggregate_kind kind)
{
    return kind == AGGREGATE_REDUCE || kind == AGGREGATE_SCAN || kind == AGGREGATE_EXSCAN;
}

/* The call again, with all that is known when compiling as constants. */
INLINE struct aggregate known_as(const struct aggregate *call, aggregate_kind kind,
                                 papers_type_t type)
{
    bool has_peer = kind == AGGREGATE_BCAST || kind == AGGREGATE_PUTGET;
    return (struct aggregate){.kind = kind,
                              .type = type,
                              .peer = has_peer ? call->peer : 0,
                              .count = kind != AGGREGATE_BARRIER,
                              .in = call->in,
                              .out = call->out};
}

INLINE struct aggregate_piece only_piece(const struct shm_group *group, aggregate_kind kind)
{
    return (struct aggregate_piece){0, kind != AGGREGATE_BARRIER, group->base.rank,
                                    group->base.size};
}

OUT_OF_LINE int hand_over(struct shm_group *group, const struct aggregate *call)
{
    if (bell_is_awaited(group->segment, group->channel))
        exchange_wake_if_last(group);
    return exchange_take_over(group, call);
}

INLINE bool hear_all(struct shm_group *group, uint64_t heading)
{
    if (UNLIKELY(bell_is_awaited(group->segment, group->channel)) ||
        UNLIKELY(!pace_has_own_core(&group->box->pace)))
        return false;
#ifdef __x86_64__
    /* A first look that runs ahead of the publishing comes too soon, and costs a whole pause. */
    __builtin_ia32_lfence();
#endif
    int turns = SCALAR_SPINS;
    for (struct notice *const *other = group->others; *other; other++) {
        while (heading_of(&(*other)[heading % 2]) != heading) {
            if (UNLIKELY(--turns == 0))
                return false;
            cpu_relax();
        }
    }
    return true;
}

OUT_OF_LINE int fold_by_the_rules(struct shm_group *group, const struct aggregate *call)
{
    struct aggregate_piece piece = only_piece(group, call->kind);
    aggregate_get(call, &piece, group->inline_parts[step_of(group) % 2]);
    return 0;
}

INLINE int hear_and_fold(struct shm_group *group, const struct aggregate *call, papers_type_t type,
                         uint64_t heading, const void *const *parts, int members)
{
    papers_op_t op = call->op;
    void *out = call->out;
    if (!hear_all(group, heading))
        return hand_over(group, call);
    return LIKELY(quick_fold(type, op, parts, members, out)) ? 0 : fold_by_the_rules(group, call);
}

INLINE int exchange_scalar(struct shm_group *group, const struct aggregate *given,
                           aggregate_kind kind, papers_type_t type)
{
    struct aggregate call = known_as(given, kind, type), said = call;
    struct aggregate_piece piece = only_piece(group, kind);
    if (kind == AGGREGATE_ALLTOALL && UNLIKELY(aggregate_stride(&call, piece.size) > INLINE_BYTES))
        return exchange_start(group, given, true);
    said.op = folds(kind) ? given->op : 0;

    uint32_t step = step_of(group) + 1;
    struct notice *mine = &group->own[step % 2];
    uint64_t heading = heading_for(step, &said);
    aggregate_put(&call, &piece, mine->data);
    publish(group, mine, heading);

    aggregate_put(&call, &piece, group->own_part);
    const void *const *parts = group->inline_parts[step % 2];
    if (!folds(kind)) {
        if (!hear_all(group, heading))
            return hand_over(group, given);
        aggregate_get(&call, &piece, parts);
        return 0;
    }
    if (type_is_float(type) && UNLIKELY(!float_mode_is_standard()))
        return hand_over(group, given);
    int members = kind == AGGREGATE_REDUCE ? piece.size : piece.rank + (kind == AGGREGATE_SCAN);
    /* Two nodes meet so quickly that a loop would show, and so would finding the parts after. */
    if (kind == AGGREGATE_REDUCE && members == 2)
        return hear_and_fold(group, given, type, heading, (const void *[]){parts[0], parts[1]}, 2);
    return hear_and_fold(group, given, type, heading, parts, members);
}

#define TYPED(X, KIND) X(KIND, I32) X(KIND, U32) X(KIND, F32) X(KIND, I64) X(KIND, U64) X(KIND, F64)
#define MOVES(X) TYPED(X, BCAST) TYPED(X, PUTGET) TYPED(X, GATHER) TYPED(X, ALLTOALL)
#define FOLDS(X) TYPED(X, REDUCE) TYPED(X, SCAN) TYPED(X, EXSCAN)
#define EACH_SHORT_CUT(X) X(BARRIER, I8) X(ANY, I32) X(ALL, I32) MOVES(X) FOLDS(X)

#define DEFINE(KIND, TYPE)                                                                         \
    static int start_##KIND##_##TYPE(struct box_group *group, const struct aggregate *call)        \
    {                                                                                              \
        return exchange_scalar((struct shm_group *)group, call, AGGREGATE_##KIND, PAPERS_##TYPE);  \
    }
#define ENTRY(KIND, TYPE) [AGGREGATE_##KIND][PAPERS_##TYPE] = start_##KIND##_##TYPE,

EACH_SHORT_CUT(DEFINE)
const struct short_cuts shm_short_cuts = {{EACH_SHORT_CUT(ENTRY)}};
