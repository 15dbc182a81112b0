/* Moving messages between the transport and the rest of the client, and waiting for them. */
#include "client.h"

#include "driver/os/clock.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

/* Another thread may take a waiter's message, and the link's retries need calls. */
#define NAP_MIN (50 * MICROSECOND)
#define NAP_MAX (10 * MILLISECOND)
enum { NAP_FRACTION = 8, YIELDS = 100 };

/* So that a box that never stops talking cannot keep a call from returning. */
enum { MESSAGES_AT_ONCE = 256 };

void client_await_ticket(struct client *c, unsigned ticket)
{
    atomic_store_explicit(&c->shared, true, memory_order_relaxed);
    for (int i = 0; atomic_load_explicit(&c->serving, memory_order_acquire) != ticket; i++) {
        if (i < YIELDS)
            sched_yield();
        else
            clock_sleep(NAP_MIN);
    }
}

void client_fail(struct client *c, int code, const char *format, ...)
{
    if (c->phase == PHASE_FAILED)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(c->failure.message, sizeof c->failure.message, format, arguments);
    va_end(arguments);
    c->failure.code = code;
    c->phase = PHASE_FAILED;
    c->events++;
}

int client_checked(struct client *c, int result)
{
    if (result < 0)
        client_fail(c, result, "%s", c->transport->error);
    return result;
}

void client_ask(struct client *c, const void *message, size_t length, size_t answer_length)
{
    if (c->phase != PHASE_FAILED)
        client_checked(c, c->transport->ops->send(c->transport, message, length, answer_length));
}

static client_handler on_fragment;

#define EXACTLY(name) sizeof(struct msg_##name), sizeof(struct msg_##name)

/* A message that comes in another phase is left over from before, and is dropped. */
static const struct rule {
    client_handler *handler;
    uint16_t shortest, longest;
    uint8_t from_phase, to_phase;
} rules[MSG_TYPES] = {
    [MSG_WELCOME] = {client_on_welcome, 6, ENGINE_MESSAGE_MAX, PHASE_GREETING, PHASE_GREETING},
    [MSG_PART] = {on_fragment, 2, ENGINE_MESSAGE_MAX, PHASE_JOINING, PHASE_RUNNING},
    [MSG_LAST] = {on_fragment, 2, ENGINE_MESSAGE_MAX, PHASE_JOINING, PHASE_RUNNING},
    [MSG_RESET] = {client_on_reset, EXACTLY(byte), PHASE_GREETING, PHASE_RUNNING},
    [MSG_WAIT] = {client_on_wait, EXACTLY(byte), PHASE_JOINING, PHASE_JOINING},
    [MSG_REFUSE] = {client_on_refuse, EXACTLY(refuse), PHASE_JOINING, PHASE_JOINING},
    [MSG_MEMBERSHIP] = {client_on_membership, 3, PROTOCOL_LONG_MAX, PHASE_JOINING, PHASE_JOINING},
    [MSG_START] = {client_on_start, EXACTLY(start), PHASE_JOINING, PHASE_JOINING},
    [MSG_GONE] = {client_on_gone, EXACTLY(gone), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_OPENED] = {client_on_opened, EXACTLY(opened), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_READY] = {client_on_ready, EXACTLY(byte), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_LINEAR] = {client_on_linear, EXACTLY(byte), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_BROKEN] = {client_on_broken, EXACTLY(broken), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_PRESENCE] = {client_on_presence, EXACTLY(presence), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_VALUE] = {client_on_value, VALUE_HEAD, VALUE_HEAD + 8, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_SIGNAL] = {client_on_signal, SIGNAL_HEAD, SIGNAL_HEAD + 8, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_SENT] = {client_on_sent, 1, 1, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_BUSY] = {client_on_busy, EXACTLY(number), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_ACKED] = {client_on_acked, EXACTLY(acked), PHASE_RUNNING, PHASE_RUNNING},
};

static bool dispatch(struct client *c, const uint8_t *message, size_t length)
{
    if (message[0] < MSG_HELLO)
        return c->phase != PHASE_RUNNING || client_on_round(c, message, length);
    if (message[0] >= MSG_TYPES || !rules[message[0]].handler)
        return c->phase == PHASE_GREETING;

    const struct rule *rule = &rules[message[0]];
    if (c->phase < rule->from_phase || c->phase > rule->to_phase)
        return true;
    return length >= rule->shortest && length <= rule->longest && rule->handler(c, message, length);
}

static bool on_fragment(struct client *c, const void *message, size_t length)
{
    int whole = fragment_collect(&c->assembly, message, (unsigned)length);
    return whole > 0 ? dispatch(c, c->assembly.bytes, (size_t)whole) : whole == 0;
}

static bool handle(struct client *c, const uint8_t *message, int length)
{
    if (client_checked(c, length) <= 0)
        return false;
    c->events++;
    if (!dispatch(c, message, (size_t)length))
        client_fail(c, PAPERS_EBOX,
                    "the box sent a message that makes no sense (type %#x, %d bytes)", message[0],
                    length);
    return true;
}

bool client_take(struct client *c, bool spin)
{
    uint8_t message[ENGINE_MESSAGE_MAX];

    return c->phase != PHASE_FAILED &&
           handle(c, message, c->transport->ops->receive(c->transport, message, spin));
}

static void take_all(struct client *c)
{
    for (int i = 0; i < MESSAGES_AT_ONCE && client_take(c, false); i++)
        continue;
}

void client_pause(struct client *c, int64_t limit)
{
    bool failed = c->phase == PHASE_FAILED;

    client_unlock(c);
    if (failed)
        clock_sleep(limit);
    else
        c->transport->ops->wait(c->transport, limit);
    client_lock(c);
}

static int outcome(struct client_group *g, struct operation *operation)
{
    struct client *c = client_of(g);
    int status = operation_is_collective(operation) ? client_outcome(g)
                                                    : client_one_sided_outcome(c, operation);

    if (status != PAPERS_PENDING || c->phase != PHASE_FAILED)
        return status;
    return fault_restore(&c->failure);
}

/* It stops at the operation's end, since each look at the port costs time. */
static int drive(struct client_group *g, struct operation *operation, bool may_spin)
{
    struct client *c = client_of(g);
    int status = outcome(g, operation);

    for (int i = 0; status == PAPERS_PENDING && i < MESSAGES_AT_ONCE; i++) {
        bool took = client_take(c, may_spin && client_may_spin(c));
        status = outcome(g, operation);
        if (!took)
            break;
    }
    return status;
}

int client_start(struct box_group *group, struct operation *operation, bool may_spin)
{
    struct client_group *g = (struct client_group *)group;
    struct client *c = client_of(g);

    client_lock(c);
    if (operation_is_collective(operation)) {
        g->operation = operation;
        g->error.reason = 0;
        if (g->ready && g->status == MEMBER_ALIVE && c->phase == PHASE_RUNNING)
            client_start_aggregate(g);
    } else {
        client_start_one_sided(c, operation);
    }
    int status = may_spin ? drive(g, operation, true) : outcome(g, operation);
    client_unlock(c);
    return status;
}

int client_carry_on(struct client_group *g, const struct aggregate *call, const uint8_t *message,
                    int length)
{
    client_adopt(g, call);

    int status = drive(g, &g->own, handle(client_of(g), message, length));
    client_unlock(client_of(g));
    return status;
}

static const struct aggregate barrier = {.kind = AGGREGATE_BARRIER};

static int client_barrier(struct box_group *group, const struct aggregate *call)
{
    struct client *c = (struct client *)group->box;

    if (UNLIKELY(group != c->meets_by_barrier))
        return client_one_round(group, call);
    client_lock(c);
    if (UNLIKELY(!client_is_steady(c, &c->job))) {
        client_unlock(c);
        return client_one_round(&c->job.base, &barrier);
    }
    int result = c->transport->ops->barrier(c->transport);
    if (UNLIKELY(result != 1))
        return client_carry_on(&c->job, &barrier, (const uint8_t *)"", result);
    client_unlock(c);
    return 0;
}

const struct fast_paths client_fast_paths = {{
    [AGGREGATE_BARRIER] = client_barrier,
    [AGGREGATE_ANY] = client_one_round,
    [AGGREGATE_ALL] = client_one_round,
    [AGGREGATE_COUNT] = client_one_round,
    [AGGREGATE_FIRST] = client_one_round,
    [AGGREGATE_BCAST] = client_one_round,
    [AGGREGATE_REDUCE] = client_one_round,
    [AGGREGATE_SCAN] = client_one_round,
    [AGGREGATE_EXSCAN] = client_one_round,
}};

int client_test(struct box_group *group, struct operation *operation, bool may_spin)
{
    struct client_group *g = (struct client_group *)group;

    client_lock(client_of(g));
    int status = drive(g, operation, may_spin);
    client_unlock(client_of(g));
    return status;
}

void client_idle(struct box_group *group, struct idle *idle)
{
    struct client *c = (struct client *)group->box;

    client_lock(c);
    /* Another thread may have taken the very message that this one is waiting for. */
    if (idle->scratch[0] == c->events && idle->limit > 0)
        client_pause(
            c, clock_min(clock_min(idle->limit, NAP_MAX), NAP_MIN + idle->waited / NAP_FRACTION));
    if (!idle->operation)
        take_all(c);
    idle->scratch[0] = c->events;
    client_unlock(c);
}

int client_signal_peek(struct box *box, uint64_t sequence, papers_signal_t *signal)
{
    struct client *c = (struct client *)box;
    int status = PAPERS_PENDING;

    client_lock(c);
    for (int i = 0; i < MESSAGES_AT_ONCE && sequence >= c->signal_count && client_take(c, false);
         i++)
        continue;
    if (sequence < c->signal_count && c->signal_count - sequence <= PROTOCOL_SIGNAL_WINDOW) {
        *signal = c->signal[sequence % PROTOCOL_SIGNAL_WINDOW];
        status = 0;
    } else if (c->phase == PHASE_FAILED) {
        status = fault_restore(&c->failure);
    }
    client_unlock(c);
    return status;
}

int client_node_status(struct box *box, int job_rank)
{
    struct client *c = (struct client *)box;

    client_lock(c);
    if (c->departure[job_rank].status == MEMBER_ALIVE)
        take_all(c);
    int status = member_status_code(c->departure[job_rank].status);
    client_unlock(c);
    return status;
}

int64_t client_time(struct box *box)
{
    struct transport *transport = ((struct client *)box)->transport;
    return transport->ops->now(transport);
}

void client_sleep(struct box *box, int64_t until)
{
    struct transport *transport = ((struct client *)box)->transport;
    transport->ops->sleep(transport, until);
}
