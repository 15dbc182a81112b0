/*
 * Aggregate functions. At each step a member sends every other member a message, with only the data
 * that it needs, and works out its own result. Nobody relays, so a step is one hop, a timeout can
 * name who is missing, and a member that has entered need do nothing more for the others.
 */
#include "driver/steps.h"
#include "mpibox.h"

#include <stdlib.h>

enum {
    BODY_MAX = 64 * 1024,
    STEP_BYTES = 1024 * 1024 /* the most that a member sends, or receives, in one step */
};
_Static_assert(sizeof(struct message) + BODY_MAX <= PLUGIN_MESSAGE_MAX, "a part must fit");

/* What `member` needs of this one's part. */
static struct span span_for(const struct box_group *group, const struct aggregate *call, int member)
{
    if (group->stage == STAGE_GATHER)
        return step_share(group, group->rank);
    bool is_scan = function_of(call->kind)->method == METHOD_SCAN;
    bool wanted = is_scan ? member >= group->rank : aggregate_has_part(call, group->rank);
    return wanted ? step_span(group, call, member) : (struct span){0, 0};
}

static void send_parts(struct mpibox_group *group, const struct aggregate *call)
{
    struct message head = {
        .kind = MESSAGE_PART,
        .group = {group->id, call->count, aggregate_signature(call), group->base.rank}};
    group->is_exchanging = true;
    group->box->bulletin_is_fresh = false;
    mpibox_count_round(group->box, group->box->rank);
    for (int i = 0; i < group->base.size; i++) {
        int member = (group->base.rank + i) % group->base.size;
        struct span span = span_for(&group->base, call, member);
        const char *body = group->own_part + span.first * aggregate_element(call);
        if (i == 0)
            group->parts[member] = body;
        else
            mpibox_send(group->box, group->members[member].job_rank, head, body,
                        span.count * aggregate_element(call));
    }
}

static bool make_room(struct mpibox_group *group, size_t bytes)
{
    if (bytes < group->own_capacity)
        return true;
    char *larger = realloc(group->own_part, bytes + 1);
    if (!larger) {
        mpibox_fail(group->box, PAPERS_ENOMEM, "out of memory");
        return false;
    }
    group->own_part = larger;
    group->own_capacity = bytes + 1;
    return true;
}

static void send_piece(struct mpibox_group *group, const struct aggregate *call, size_t first)
{
    size_t size = (size_t)group->base.size;
    size_t count = call->count - first;
    bool share_out = step_shares_out(call, count, group->base.size);
    size_t body_bytes = STEP_BYTES / size < BODY_MAX ? STEP_BYTES / size : BODY_MAX;
    size_t most = body_bytes / aggregate_element(call) * (share_out ? size : 1);

    step_begin(&group->base, first, count < most ? count : most, share_out);
    if (!make_room(group, group->base.piece.count * aggregate_stride(call, group->base.size)))
        return;
    aggregate_put(call, &group->base.piece, group->own_part);
    send_parts(group, call);
}

/* A signal comes by way of the server, so a part that was sent after it can overtake it. */
static bool signals_have_caught_up(const struct mpibox_group *group)
{
    for (int i = 0; i < group->base.size; i++) {
        const struct queued_message *part = group->members[i].parts;
        if (part && part->head.signals > group->box->signal_count)
            return false;
    }
    return true;
}

static int compare_calls(const struct mpibox_group *group, const struct aggregate *call)
{
    int status = 0;
    for (int i = 0; i < group->base.size; i++) {
        const struct queued_message *part = group->members[i].parts;
        if (!part || (part->head.group.signature == aggregate_signature(call) &&
                      part->head.group.value == call->count))
            continue;
        struct aggregate theirs =
            aggregate_from_signature(part->head.group.signature, (size_t)part->head.group.value);
        if (status == 0)
            status = fault_mismatch(call, &theirs, part->source);
        fault_blame(part->source);
    }
    return status;
}

static void use_parts(struct mpibox_group *group, const struct aggregate *call)
{
    for (int i = 0; i < group->base.size; i++)
        if (group->members[i].parts)
            group->parts[i] = group->members[i].parts->body;

    /* The senders have picked out this member's span. A share passes through the result, since the
     * part that it replaces is still being read. */
    struct span own = step_span(&group->base, call, group->base.rank);
    size_t element = aggregate_element(call);
    bool shares = group->base.stage == STAGE_SHARE;
    char *share =
        shares ? (char *)call->out + (group->base.piece.first + own.first) * element : NULL;
    step_use_parts(&group->base, call, group->parts, 0, share);
    if (shares)
        aggregate_copy(group->own_part + own.first * element, share, own.count * element);
}

static int finish_step(struct mpibox_group *group, const struct aggregate *call)
{
    int status = mpibox_group_await(group, OPERATION_AGGREGATE);
    if (status)
        return status;
    if (!signals_have_caught_up(group))
        return PAPERS_PENDING;
    group->is_exchanging = false;
    mpibox_bulletin_end_call(group->box);
    status = compare_calls(group, call);
    if (status == 0)
        use_parts(group, call);
    for (int i = 0; i < group->base.size; i++)
        if (group->members[i].parts)
            message_dequeue(&group->members[i].parts);
    return status;
}

int mpibox_exchange_test(struct mpibox_group *group, const struct aggregate *call)
{
    while (!group->box->failure.code) {
        int status = finish_step(group, call);
        if (status)
            return status;
        size_t done = group->base.piece.first + group->base.piece.count;
        if (group->base.stage == STAGE_SHARE) {
            group->base.stage = STAGE_GATHER;
            send_parts(group, call);
        } else if (done < call->count) {
            send_piece(group, call, done);
        } else {
            return 0;
        }
    }
    return fault_restore(&group->box->failure);
}

void mpibox_exchange_start(struct mpibox_group *group, const struct aggregate *call)
{
    send_piece(group, call, 0);
}
