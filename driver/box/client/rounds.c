/* Barriers and aggregate functions, as rounds: one for each piece of a vector. */
#include "client.h"

#include "engine/mask.h"

#include <string.h>

enum { PART_MAX = PROTOCOL_ALLTOALL_MEMBERS * PROTOCOL_PIECE_MAX };

static const struct aggregate *call_of(const struct client_group *g)
{
    static const struct aggregate barrier = {.kind = AGGREGATE_BARRIER};
    if (g->fallback)
        return &g->fallback->fold;
    return g->operation->kind == OPERATION_JOIN ? &barrier : &g->operation->aggregate;
}

static bool has_no_parts(const struct aggregate *call)
{
    return call->kind <= AGGREGATE_ALL;
}

static struct descriptor describe(const struct aggregate *call)
{
    if (has_no_parts(call))
        return (struct descriptor){call->kind, 0};
    return (struct descriptor){aggregate_signature(call),
                               (uint32_t)(call->count ^ (uint64_t)call->count >> 32)};
}

static void send_entry(struct client *c, const uint8_t *entry, size_t length, size_t result_length)
{
    struct outgoing message = {.head = entry, .head_length = (unsigned)length};
    uint8_t fragment[ENGINE_MESSAGE_MAX];

    client_charge(c, FOR_PLANNED_ROUND);
    if (length > ENGINE_MESSAGE_MAX) {
        for (unsigned each; (each = fragment_length(&message)) != 0;) {
            fragment_write(&message, fragment);
            client_send(c, fragment, each);
        }
    } else {
        size_t answer = ROUND_HEAD + result_length;
        client_ask(c, entry, length, answer <= ENGINE_MESSAGE_MAX ? answer : 0);
    }
}

/* ---- Entering ---- */

static bool goes_by_pairs(const struct client_group *g)
{
    return g->plan.lead && function_of(call_of(g)->kind)->part == PART_EACH;
}

/* A root spreads all of its vectors as one, so that short ones share a round. */
static size_t positions(const struct client_group *g)
{
    const struct aggregate *call = call_of(g);
    return call->count *
           (g->plan.method == METHOD_SPREAD ? aggregate_vectors(call, g->base.size) : 1);
}

/* Two members that swap in the same step can do it in place. */
static int partner(const struct client_group *g)
{
    return (g->step + g->base.size - g->base.rank) % g->base.size;
}

/* What this member does in the current step, when that is less than its whole call. */
static struct aggregate call_for_step(const struct client_group *g)
{
    struct aggregate call = *call_of(g);

    if (goes_by_pairs(g) && call.count > 0) {
        size_t offset = (size_t)partner(g) * call.count * type_bytes(call.type);
        call.kind = AGGREGATE_PUTGET;
        call.peer = partner(g);
        call.in = (const char *)call.in + offset;
        call.out = (char *)call.out + offset;
    } else if (g->plan.method == METHOD_SPREAD) {
        call.kind = AGGREGATE_BCAST;
    }
    return call;
}

static size_t write_part(const struct client_group *g, uint8_t *part)
{
    struct aggregate call = call_for_step(g);

    if (!aggregate_has_part(&call, g->base.rank))
        return 0;
    part[0] = (uint8_t)call.peer;
    aggregate_put(&call, &g->base.piece, part + g->plan.lead);
    return g->plan.lead + (g->base.piece.count * g->plan.vectors << g->plan.shift);
}

/* The box keeps only so much for a node that posts many calls and then computes. */
static bool reserve_answer(struct client_group *g, size_t part_length)
{
    unsigned size = (unsigned)g->base.size;
    unsigned table = size * (unsigned)part_length;
    unsigned result = plan_result_bytes(&g->plan, size, (unsigned)g->base.piece.count);
    unsigned bytes = table > result ? table : result;

    if (client_of(g)->bytes_due + bytes > PROTOCOL_TABLE_MAX)
        return false;
    client_set_due(g, bytes);
    return true;
}

/* The node that spreads has its result already. */
static unsigned result_length(const struct client_group *g)
{
    if (g->plan.method == METHOD_SPREAD && call_of(g)->peer == g->base.rank)
        return 0;
    return plan_result_bytes(&g->plan, (unsigned)g->base.size, (unsigned)g->base.piece.count);
}

/* Gives its length. */
INLINE size_t write_head(uint8_t *entry, unsigned handle, struct descriptor call)
{
    uint32_t descriptor[DESCRIPTOR_MAX / 4];
    size_t head = ROUND_HEAD + descriptor_write(descriptor, call);

    entry[0] = MSG_CALL;
    entry[1] = (uint8_t)handle;
    memcpy(entry + ROUND_HEAD, descriptor, sizeof descriptor);
    return head;
}

static void send_piece(struct client_group *g)
{
    uint8_t entry[ROUND_HEAD + DESCRIPTOR_MAX + PART_MAX];
    size_t remaining = positions(g) - g->base.piece.first;
    size_t head = write_head(entry, g->handle, g->call);

    g->base.piece.count = remaining < g->piece_max ? remaining : g->piece_max;
    size_t length = write_part(g, entry + head);
    if (g->plan.method == METHOD_TABLE && !reserve_answer(g, length)) {
        entry[0] = MSG_NO_ROOM;
        length = 0;
    }
    send_entry(client_of(g), entry, head + length, result_length(g));
}

static void plan_call(struct client_group *g)
{
    g->call = describe(call_of(g));
    plan_make(&g->plan, g->call.signature, (unsigned)g->base.size, g->linear);
    /* If not even one element fits, the round falls back on a fold. */
    g->piece_max = plan_piece(&g->plan, (unsigned)g->base.size);
    g->piece_max += g->piece_max == 0;
}

static void plan_first_piece(struct client_group *g)
{
    g->base.piece = (struct aggregate_piece){.rank = g->base.rank, .size = g->base.size};
    g->step = 0;
    plan_call(g);
}

static void send_first_piece(struct client_group *g)
{
    plan_first_piece(g);
    send_piece(g);
}

/* Of a call with no parts. */
static uint8_t entry_type(const struct aggregate *call)
{
    if (call->kind == AGGREGATE_BARRIER)
        return MSG_BARRIER;
    return (call->kind == AGGREGATE_ANY ? MSG_ANY_FALSE : MSG_ALL_FALSE) +
           (*(const int32_t *)call->in != 0);
}

void client_start_aggregate(struct client_group *g)
{
    if (has_no_parts(call_of(g)))
        send_entry(client_of(g), (uint8_t[]){entry_type(call_of(g)), g->handle}, ROUND_HEAD, 0);
    else
        send_first_piece(g);
}

/* ---- Results ---- */

/* A match is narrowed by each piece. */
static void read_mask(const struct client_group *g, uint64_t *mask, const uint8_t *result)
{
    if (g->base.piece.first == 0)
        mask_fill(mask, g->base.size);
    for (int member = 0; member < g->base.size; member++)
        if (!(result[member / 8] >> member % 8 & 1))
            mask_remove(mask, member);
}

/* Keeps as much of a spread piece as lies in this member's vector. The root has it already. */
static void read_spread(const struct client_group *g, const uint8_t *result)
{
    const struct aggregate *call = call_of(g);
    const struct aggregate_piece *piece = &g->base.piece;
    size_t element = aggregate_element(call);
    size_t start = positions(g) > call->count ? (size_t)piece->rank * call->count : 0;
    size_t first = piece->first > start ? piece->first : start;
    size_t end = piece->first + piece->count;

    if (end > start + call->count)
        end = start + call->count;
    if (first >= end)
        return;

    uint8_t *to = (uint8_t *)call->out + (first - start) * element;
    const uint8_t *from = call->peer == piece->rank ? (const uint8_t *)call->in + first * element
                                                    : result + (first - piece->first) * element;
    if (to != from)
        memcpy(to, from, (end - first) * element);
}

static void read_result(const struct client_group *g, const uint8_t *result, size_t length)
{
    struct aggregate call = call_for_step(g);
    enum result_shape shape = (enum result_shape)function_of(call.kind)->result;
    size_t vectors = shape == RESULT_EACH ? (size_t)g->base.size : 1;

    if (shape == RESULT_MASK) {
        read_mask(g, call.out, result);
        return;
    }
    if (g->plan.method == METHOD_SPREAD) {
        read_spread(g, result);
        return;
    }
    if (length == 0 || g->base.piece.count == 0)
        return;

    size_t bytes = length / vectors;
    size_t element = bytes / g->base.piece.count;
    for (size_t i = 0; i < vectors; i++)
        memcpy((char *)call.out + (i * call.count + g->base.piece.first) * element,
               result + i * bytes, bytes);
}

/* Gives false if that was the call's last round. */
static bool move_on(struct client_group *g, bool by_pairs)
{
    if (!by_pairs || ++g->step == g->base.size) {
        g->step = 0;
        g->base.piece.first += g->base.piece.count;
    }
    return g->base.piece.first < positions(g);
}

static void begin_fallback(struct client_group *g)
{
    struct aggregate call = call_for_step(g);

    g->fallback = fallback_new(&call, &g->base.piece);
    if (!g->fallback) {
        client_fail(client_of(g), PAPERS_ENOMEM, "out of memory");
        return;
    }
    g->fallback->step = g->step;
    send_first_piece(g);
}

static void end_fallback(struct client_group *g)
{
    bool by_pairs = g->fallback->call.kind != g->operation->aggregate.kind;

    g->base.piece = g->fallback->piece;
    g->step = g->fallback->step;
    fallback_finish(g->fallback);
    g->fallback = NULL;
    plan_call(g);
    if (move_on(g, by_pairs))
        send_piece(g);
    else
        g->operation = NULL;
}

static bool take_result(struct client_group *g, const uint8_t *result, size_t length)
{
    if (length != result_length(g))
        return false;
    read_result(g, result, length);
    if (move_on(g, goes_by_pairs(g)))
        send_piece(g);
    else if (g->fallback)
        end_fallback(g);
    else
        g->operation = NULL;
    return true;
}

static bool take_error(struct client_group *g, const struct round_error *error)
{
    bool uses_table = !has_no_parts(call_of(g)) && g->plan.method == METHOD_TABLE;

    if (error->reason == REASON_NO_ROOM && uses_table) {
        begin_fallback(g);
        return true;
    }
    if (error->reason != REASON_MISMATCH || g->fallback)
        return false;
    g->error = *error;
    g->call = describe(call_of(g));
    g->operation = NULL;
    return true;
}

INLINE bool take_verdict(const struct aggregate *call, unsigned type)
{
    if (call->kind == AGGREGATE_BARRIER)
        return type == MSG_RELEASE;
    if (type - MSG_FALSE > 1)
        return false;
    *(int *)call->out = type == MSG_TRUE;
    return true;
}

bool client_on_round(struct client *c, const void *message, size_t length)
{
    const uint8_t *bytes = message;
    unsigned type = bytes[0];

    if (length < ROUND_HEAD)
        return false;

    struct client_group *g = c->by_handle[bytes[1]];
    if (!g)
        return true; /* this node entered the round, and has closed the group since */
    if (!g->operation || !g->ready || g->status != MEMBER_ALIVE)
        return false;

    const struct aggregate *call = call_of(g);
    client_set_due(g, 0);
    if (type == MSG_RESULT && !has_no_parts(call))
        return take_result(g, bytes + ROUND_HEAD, length - ROUND_HEAD);
    if (type == MSG_ERROR && length == ROUND_HEAD + sizeof g->error)
        return take_error(g, (const struct round_error *)(bytes + ROUND_HEAD));
    if (!has_no_parts(call) || !take_verdict(call, type))
        return false;
    g->operation = NULL;
    return true;
}

/* ---- A call of one round, whose result is like its part, needs no plan unless it must wait ----
 */

void client_adopt(struct client_group *g, const struct aggregate *call)
{
    g->own = (struct operation){OPERATION_AGGREGATE, .aggregate = *call};
    g->operation = &g->own;
    g->error.reason = 0;
    if (!has_no_parts(call)) {
        plan_first_piece(g);
        g->base.piece.count = 1;
    }
}

int client_one_round(struct box_group *group, const struct aggregate *call)
{
    struct client_group *g = (struct client_group *)group;
    struct client *c = client_of(g);
    struct transport *t = c->transport;
    uint8_t message[ENGINE_MESSAGE_MAX];
    size_t length = ROUND_HEAD, result = 0;

    client_lock(c);
    if (UNLIKELY(!client_is_steady(c, g) || !g->ready ||
                 (!g->linear && function_of(call->kind)->method == METHOD_SCAN))) {
        client_unlock(c);
        g->own = (struct operation){OPERATION_AGGREGATE, .aggregate = *call};
        return client_start(group, &g->own, true);
    }
    if (has_no_parts(call)) {
        message[0] = entry_type(call);
        message[1] = g->handle;
    } else {
        size_t element = aggregate_element(call);
        size_t part = aggregate_has_part(call, group->rank) ? element : 0;
        length = write_head(message, g->handle, (struct descriptor){aggregate_signature(call), 1});
        if (part)
            aggregate_copy(message + length, call->in, part);
        length += part;
        result = call->kind == AGGREGATE_BCAST ? element - part : element;
    }
    int got = t->ops->send(t, message, length, ROUND_HEAD + result);
    if (LIKELY(got == 0))
        got = t->ops->receive(t, message, true);
    if (UNLIKELY(got != (int)(ROUND_HEAD + result) || message[1] != g->handle ||
                 !(has_no_parts(call) ? take_verdict(call, message[0]) : message[0] == MSG_RESULT)))
        return client_carry_on(g, call, message, got);
    if (result)
        aggregate_copy(call->out, message + ROUND_HEAD, result);
    client_unlock(c);
    return 0;
}
