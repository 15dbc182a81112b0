/*
 * The hot path: a barrier or a few bytes among nodes that have their own cores. It takes the same
 * step as exchange.c, which takes over when anything is out of the ordinary.
 *
 * Every instruction between hearing the last member and publishing the next step adds to the
 * latency, while those between publishing and hearing are free. So this is compiled once for each
 * row of the table of functions, and looks at nothing else until it has published.
 */
#include "driver/os/float_mode.h"
#include "shm_mailbox.h"

/* Soon over, since exchange.c spins too. */
enum { SCALAR_SPINS = POLL_SPINS / 4 };

/* The call again, with all that the table says of it as constants. */
INLINE struct aggregate known_as(const struct aggregate *call, aggregate_kind kind)
{
    const struct function_row *function = function_of(kind);
    struct aggregate known = {.kind = kind, .in = call->in, .out = call->out};
    if (function->part == PART_NONE)
        return known;
    known.type = function->part == PART_WORD ? PAPERS_I32 : call->type;
    known.op = function->op == OP_GIVEN ? call->op : (papers_op_t)function->op;
    known.peer = function->peer == PEER_NONE ? 0 : call->peer;
    known.count = 1;
    return known;
}

OUT_OF_LINE int hand_over(struct shm_group *group, const struct aggregate *call)
{
    if (has_sleepers(group->segment, group->channel))
        exchange_wake_if_last(group);
    return exchange_take_over(group, call);
}

INLINE bool hear_all(struct shm_group *group, uint64_t header)
{
    if (UNLIKELY(has_sleepers(group->segment, group->channel)) ||
        UNLIKELY(!pace_has_own_core(&group->box->pace)))
        return false;
#ifdef __x86_64__
    /* A first look that runs ahead of the publishing comes too soon, and costs a whole pause. */
    __builtin_ia32_lfence();
#endif
    int turns = SCALAR_SPINS;
    for (struct mailbox *const *other = group->others; *other; other++) {
        while (header_of(&(*other)[header % 2]) != header) {
            if (UNLIKELY(--turns == 0))
                return false;
            cpu_relax();
        }
    }
    return true;
}

INLINE int exchange_scalar(struct shm_group *group, const struct aggregate *given,
                           aggregate_kind kind)
{
    struct aggregate call = known_as(given, kind);
    struct aggregate_piece piece = {0, call.count, group->base.rank, group->base.size};
    if (function_of(kind)->part == PART_EACH &&
        UNLIKELY(aggregate_stride(&call, piece.size) > INLINE_BYTES))
        return exchange_start(group, given, true);

    uint32_t step = step_of(group) + 1;
    struct mailbox *mine = &group->own[step % 2];
    uint64_t header = header_for(step, &call);
    aggregate_put(&call, &piece, mine->data);
    publish(group, mine, header);

    aggregate_put(&call, &piece, group->own_part);
    if ((type_is_float(call.type) && UNLIKELY(!float_mode_is_standard())) ||
        !hear_all(group, header))
        return hand_over(group, given);
    aggregate_get(&call, &piece, group->inline_parts[step % 2]);
    return 0;
}

/* Likewise for a vector that is only moved, if the mailbox holds it. */
INLINE int exchange_vector(struct shm_group *group, const struct aggregate *given,
                           aggregate_kind kind)
{
    struct aggregate call = known_as(given, kind);
    struct aggregate_piece piece = {0, given->count, group->base.rank, group->base.size};
    call.count = given->count;
    if (call.count == 0 || call.count * aggregate_stride(&call, piece.size) > INLINE_BYTES)
        return exchange_start(group, given, true);

    uint32_t step = step_of(group) + 1;
    struct mailbox *mine = &group->own[step % 2];
    uint64_t header = header_for(step, &call);
    /* The others are polling this line, so it is written in one burst. */
    aggregate_put(&call, &piece, group->own_part);
    __builtin_memcpy(mine->data, group->own_part, INLINE_BYTES);
    mine->count = call.count;
    publish(group, mine, header);

    if (!hear_all(group, header))
        return hand_over(group, given);
    for (struct mailbox *const *other = group->others; *other; other++)
        if (UNLIKELY((*other)[step % 2].count != call.count))
            return hand_over(group, given);
    aggregate_get(&call, &piece, group->inline_parts[step % 2]);
    return 0;
}

#define DEFINE(KIND, ...)                                                                          \
    static int scalar_##KIND(struct box_group *group, const struct aggregate *call)                \
    {                                                                                              \
        return exchange_scalar((struct shm_group *)group, call, AGGREGATE_##KIND);                 \
    }
#define ENTRY(KIND, ...) [AGGREGATE_##KIND] = scalar_##KIND,

#define EACH_MOVE(X) X(SCATTER) X(GATHER) X(ALLTOALL)
#define DEFINE_VECTOR(KIND)                                                                        \
    static int vector_##KIND(struct box_group *group, const struct aggregate *call)                \
    {                                                                                              \
        return exchange_vector((struct shm_group *)group, call, AGGREGATE_##KIND);                 \
    }
#define VECTOR_ENTRY(KIND) [FOR_VECTORS + AGGREGATE_##KIND] = vector_##KIND,

EACH_FUNCTION(DEFINE)
EACH_MOVE(DEFINE_VECTOR)
const struct fast_paths shm_fast_paths = {{EACH_FUNCTION(ENTRY) EACH_MOVE(VECTOR_ENTRY)}};
