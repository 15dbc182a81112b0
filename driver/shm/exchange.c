/* The steps of steps.h in shared memory: a member publishes its part, and reads the others'. */
#include "driver/steps.h"
#include "shm_mailbox.h"

static bool is_same_call(const struct mailbox *mailbox, uint32_t step, const struct aggregate *call)
{
    return header_of(mailbox) == header_for(step, call) &&
           (aggregate_is_scalar(call) || mailbox->count == call->count);
}

bool exchange_has_heard(const struct shm_group *group, int member)
{
    uint32_t step = step_of(group);
    return (uint32_t)header_of(&group->members[member].mailboxes[step % 2]) == step;
}

static inline bool hear_others(struct shm_group *group, const struct aggregate *call)
{
    uint32_t step = step_of(group);
    for (; group->others[group->heard]; group->heard++) {
        const struct mailbox *mailbox = &group->others[group->heard][step % 2];
        if ((uint32_t)header_of(mailbox) != step)
            return false;
        group->alike &= is_same_call(mailbox, step, call);
    }
    return true;
}

/* Only the last to arrive rings. The atomic is a fence, so one of two who tie sees the other. */
void exchange_wake_if_last(struct shm_group *group)
{
    atomic_fetch_add(&group->segment->sleepers, 0);
    for (int i = 0; i < group->base.size; i++)
        if (!exchange_has_heard(group, i))
            return;
    futex_wake(group->segment, group->channel);
}

static void take_step(struct shm_group *group, const struct aggregate *call)
{
    uint32_t step = step_of(group) + 1;
    struct mailbox *mine = &group->own[step % 2];
    if (!aggregate_is_scalar(call))
        mine->count = call->count;
    publish(group, mine, header_for(step, call));
    if (has_sleepers(group->segment, group->channel))
        exchange_wake_if_last(group);
}

static void *next_bulk(const struct shm_group *group)
{
    return group->own_bulk + (step_of(group) + 1) % 2 * group->bulk_bytes;
}

/* Notes where the step in flight has its parts, for exchange_test(). */
static void expect_parts(struct shm_group *group, bool in_bulk)
{
    group->in_bulk = in_bulk;
    group->heard = 0;
    group->alike = true;
}

static void publish_piece(struct shm_group *group, const struct aggregate *call, size_t first)
{
    int size = group->base.size;
    size_t stride = aggregate_stride(call, size);
    size_t count = call->count - first;
    if (count * stride > group->bulk_bytes)
        count = group->bulk_bytes / stride;
    size_t bytes = count * stride;

    step_begin(&group->base, first, count,
               bytes > INLINE_BYTES && step_shares_out(call, count, size));
    expect_parts(group, bytes > INLINE_BYTES);
    aggregate_put(call, &group->base.piece, group->in_bulk ? next_bulk(group) : group->own_part);
    if (!group->in_bulk)
        aggregate_copy(group->own[(step_of(group) + 1) % 2].data, group->own_part, bytes);
    take_step(group, call);
}

/* A member that has gone fails the step only if it went without reaching it. */
OUT_OF_LINE int check_departures(struct shm_group *group, uint32_t departures)
{
    struct absentees absentees = {0};
    bool any_gone = false;
    for (int i = 0; i < group->base.size; i++) {
        enum node_state state = member_state(group, i);
        any_gone |= state_is_gone(state);
        if (state_is_gone(state) && !exchange_has_heard(group, i))
            absentees_add(&absentees, group->members[i].rank, state_code(state));
    }
    if (!any_gone)
        group->departures = departures;
    return absentees_verdict(&absentees);
}

static int await_step(struct shm_group *group, const struct aggregate *call, bool may_spin)
{
    struct pace *pace = &group->box->pace;
    int spins = may_spin ? POLL_SPINS : 0;
    int yields = may_spin && !pace_has_own_core(pace) ? POLL_YIELDS : 0;
    while (!hear_others(group, call)) {
        /* Once all who share this core have arrived, yielding would only pass it among waiters. */
        if (spins > 0 && (pace_has_own_core(pace) || group->heard >= group->neighbours)) {
            spins--;
            cpu_relax();
        } else if (yields-- == 0 || !pace_pause(pace, 0)) {
            uint32_t departures = atomic_load(&group->segment->departures);
            return departures == group->departures ? PAPERS_PENDING
                                                   : check_departures(group, departures);
        }
    }
    return 0;
}

static __attribute__((cold)) int fail_mismatch(const struct shm_group *group,
                                               const struct aggregate *call)
{
    int status = 0;
    for (int i = 0; i < group->base.size; i++) {
        const struct mailbox *mailbox = &group->members[i].mailboxes[step_of(group) % 2];
        if (is_same_call(mailbox, step_of(group), call))
            continue;
        uint64_t header = header_of(mailbox);
        struct aggregate theirs =
            aggregate_from_signature((uint32_t)((header & ~HEADER_HAS_COUNT) >> 32),
                                     header & HEADER_HAS_COUNT ? mailbox->count : 1);
        if (status == 0)
            status = fault_mismatch(call, &theirs, group->members[i].rank);
        fault_blame(group->members[i].rank);
    }
    return status;
}

/* The others' reads have drawn our bulk buffer out of our cache, so a fold prefers the input. */
static const void *own_bulk_part(const struct shm_group *group, const struct aggregate *call)
{
    const struct box_group *base = &group->base;
    bool input_outlasts_use = call->in != call->out || base->stage == STAGE_SHARE || base->rank < 2;
    if (function_of(call->kind)->op == OP_GIVEN && base->stage != STAGE_GATHER &&
        input_outlasts_use)
        return (const char *)call->in + base->piece.first * aggregate_element(call);
    return group->own_bulk + step_of(group) % 2 * group->bulk_bytes;
}

static void use_parts(struct shm_group *group, const struct aggregate *call)
{
    const struct box_group *base = &group->base;
    const void **parts =
        (group->in_bulk ? group->bulk_parts : group->inline_parts)[step_of(group) % 2];
    if (group->in_bulk)
        parts[base->rank] = own_bulk_part(group, call);
    step_use_parts(base, call, parts, step_span(base, call, base->rank).first, next_bulk(group));
}

int exchange_test(struct shm_group *group, const struct aggregate *call, bool may_spin)
{
    for (;;) {
        int status = await_step(group, call, may_spin);
        if (status)
            return status;
        if (!group->alike)
            return fail_mismatch(group, call);

        use_parts(group, call);
        size_t done = group->base.piece.first + group->base.piece.count;
        if (group->base.stage == STAGE_SHARE) {
            group->base.stage = STAGE_GATHER;
            expect_parts(group, true);
            take_step(group, call);
        } else if (done < call->count) {
            publish_piece(group, call, done);
        } else {
            return 0;
        }
    }
}

int exchange_start(struct shm_group *group, const struct aggregate *call, bool may_spin)
{
    publish_piece(group, call, 0);
    return exchange_test(group, call, may_spin);
}

/* Carries on with a step that scalar.c has published. */
int exchange_take_over(struct shm_group *group, const struct aggregate *call)
{
    step_begin(&group->base, 0, call->count, false);
    expect_parts(group, false);
    return exchange_test(group, call, true);
}
