/* A rank's transport on a cable: straight to the link if it is alone, else by the switch. */
#include "cable_state.h"

#include "driver/os/unshared.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define LOCK_PATIENCE (10 * MILLISECOND)
#define WATCH_SLICE (2 * MILLISECOND) /* another rank may take the watcher's input meanwhile */
#define EMULATED_PATIENCE (20 * MILLISECOND)
#define BROKER_CHECK_PERIOD (200 * MILLISECOND)

struct slot {
    struct transport transport;
    struct cable cable;
    unsigned bit;
    atomic_uint watches;
    unsigned absent_at[SLOTS]; /* a rank is not waited for until its progress moves on from this */
    int64_t broker_checked;
    bool clock_asked;
    uint32_t readings; /* when it asked */
};

static struct cable *cable_of(struct transport *t)
{
    return &((struct slot *)t)->cable;
}

static void call_broker(struct cable *cable)
{
    struct cable_segment *s = cable->segment;

    if (!atomic_exchange(&s->broker_wanted, true) && !atomic_load(&s->broker_polls))
        send(cable->broker, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Releases the lock, and gives `result`. That is REVOKED if the work must be done again. */
static int finish(struct transport *t, int result)
{
    struct cable *cable = cable_of(t);
    bool outbound = cable->state->flags.outbound;

    if (result < 0 && result != REVOKED)
        memcpy(t->error, cable_error(cable), sizeof t->error);
    while (!lock_release(cable)) {
        lock_take_at_last(cable);
        cable->state->revoked &= (uint16_t) ~(1U << cable->number);
    }
    if (!cable->drives && outbound)
        call_broker(cable);
    return result;
}

/* ---- Alone ---- */

OUT_OF_LINE int finish_alone_slowly(struct transport *t, int result)
{
    struct cable *cable = cable_of(t);

    cable->has_lock = true;
    return finish(t, result == 0 && cable_check_link(cable) ? cable->state->failure : result);
}

INLINE int finish_alone(struct transport *t, int result)
{
    struct cable *cable = cable_of(t);

    if (UNLIKELY(link_has_failed(&cable->segment->alone.link) || !lock_release_alone(cable)))
        return finish_alone_slowly(t, result);
    return result;
}

/* True if it now has the lock, and no switch. Otherwise it has the lock only if `has_lock`. */
INLINE bool begin(struct cable *cable, bool must)
{
    if (LIKELY(lock_take_alone(cable)))
        return true;
    cable->has_lock = false;
    /* A poll gives up on the lock, unless nobody is left to free that. */
    if (must || (!lock_take(cable, LOCK_PATIENCE) && broker_has_gone(cable->broker)))
        lock_take_at_last(cable);
    return cable->has_lock && !cable->state->switched && !cable->state->failure;
}

/* ---- Through the switch ---- */

static int step(struct cable *cable, enum switch_action action, const uint8_t *message,
                size_t length, struct switch_message *given)
{
    struct switch_step own = {(uint8_t)action, (uint8_t)cable->number, {(uint8_t)length, {0}}};

    if (message)
        memcpy(own.msg.bytes, message, length);
    return cable_step(cable, &own, given);
}

/* Once its step is current, the message is the broker's to send if this rank cannot. */
OUT_OF_LINE int send_to_switch(struct transport *t, const uint8_t *message, size_t length)
{
    struct cable *cable = cable_of(t);

    for (;; lock_take_at_last(cable)) {
        int result = cable->state->failure;
        if (result == 0 && (result = step(cable, SWITCH_FROM_SLOT, message, length, NULL)) == 0)
            cable_pump(cable, false);
        if (finish(t, result) != REVOKED)
            return result;
    }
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

static int take_from_switch(struct slot *slot, uint8_t *message)
{
    struct cable *cable = &slot->cable;
    struct cable_state *state = cable->state;
    struct switch_message msg = {sizeof(struct msg_byte), {MSG_RESET, REASON_RESTART}};
    int status;

    if (state->to_reset & slot->bit) {
        state->to_reset &= (uint16_t)~slot->bit;
        status = lock_commit(cable);
    } else {
        if (!(state->flags.inbound & slot->bit) && cable->drives)
            cable_pump(cable, true);
        else if (!(state->flags.inbound & slot->bit))
            check_broker(slot);
        if (!(cable->state->flags.inbound & slot->bit))
            return cable->state->failure;
        status = step(cable, SWITCH_TO_SLOT, NULL, 0, &msg);
    }
    memcpy(message, msg.bytes, msg.length);
    return status ? status : msg.length;
}

static void slot_wait(struct transport *t, int64_t limit);

OUT_OF_LINE int receive_from_switch(struct transport *t, uint8_t *message, bool spin)
{
    struct cable *cable = cable_of(t);
    int length = cable->has_lock ? finish(t, take_from_switch((struct slot *)t, message)) : 0;

    if (length == REVOKED || (length == 0 && spin)) {
        if (length == 0)
            slot_wait(t, LINK_SPIN_NS);
        lock_take_at_last(cable);
        length = finish(t, take_from_switch((struct slot *)t, message));
    }
    return length == REVOKED ? 0 : length;
}

/* ---- The transport ---- */

static int slot_send(struct transport *t, const uint8_t *message, size_t length,
                     size_t answer_length)
{
    struct cable *cable = cable_of(t);
    struct link_initiator *link = &cable->segment->alone.link;

    if (!begin(cable, true))
        return send_to_switch(t, message, length);
    if (UNLIKELY(!link_has_room(link)))
        link_await_room(link, cable->port);
    if (LIKELY(link_has_room(link))) {
        link_queue(link, message, (unsigned)length, (unsigned)answer_length);
        link_transmit(link, cable->port);
    }
    return finish_alone(t, 0);
}

static int slot_receive(struct transport *t, uint8_t *message, bool spin)
{
    struct cable *cable = cable_of(t);
    struct cable_state *state = &cable->segment->alone;
    struct frame frame;

    if (!begin(cable, false))
        return receive_from_switch(t, message, spin);
    if (!link_receive(&state->link, cable->port, spin ? LINK_SPIN_NS : 0, true, &frame)) {
        atomic_store_explicit(&cable->segment->seen, state->link.seen, memory_order_relaxed);
        return finish_alone(t, 0);
    }
    memcpy(message, frame.message, ENGINE_MESSAGE_MAX);
    state->started |= message[0] == MSG_START;
    return finish_alone(t, (int)frame_length(&frame));
}

OUT_OF_LINE int send_barrier(struct transport *t)
{
    return slot_send(t, (const uint8_t[]){MSG_BARRIER, JOB_HANDLE}, ROUND_HEAD, ROUND_HEAD);
}

static int slot_barrier(struct transport *t)
{
    struct cable *cable = cable_of(t);
    struct link_initiator *link = &cable->segment->alone.link;

    if (LIKELY(lock_take_alone(cable))) {
        if (LIKELY(link_is_at_rest(link))) {
            if (UNLIKELY(!link_barrier(link, cable->port)))
                return finish_alone(t, 0);
            return LIKELY(lock_release_alone(cable)) ? 1 : finish_alone_slowly(t, 1);
        }
        finish_alone(t, 0);
    }
    return send_barrier(t);
}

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

/* Emulated time runs on in a wait, so ranks that are on their way here must first have their say.
 */
static void await_other_ranks(struct slot *slot)
{
    struct cable_segment *s = slot->cable.segment;
    int64_t until = clock_now() + EMULATED_PATIENCE;

    cable_idle(&slot->cable);
    for (unsigned other = 0; other < SLOTS; other++) {
        atomic_uint *progress = &s->workspace[other].progress;
        while ((s->slots & ~slot->bit & (~s->waiting | s->inbound)) >> other & 1 &&
               !(s->inbound & slot->bit) && *progress != slot->absent_at[other]) {
            sched_yield();
            if (clock_now() >= until)
                slot->absent_at[other] = *progress;
        }
    }
}

/* One waiting rank watches the pins for all, and the others sleep until it wakes them. */
static void slot_wait(struct transport *t, int64_t limit)
{
    struct slot *slot = (struct slot *)t;
    struct cable *cable = &slot->cable;
    struct cable_segment *s = cable->segment;
    unsigned wakeups = atomic_load(&s->wakeups);
    unsigned watch = (atomic_fetch_add(&slot->watches, 1) * HOLDERS + cable->number) * 2 + 1;

    if (cable->spin)
        limit = clock_min(limit, LINK_SPIN_NS);
    if (atomic_load(&s->inbound) & slot->bit)
        return;
    if (cable->drives && atomic_compare_exchange_strong(&s->watcher, &(unsigned){0}, watch)) {
        bool shared = atomic_load(&s->slots) != slot->bit;
        if (shared)
            limit = clock_min(limit, WATCH_SLICE);
        if (shared && cable->port->idle)
            await_other_ranks(slot);
        /* Whoever has the lock may have read this rank's message already. */
        if (lock_holder(s) >= 0)
            sched_yield();
        else if (!(atomic_load(&s->inbound) & slot->bit))
            cable->port->wait(cable->port, atomic_load(&s->seen), limit);
        atomic_compare_exchange_strong(&s->watcher, &watch, 0);
    } else {
        atomic_fetch_or(&s->waiting, slot->bit);
        await_wakeup(slot, wakeups, limit);
        atomic_fetch_and(&s->waiting, ~slot->bit);
    }
}

/* The host's ranks share a local clock, so a reading that began after the request is as good. */
static int slot_read_clock(struct transport *t, struct clock_reading *reading)
{
    struct slot *slot = (struct slot *)t;
    struct cable *cable = &slot->cable;

    lock_take_at_last(cable);
    if (!slot->clock_asked)
        slot->readings = cable->state->readings;
    int status = cable->drives ? cable_read_clock(cable) : cable->state->failure;
    slot->clock_asked = cable->state->readings == slot->readings;
    *reading = cable->state->reading;
    if (finish(t, status) != 0 && status != REVOKED)
        return status;
    if (slot->clock_asked && !cable->drives &&
        !atomic_exchange(&cable->segment->clock_wanted, true))
        call_broker(cable);
    return slot->clock_asked || status ? PAPERS_PENDING : 0;
}

static int64_t slot_now(struct transport *t)
{
    return cable_of(t)->port->now(cable_of(t)->port);
}

static void slot_sleep(struct transport *t, int64_t until)
{
    struct link_port *port = cable_of(t)->port;
    port->sleep(port, until);
}

static void slot_charge(struct transport *t, unsigned instructions)
{
    struct link_port *port = cable_of(t)->port;

    if (port && port->charge)
        port->charge(port, instructions);
}

static void slot_close(struct transport *t)
{
    struct cable *cable = cable_of(t);

    if (cable->port)
        cable->port->close(cable->port);
    if (cable->segment)
        munmap(cable->segment, sizeof *cable->segment);
    broker_disconnect(cable->broker);
    free(t);
}

/* ---- Opening ---- */

static int attach_slot(struct slot *slot, const struct carrier *carrier, const char *arguments,
                       const struct broker_reply *reply, int segment_fd)
{
    static const struct transport_ops ops = {slot_send,  slot_receive,    slot_barrier,
                                             slot_wait,  slot_read_clock, slot_now,
                                             slot_sleep, slot_charge,     slot_close};
    struct cable *cable = &slot->cable;
    int status = carrier->attach ? carrier->attach(arguments, &reply->ticket, &cable->port) : 0;

    slot->bit = 1U << reply->slot;
    slot->transport.ops = &ops;
    cable->drives = cable->port && !cable->port->packets;
    if (status == 0)
        status = cable_map(cable, segment_fd, (unsigned)reply->slot);
    unshared_close(segment_fd);
    return status;
}

int cable_open(const struct carrier *carrier, const char *arguments, const struct job_spec *spec,
               struct box_group **job)
{
    struct broker_request request = {.format = CABLE_FORMAT,
                                     .segment_bytes = sizeof(struct cable_segment),
                                     .packets = carrier->packets};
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
