/* Moving messages between the transport and the rest of the client, and waiting for them. */
#include "client.h"

#include "driver/os/clock.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

/* A transport has one caller at a time, so a wait on it is cut into slices. */
#define SLICE (10 * MILLISECOND)
#define SHARED_SLICE (200 * MICROSECOND)
#define SPIN_TIME (50 * MICROSECOND)

/* So that a box that never stops talking cannot keep a call from returning. */
enum { MESSAGES_AT_ONCE = 256 };

void wire_lock(struct wire *w)
{
    if (pthread_mutex_trylock(&w->lock) == 0)
        return;
    atomic_fetch_add(&w->contenders, 1);
    pthread_mutex_lock(&w->lock);
    atomic_fetch_sub(&w->contenders, 1);
    w->shared = true;
}

void wire_unlock(struct wire *w)
{
    pthread_mutex_unlock(&w->lock);
}

void wire_fail(struct wire *w, int code, const char *format, ...)
{
    if (w->phase == PHASE_FAILED)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(w->failure.message, sizeof w->failure.message, format, arguments);
    va_end(arguments);
    w->failure.code = code;
    w->phase = PHASE_FAILED;
    w->events++;
}

int wire_checked(struct wire *w, int result)
{
    if (result < 0)
        wire_fail(w, result, "%s", w->transport->error);
    return result;
}

void wire_send(struct wire *w, const void *message, size_t length)
{
    if (w->phase != PHASE_FAILED)
        wire_checked(w, w->transport->ops->send(w->transport, message, length));
}

void wire_send_parts(struct wire *w, struct outgoing message)
{
    uint8_t fragment[ENGINE_MESSAGE_MAX];

    for (unsigned length; (length = fragment_length(&message)) != 0;) {
        fragment_write(&message, fragment);
        wire_send(w, fragment, length);
    }
}

static wire_handler on_fragment;

#define EXACTLY(name) sizeof(struct msg_##name), sizeof(struct msg_##name)

/* A message that comes in another phase is left over from before, and is dropped. */
static const struct rule {
    wire_handler *handler;
    uint16_t shortest, longest;
    uint8_t from_phase, to_phase;
} rules[MSG_TYPES] = {
    [MSG_WELCOME] = {wire_on_welcome, 6, ENGINE_MESSAGE_MAX, PHASE_GREETING, PHASE_GREETING},
    [MSG_PART] = {on_fragment, 2, ENGINE_MESSAGE_MAX, PHASE_JOINING, PHASE_RUNNING},
    [MSG_LAST] = {on_fragment, 2, ENGINE_MESSAGE_MAX, PHASE_JOINING, PHASE_RUNNING},
    [MSG_RESET] = {wire_on_reset, EXACTLY(byte), PHASE_GREETING, PHASE_RUNNING},
    [MSG_WAIT] = {wire_on_wait, EXACTLY(byte), PHASE_JOINING, PHASE_JOINING},
    [MSG_REFUSE] = {wire_on_refuse, EXACTLY(refuse), PHASE_JOINING, PHASE_JOINING},
    [MSG_MEMBERSHIP] = {wire_on_membership, 3, PROTOCOL_LONG_MAX, PHASE_JOINING, PHASE_JOINING},
    [MSG_START] = {wire_on_start, EXACTLY(start), PHASE_JOINING, PHASE_JOINING},
    [MSG_GONE] = {wire_on_gone, EXACTLY(gone), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_ARM] = {wire_on_arming, 1, 1, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_DISARM] = {wire_on_arming, 1, 1, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_OPENED] = {wire_on_opened, EXACTLY(opened), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_READY] = {wire_on_ready, EXACTLY(byte), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_LINEAR] = {wire_on_linear, EXACTLY(byte), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_BROKEN] = {wire_on_broken, EXACTLY(broken), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_PRESENCE] = {wire_on_presence, EXACTLY(presence), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_VALUE] = {wire_on_value, VALUE_HEAD, VALUE_HEAD + 8, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_SIGNAL] = {wire_on_signal, SIGNAL_HEAD, SIGNAL_HEAD + 8, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_SENT] = {wire_on_sent, 1, 1, PHASE_RUNNING, PHASE_RUNNING},
    [MSG_BUSY] = {wire_on_busy, EXACTLY(number), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_ACKED] = {wire_on_acked, EXACTLY(acked), PHASE_RUNNING, PHASE_RUNNING},
    [MSG_RELEASES] = {wire_on_releases, EXACTLY(releases), PHASE_RUNNING, PHASE_RUNNING},
};

static bool dispatch(struct wire *w, const uint8_t *message, size_t length)
{
    if (message[0] < MSG_HELLO)
        return w->phase != PHASE_RUNNING || wire_on_round(w, message, length);
    if (message[0] >= MSG_TYPES || !rules[message[0]].handler)
        return w->phase == PHASE_GREETING;

    const struct rule *rule = &rules[message[0]];
    if (w->phase < rule->from_phase || w->phase > rule->to_phase)
        return true;
    return length >= rule->shortest && length <= rule->longest && rule->handler(w, message, length);
}

static bool on_fragment(struct wire *w, const void *message, size_t length)
{
    int whole = fragment_collect(&w->assembly, message, (unsigned)length);
    return whole > 0 ? dispatch(w, w->assembly.bytes, (size_t)whole) : whole == 0;
}

bool wire_take(struct wire *w)
{
    uint8_t message[ENGINE_MESSAGE_MAX];

    if (w->phase == PHASE_FAILED)
        return false;
    if (w->audit.recoveries != w->transport->recoveries)
        wire_ask_releases(w);
    if (wire_take_release(w))
        return true;

    int length = wire_checked(w, w->transport->ops->receive(w->transport, message));
    if (length <= 0)
        return false;
    w->events++;
    if (!dispatch(w, message, (size_t)length))
        wire_fail(w, PAPERS_EBOX, "the box sent a message that makes no sense (type %#x, %d bytes)",
                  message[0], length);
    return true;
}

static void take_all(struct wire *w)
{
    for (int i = 0; i < MESSAGES_AT_ONCE && wire_take(w); i++)
        continue;
}

void wire_pause(struct wire *w, int64_t limit)
{
    limit = clock_min(limit, w->shared ? SHARED_SLICE : SLICE);
    if (w->phase != PHASE_FAILED)
        wire_checked(w, w->transport->ops->wait(w->transport, (uint64_t)limit));
}

static int outcome(struct wire_group *g, const struct operation *operation)
{
    struct wire *w = wire_of(g);
    int status =
        operation_is_collective(operation) ? wire_outcome(g) : wire_one_sided_outcome(w, operation);

    if (status != PAPERS_PENDING || w->phase != PHASE_FAILED)
        return status;
    return fault_restore(&w->failure);
}

/* It stops at the operation's end, since each look at the port costs time. */
static int drive(struct wire_group *g, const struct operation *operation, bool may_spin)
{
    struct wire *w = wire_of(g);
    int status = outcome(g, operation);

    for (int i = 0; status == PAPERS_PENDING && i < MESSAGES_AT_ONCE; i++) {
        if (may_spin)
            wire_pause(w, SPIN_TIME);
        bool took = wire_take(w);
        status = outcome(g, operation);
        if (!took || atomic_load_explicit(&w->contenders, memory_order_relaxed))
            break;
    }
    if (status == PAPERS_PENDING)
        wire_watch_for_stall(w);
    return status;
}

int wire_start(struct box_group *group, struct operation *operation, bool may_spin)
{
    struct wire_group *g = (struct wire_group *)group;
    struct wire *w = wire_of(g);

    wire_lock(w);
    if (operation_is_collective(operation)) {
        wire_audit_releases(w);
        /*
         * The caller may now compute, so its arrival must not go to a wire that was disarmed. And
         * a node that never has to wait would leave the count unread.
         */
        if ((!may_spin && w->armed) || w->audit.asked)
            take_all(w);
        g->operation = operation;
        g->spoilage.reason = 0;
        if (operation->kind == OPERATION_JOIN)
            wire_start_join(g);
        else if (g->fate == FATE_ALIVE && w->phase == PHASE_RUNNING)
            wire_start_aggregate(g);
    } else {
        wire_start_one_sided(w, operation);
    }
    int status = may_spin ? drive(g, operation, true) : outcome(g, operation);
    wire_unlock(w);
    return status;
}

int wire_test(struct box_group *group, struct operation *operation, bool may_spin)
{
    struct wire_group *g = (struct wire_group *)group;

    wire_lock(wire_of(g));
    int status = drive(g, operation, may_spin);
    wire_unlock(wire_of(g));
    return status;
}

void wire_idle(struct box_group *group, struct idle *idle)
{
    struct wire *w = (struct wire *)group->box;

    wire_lock(w);
    /* Another thread may have taken the very message that this one is waiting for. */
    bool quiet = idle->scratch[0] == w->events && idle->limit > 0;
    bool failed = w->phase == PHASE_FAILED;
    if (quiet)
        wire_pause(w, idle->limit);
    if (!idle->operation) {
        take_all(w);
        wire_watch_for_stall(w);
    }
    idle->scratch[0] = w->events;
    wire_unlock(w);

    if (quiet && failed)
        clock_sleep(clock_min(idle->limit, SLICE));
    /* A mutex is not fair: without this, the waiter would take it straight back. */
    for (int i = 0; i < 100 && atomic_load(&w->contenders) > 0; i++)
        sched_yield();
}

int wire_signal_peek(struct box *box, uint64_t sequence, papers_signal_t *signal)
{
    struct wire *w = (struct wire *)box;
    int status = PAPERS_PENDING;

    wire_lock(w);
    for (int i = 0; i < MESSAGES_AT_ONCE && sequence >= w->signal_count && wire_take(w); i++)
        continue;
    if (sequence < w->signal_count && w->signal_count - sequence <= PROTOCOL_SIGNAL_WINDOW) {
        *signal = w->signal[sequence % PROTOCOL_SIGNAL_WINDOW];
        status = 0;
    } else if (w->phase == PHASE_FAILED) {
        status = fault_restore(&w->failure);
    }
    wire_unlock(w);
    return status;
}

int wire_node_status(struct box *box, int job_rank)
{
    struct wire *w = (struct wire *)box;

    wire_lock(w);
    if (w->departure[job_rank].fate == FATE_ALIVE)
        take_all(w);
    int status = fate_code(w->departure[job_rank].fate);
    wire_unlock(w);
    return status;
}

int64_t wire_now(struct wire *w)
{
    return w->transport->ops->now ? (int64_t)w->transport->ops->now(w->transport) : clock_now();
}

int64_t wire_time(struct box *box)
{
    struct wire *w = (struct wire *)box;

    wire_lock(w);
    int64_t now = wire_now(w);
    wire_unlock(w);
    return now;
}
