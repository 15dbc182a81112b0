/* Barriers and aggregate functions, as rounds: one for each piece of a vector. */
#include "client.h"

#include "engine/mask.h"

#include <string.h>

enum { PART_MAX = PROTOCOL_ALLTOALL_MEMBERS * PROTOCOL_PIECE_MAX, PICKS_IN_TYPE = 4 };
enum { REQUESTS_ON_WIRE_MAX = 8 };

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

static void send_entry(struct client_group *g, unsigned type, const uint8_t *part, size_t length)
{
    uint8_t head[2 + sizeof g->call] = {(uint8_t)type};
    unsigned used = 1;

    client_note_request(client_of(g));
    if (g->handle != JOB_HANDLE) {
        head[0] |= MSG_IN_GROUP;
        head[used++] = g->handle;
    }
    if (type == MSG_CALL) {
        memcpy(head + used, &g->call, sizeof g->call);
        used += sizeof g->call;
    }
    client_send_parts(client_of(g), (struct outgoing){head, part, used, (unsigned)length, 0});
}

/* ---- The wire barrier ---- */

void client_enter_barrier(struct client_group *g)
{
    struct client *c = client_of(g);

    /* An arrival on the wire would overtake a signal that is still on its way. */
    g->on_wire = g == &c->job && c->armed && !c->signals.asked;
    if (!g->on_wire) {
        send_entry(g, MSG_BARRIER, NULL, 0);
        return;
    }
    c->requests_on_wire = 0;
    client_checked(c, c->transport->ops->barrier_arrive(c->transport));
}

/* Each frame holds the release back, so nodes that work on after arriving could starve it. */
void client_note_request(struct client *c)
{
    if (c->job.on_wire && ++c->requests_on_wire == REQUESTS_ON_WIRE_MAX)
        client_send(c, &(uint8_t){MSG_DISARM}, 1);
}

bool client_take_release(struct client *c)
{
    if (!c->job.on_wire)
        return false;

    int released = client_checked(c, c->transport->ops->barrier_test(c->transport));
    if (released > 0) {
        c->job.on_wire = false;
        c->job.operation = NULL;
        c->audit.releases++;
        c->events++;
    }
    return released != 0;
}

bool client_on_arming(struct client *c, const void *message, size_t length)
{
    (void)length;
    if (!c->transport->ops->barrier_reset)
        return false;
    client_take_release(c);
    c->armed = *(const uint8_t *)message == MSG_ARM;
    c->audit.needed = true;
    if (c->phase == PHASE_RUNNING)
        client_checked(c, c->transport->ops->barrier_reset(c->transport, c->armed));
    if (c->job.on_wire && c->phase == PHASE_RUNNING)
        client_enter_barrier(&c->job);
    return true;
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

/* The shortest way to name a new call, which it also adds to the job's recent ones. */
static unsigned introduce(struct client_group *g, bool *may_pick)
{
    struct recent_calls *recent = &client_of(g)->recent;
    struct recent_call newest = {{g->call.signature, g->call.count}, g->plan};

    *may_pick = false;
    if (g->handle != JOB_HANDLE || !g->planned)
        return MSG_CALL;

    unsigned place = recent_find(recent, newest.call);
    bool known = place > 0 && place < recent->count;
    *may_pick = known && place == recent_picker(recent);
    recent_note(recent, newest);
    return known ? MSG_RECALL + place - 1 : MSG_CALL;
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

static void send_piece(struct client_group *g, bool again)
{
    bool may_pick = g->plan.lead;
    unsigned type = again ? MSG_AGAIN : introduce(g, &may_pick);
    size_t remaining = positions(g) - g->base.piece.first;
    uint8_t part[PART_MAX];

    part[0] = 0;
    g->base.piece.count = remaining < g->piece_max ? remaining : g->piece_max;
    size_t length = write_part(g, part);
    if (g->plan.method == METHOD_TABLE && !reserve_answer(g, length))
        send_entry(g, MSG_ERROR, (const uint8_t *)&g->call, again ? 0 : sizeof g->call);
    else if (may_pick && part[0] < PICKS_IN_TYPE)
        send_entry(g, MSG_PICK + part[0], part + 1, length - 1);
    else
        send_entry(g, type, part, length);
}

/* Gives true if the boxes remember the call already. */
static bool plan_call(struct client_group *g)
{
    struct descriptor wanted = describe(call_of(g));

    if (g->planned && wanted.signature == g->call.signature && wanted.count == g->call.count)
        return true;
    g->call = wanted;
    g->planned = plan_make(&g->plan, wanted.signature, (unsigned)g->base.size, g->linear);
    /* If not even one element fits, the round falls back on a fold. */
    g->piece_max = plan_piece(&g->plan, (unsigned)g->base.size);
    g->piece_max += g->piece_max == 0;
    return false;
}

static void send_first_piece(struct client_group *g)
{
    g->base.piece = (struct aggregate_piece){.rank = g->base.rank, .size = g->base.size};
    g->step = 0;
    send_piece(g, plan_call(g));
}

void client_start_aggregate(struct client_group *g)
{
    const struct aggregate *call = call_of(g);

    if (call->kind == AGGREGATE_BARRIER) {
        client_enter_barrier(g);
        return;
    }
    if (has_no_parts(call)) {
        unsigned type = call->kind == AGGREGATE_ANY ? MSG_ANY_FALSE : MSG_ALL_FALSE;
        send_entry(g, type + (*(const int32_t *)call->in != 0), NULL, 0);
        return;
    }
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
    if (move_on(g, by_pairs))
        send_piece(g, plan_call(g));
    else
        g->operation = NULL;
}

static bool take_result(struct client_group *g, const uint8_t *result, size_t length)
{
    bool spreads = g->plan.method == METHOD_SPREAD && call_of(g)->peer == g->base.rank;
    unsigned expected =
        plan_result_bytes(&g->plan, (unsigned)g->base.size, (unsigned)g->base.piece.count);

    if (length != (spreads ? 0 : expected))
        return false;
    read_result(g, result, length);
    if (move_on(g, goes_by_pairs(g)))
        send_piece(g, true);
    else if (g->fallback)
        end_fallback(g);
    else
        g->operation = NULL;
    return true;
}

static bool take_error(struct client_group *g, const struct round_error *error)
{
    bool uses_table = !has_no_parts(call_of(g)) && g->plan.method == METHOD_TABLE;

    g->planned = false;
    if (g->handle == JOB_HANDLE)
        client_of(g)->recent.count = 0;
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

bool client_on_round(struct client *c, const void *message, size_t length)
{
    const uint8_t *bytes = message;
    unsigned type = bytes[0] & ~MSG_IN_GROUP;
    size_t head = bytes[0] & MSG_IN_GROUP ? 2 : 1;

    if (length < head)
        return false;

    struct client_group *g = c->by_handle[head == 2 ? bytes[1] : JOB_HANDLE];
    if (!g)
        return true; /* this node entered the round, and has closed the group since */
    if (!g->operation || !g->ready || g->on_wire || g->status != MEMBER_ALIVE)
        return false;

    const struct aggregate *call = call_of(g);
    client_set_due(g, 0);
    if (type == MSG_RESULT && !has_no_parts(call))
        return take_result(g, bytes + head, length - head);
    if (type == MSG_ERROR && length == head + sizeof g->error)
        return take_error(g, (const struct round_error *)(bytes + head));
    if ((type != MSG_FALSE && type != MSG_TRUE) || !has_no_parts(call))
        return false;
    if (call->kind != AGGREGATE_BARRIER)
        *(int *)call->out = type == MSG_TRUE;
    g->operation = NULL;
    return true;
}
