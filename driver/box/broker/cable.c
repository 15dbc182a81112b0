/* A rank's transport on a shared cable: straight to the link if it is alone, else by the switch. */
#include "cable_state.h"

#include "driver/os/unshared.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define LOCK_PATIENCE (10 * MILLISECOND)
#define WATCH_SLICE (2 * MILLISECOND) /* another rank may take the watcher's input meanwhile */
#define BROKER_CHECK_PERIOD (200 * MILLISECOND)

struct slot {
    struct transport transport;
    struct cable cable;
    unsigned bit;
    unsigned watches;
    int64_t broker_checked;
};

static struct cable *cable_of(struct transport *t)
{
    return &((struct slot *)t)->cable;
}

static void begin(struct cable *cable)
{
    lock_take_at_last(cable);
    cable->took_effect = false;
}

/* A wait or a poll gives up on its lock, unless nobody is left to free that. */
static bool begin_within(struct cable *cable, int64_t limit)
{
    cable->took_effect = false;
    if (lock_take(cable, limit))
        return true;
    if (!broker_has_gone(cable->broker))
        return false;
    begin(cable);
    return true;
}

static void rejoin(struct cable *cable)
{
    do {
        cable_idle(cable);
        if (cable->pins)
            shared_pins_attach(cable, NULL);
        lock_take_at_last(cable);
        cable_readmit(cable, cable->number);
    } while (!lock_release(cable));
}

static void call_broker(struct cable *cable)
{
    struct cable_segment *s = cable->segment;

    if (!atomic_exchange(&s->broker_wanted, true) && !atomic_load(&s->broker_polls))
        send(cable->broker, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Releases the lock. Gives `result`, or REVOKED if the work was lost and must be done again. */
static int finish(struct transport *t, int result)
{
    struct cable *cable = cable_of(t);

    if (!lock_release(cable)) {
        rejoin(cable);
        result = !cable->took_effect ? REVOKED : result < 0 ? 0 : result;
    } else if (result < 0) {
        memcpy(t->error, cable_error(cable), sizeof t->error);
    }
    t->recoveries = cable->state.link.node.retries;
    if (!cable->uplink && cable->state.flags.outbound)
        call_broker(cable);
    return result;
}

/* Gives 0 or the failure. */
static int step(struct cable *cable, enum switch_action action, const uint8_t *message,
                size_t length, struct switch_message *given)
{
    struct switch_step own = {(uint8_t)action, (uint8_t)cable->number, {(uint8_t)length, {0}}};

    if (message)
        memcpy(own.msg.bytes, message, length);

    int status = cable_step(cable, &own, given);
    cable->took_effect = status == 0;
    return status;
}

static int step_and_pump(struct cable *cable, enum switch_action action, const uint8_t *message,
                         size_t length)
{
    if (!cable->state.failure && step(cable, action, message, length, NULL) == 0)
        cable_pump(cable, false);
    return cable->state.failure;
}

/* ---- Messages ---- */

static int slot_send(struct transport *t, const uint8_t *message, size_t length)
{
    struct cable *cable = cable_of(t);
    int result;

    do {
        begin(cable);
        result = cable->state.switched ? step_and_pump(cable, SWITCH_FROM_SLOT, message, length)
                                       : cable_send(cable, message, length);
    } while ((result = finish(t, result)) == REVOKED);
    return result;
}

static int receive_alone(struct cable *cable, struct switch_message *msg)
{
    struct cable_state *state = &cable->state;

    if (state->set_aside_count == 0 || !cable->has_lock) {
        int length = cable_receive(cable, msg);
        if (length <= 0)
            return length;
        cable_deliver(cable);
    } else {
        *msg = cable->segment->set_aside[state->set_aside_taken];
        if (++state->set_aside_taken == state->set_aside_count)
            state->set_aside_taken = state->set_aside_count = 0;
    }
    state->started |= msg->bytes[0] == MSG_START;
    return msg->length;
}

/* Without its broker, a rank that cannot drive the cable would wait for ever. */
static void check_broker(struct slot *slot)
{
    int64_t now = clock_now();

    if (now - slot->broker_checked < BROKER_CHECK_PERIOD)
        return;
    slot->broker_checked = now;
    if (broker_has_gone(slot->cable.broker))
        cable_fail(&slot->cable, PAPERS_EBOX, BROKER_KILLED);
}

static bool has_input(const struct slot *slot)
{
    const struct cable_state *state = &slot->cable.state;

    return (state->flags.inbound | state->flags.released | state->to_reset) & slot->bit;
}

static int receive_from_switch(struct slot *slot, struct switch_message *msg)
{
    struct cable *cable = &slot->cable;

    if (cable->state.to_reset & slot->bit) {
        cable->state.to_reset &= (uint16_t)~slot->bit;
        *msg = (struct switch_message){sizeof(struct msg_byte), {MSG_RESET, REASON_RESTART}};
        return msg->length;
    }
    if (!has_input(slot) && cable->uplink)
        cable_pump(cable, true);
    else if (!has_input(slot))
        check_broker(slot);
    if (!(cable->state.flags.inbound & slot->bit))
        return cable->state.failure;

    int status = step(cable, SWITCH_TO_SLOT, NULL, 0, msg);
    return status ? status : msg->length;
}

static int slot_receive(struct transport *t, uint8_t *message)
{
    struct cable *cable = cable_of(t);
    struct switch_message msg = {0};
    int length;

    do {
        if (!begin_within(cable, LOCK_PATIENCE))
            return 0;
        length = cable->state.switched ? receive_from_switch((struct slot *)t, &msg)
                                       : receive_alone(cable, &msg);
    } while ((length = finish(t, length)) == REVOKED);
    if (length > 0)
        memcpy(message, msg.bytes, (size_t)length);
    return length;
}

/* ---- Waiting ---- */

static void await_wakeup(struct slot *slot, unsigned wakeups, int64_t limit)
{
    struct cable_segment *s = slot->cable.segment;
    int64_t began = clock_now();
    int64_t spin = slot->cable.spin ? limit : clock_min(limit, CABLE_POLL_TIME);

    cable_idle(&slot->cable);
    while (atomic_load(&s->wakeups) == wakeups && clock_now() - began < spin)
        sched_yield();
    if (atomic_load(&s->wakeups) != wakeups || spin == limit)
        return;
    atomic_fetch_or(&s->sleepers, slot->bit);
    futex_wait(&s->wakeups, wakeups, limit - spin);
    atomic_fetch_and(&s->sleepers, ~slot->bit);
}

/* One waiting rank watches the wires for all, and the others sleep until it wakes them. */
static void wait_in_switch(struct slot *slot, int64_t limit)
{
    struct cable *cable = &slot->cable;
    struct cable_segment *s = cable->segment;
    unsigned wakeups = atomic_load(&s->wakeups);
    unsigned watch = ++slot->watches * HOLDERS * 2 + cable->number * 2 + 1;

    if (cable->state.failure || has_input(slot)) {
        finish(&slot->transport, 0);
    } else if (cable->uplink &&
               atomic_compare_exchange_strong(&s->watcher, &(unsigned){0}, watch)) {
        cable_wait(cable, clock_min(limit, WATCH_SLICE));
        atomic_compare_exchange_strong(&s->watcher, &watch, 0);
        cable_pump(cable, true);
        finish(&slot->transport, 0);
    } else {
        atomic_fetch_or(&s->waiting, slot->bit);
        finish(&slot->transport, 0);
        await_wakeup(slot, wakeups, limit);
        atomic_fetch_and(&s->waiting, ~slot->bit);
    }
}

static int slot_wait(struct transport *t, uint64_t limit_ns)
{
    struct cable *cable = cable_of(t);
    int64_t limit = (int64_t)limit_ns;

    if (cable->spin)
        limit = clock_min(limit, PAPERS_PINS_POLL_NS);
    if (!begin_within(cable, limit))
        return 0;
    if (cable->state.switched) {
        wait_in_switch((struct slot *)t, limit);
        return 0;
    }
    int result = finish(t, cable->state.set_aside_count ? 0 : cable_wait(cable, limit));
    return result == REVOKED ? 0 : result;
}

static uint64_t slot_now(struct transport *t)
{
    struct papers_pins *pins = cable_of(t)->pins;
    return pins->ops->now_ns(pins);
}

static void slot_close(struct transport *t)
{
    struct cable *cable = cable_of(t);

    shared_pins_close(cable);
    if (cable->segment)
        munmap(cable->segment, sizeof *cable->segment);
    broker_disconnect(cable->broker);
    free(t);
}

/* ---- The wire barrier ---- */

static int slot_barrier_reset(struct transport *t, int armed)
{
    struct cable *cable = cable_of(t);
    int result;

    do {
        begin(cable);
        result = cable->state.switched ? step_and_pump(cable, SWITCH_WITHDRAW, NULL, 0)
                                       : cable_arm(cable, armed);
    } while ((result = finish(t, result)) == REVOKED);
    return result;
}

static int slot_barrier_arrive(struct transport *t)
{
    struct cable *cable = cable_of(t);
    int result;

    do {
        begin(cable);
        result = cable->state.switched ? step_and_pump(cable, SWITCH_ARRIVE, NULL, 0)
                                       : cable_arrive(cable);
    } while ((result = finish(t, result)) == REVOKED);
    return result;
}

static int test_release(struct slot *slot)
{
    struct cable *cable = &slot->cable;

    if (cable->state.switched)
        return cable->state.flags.released & slot->bit &&
               step(cable, SWITCH_TAKE_RELEASE, NULL, 0, NULL) == 0;
    return cable->state.failure
               ? cable->state.failure
               : cable_checked(cable, cable->uplink->ops->barrier_test(cable->uplink));
}

/* It cannot give up on its lock: after DISARM, "not released" has to be the truth. */
static int slot_barrier_test(struct transport *t)
{
    int result;

    do
        begin(cable_of(t));
    while ((result = finish(t, test_release((struct slot *)t))) == REVOKED);
    return result;
}

/* ---- Opening ---- */

#define MESSAGE_OPS                                                                                \
    .send = slot_send, .receive = slot_receive, .wait = slot_wait, .close = slot_close

static int attach_slot(struct slot *slot, const struct carrier *carrier, const char *arguments,
                       const struct broker_reply *reply, int segment_fd)
{
    static const struct transport_ops carried = {MESSAGE_OPS};
    static const struct transport_ops driving = {
        MESSAGE_OPS, .now = slot_now, .barrier_reset = slot_barrier_reset,
        .barrier_arrive = slot_barrier_arrive, .barrier_test = slot_barrier_test};
    struct papers_pins *pins = NULL;

    slot->bit = 1U << reply->slot;
    slot->transport.ops = carrier->open ? &carried : &driving;

    int status = carrier->open ? 0 : carrier->attach_pins(arguments, &reply->ticket, &pins);
    if (status == 0)
        status = cable_map(&slot->cable, segment_fd, (unsigned)reply->slot);
    unshared_close(segment_fd);
    if (status && pins)
        pins->ops->close(pins);
    return status || !pins ? status : shared_pins_attach(&slot->cable, pins);
}

int cable_open(const struct carrier *carrier, const char *arguments, const struct job_spec *spec,
               struct box_group **job)
{
    struct broker_request request = {.format = CABLE_FORMAT,
                                     .segment_bytes = sizeof(struct cable_segment)};
    struct broker_reply reply;
    int segment_fd = -1;
    int status = client_check_spec(spec);

    if (status)
        return status;

    struct slot *slot = calloc(1, sizeof *slot);
    if (!slot)
        return fault_no_memory();
    memcpy(request.job, spec->name, sizeof request.job);
    request.spin = slot->cable.spin = spec->spin;
    slot->cable.broker = broker_connect(carrier, arguments, &request, &reply, &segment_fd);
    if (slot->cable.broker < 0) {
        status = slot->cable.broker;
        free(slot);
        return status;
    }
    status = attach_slot(slot, carrier, arguments, &reply, segment_fd);
    if (status == 0)
        return client_open(&slot->transport, spec, job);
    slot_close(&slot->transport);
    return status;
}

int cable_read_status(const struct carrier *carrier, const char *arguments,
                      uint8_t record[ENGINE_STATUS_MAX])
{
    struct broker_request request = {CABLE_FORMAT, sizeof(struct cable_segment),
                                     .only_status = true};
    struct broker_reply reply;
    int segment_fd;
    int socket = broker_connect(carrier, arguments, &request, &reply, &segment_fd);

    if (socket < 0)
        return socket;
    memcpy(record, reply.record, sizeof reply.record);
    broker_disconnect(socket);
    return 0;
}
