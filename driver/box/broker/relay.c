/* Work under the lock: carrying messages and barriers between the cable and the switch. */
#include "cable_state.h"

#include <string.h>

enum { MESSAGES_AT_ONCE = 64 };

int cable_checked(struct cable *cable, int result)
{
    if (result < 0)
        cable_fail(cable, result, cable->uplink->error);
    return cable->state.failure ? cable->state.failure : result;
}

/* ---- Pending writes ---- */

/* Each has the same effect if it is done twice from one state. */
static int run_pending(struct cable *cable)
{
    struct cable_state *state = &cable->state;
    struct transport *uplink = cable->uplink;
    int result = 0;

    if (state->pending == PENDING_SEND)
        result = uplink->ops->send(uplink, state->outgoing.bytes, state->outgoing.length);
    else if (state->pending == PENDING_PARK)
        result = uplink->ops->barrier_reset(uplink, true);
    else if (state->pending == PENDING_ARRIVE)
        result = uplink->ops->barrier_arrive(uplink);
    state->pending = PENDING_NONE;
    return cable_checked(cable, result);
}

static int commit_pending(struct cable *cable, enum pending_write pending)
{
    if (cable->state.failure)
        return cable->state.failure;
    cable->state.pending = (uint8_t)pending;
    return lock_commit(cable);
}

static int commit_and_run(struct cable *cable, enum pending_write pending)
{
    int status = commit_pending(cable, pending);

    cable->took_effect |= status == 0 && !cable->state.switched;
    return status ? status : run_pending(cable);
}

static void address(struct cable *cable, const void *message, size_t length)
{
    cable->state.outgoing.length = (uint8_t)length;
    memcpy(cable->state.outgoing.bytes, message, length);
}

int cable_send(struct cable *cable, const uint8_t *message, size_t length)
{
    address(cable, message, length);
    return commit_and_run(cable, PENDING_SEND);
}

/* It also leaves the link at rest, whatever it was doing. */
int cable_beat(struct cable *cable, bool asleep)
{
    address(cable, &(struct msg_byte){MSG_BEAT, asleep}, sizeof(struct msg_byte));

    int status = commit_pending(cable, PENDING_SEND);
    return status ? status : run_pending(cable);
}

int cable_arm(struct cable *cable, bool armed)
{
    cable->state.armed = armed;
    cable->state.forwarded = false;
    if (armed)
        return commit_and_run(cable, PENDING_PARK);
    return cable->state.failure
               ? cable->state.failure
               : cable_checked(cable, cable->uplink->ops->barrier_reset(cable->uplink, false));
}

/* From rest it is one write, so that doing it again cannot move ARRIVE back for a moment. */
int cable_arrive(struct cable *cable)
{
    if (cable->state.link.node.stage != LINK_READY)
        cable_beat(cable, false);
    cable->state.forwarded = true;
    return commit_and_run(cable, PENDING_ARRIVE);
}

/* ---- From the box ---- */

/* True if it is part of a status that the broker asked for, however long ago. */
static bool divert_status(struct cable *cable, const struct switch_message *msg)
{
    struct cable_state *state = &cable->state;
    unsigned type = msg->bytes[0];

    if (type != MSG_PART && type != MSG_LAST) {
        state->mid_message = false;
        return false;
    }
    if (!state->mid_message) {
        state->mid_status = msg->length > 1 && msg->bytes[1] == MSG_STATUS;
        if (cable->status)
            cable->status->length = 0;
    }
    state->mid_message = type == MSG_PART;
    if (state->mid_status && cable->status &&
        fragment_collect(cable->status, msg->bytes, msg->length) > 0)
        cable->status = NULL;
    return state->mid_status;
}

int cable_receive(struct cable *cable, struct switch_message *msg)
{
    while (!cable->state.failure) {
        int length = cable->uplink->ops->receive(cable->uplink, msg->bytes);
        if (length <= 0)
            return cable_checked(cable, length);
        msg->length = (uint8_t)length;
        if (!divert_status(cable, msg))
            return length;
        cable_deliver(cable);
    }
    return cable->state.failure;
}

static bool take_release(struct cable *cable)
{
    if (!cable->state.forwarded ||
        cable_checked(cable, cable->uplink->ops->barrier_test(cable->uplink)) <= 0)
        return false;
    cable->state.forwarded = false;
    cable_step(cable, &(struct switch_step){.action = SWITCH_RELEASE}, NULL);
    return true;
}

int cable_listen(struct cable *cable)
{
    struct cable_state *state = &cable->state;
    struct switch_step step = {.action = SWITCH_FROM_BOX};
    int length = cable_receive(cable, &step.msg);

    if (length <= 0)
        return length;
    if (state->switched && step.msg.bytes[0] == MSG_DISARM)
        take_release(cable);
    cable_deliver(cable);
    if (state->switched)
        cable_step(cable, &step, NULL);
    else
        cable->segment->set_aside[state->set_aside_count++] = step.msg;
    return 1;
}

int cable_wait(struct cable *cable, int64_t limit)
{
    if (cable->state.failure)
        return cable->state.failure;
    cable->may_let_go = true;
    int result = cable->uplink->ops->wait(cable->uplink, (uint64_t)limit);
    cable->may_let_go = false;
    return cable_checked(cable, result);
}

/* ---- The switch's traffic ---- */

/*
 * A revoked rank's stray write sets all three wires as they were while it had the lock. ARRIVE
 * stays as it is until then, so that the write cannot look like an arrival. That rank is in the
 * barrier anyway.
 */
static bool pump_out(struct cable *cable)
{
    struct cable_state *state = &cable->state;
    bool moved = state->flags.outbound;

    if (state->armed != state->flags.armed && (state->armed || !state->revoked))
        cable_arm(cable, state->flags.armed);
    while (state->flags.outbound && !state->failure) {
        state->pending = PENDING_SEND;
        if (cable_step(cable, &(struct switch_step){.action = SWITCH_TO_BOX}, &state->outgoing) ==
            0)
            run_pending(cable);
    }
    if (state->flags.all_arrived && !state->forwarded && !state->revoked && !state->failure)
        cable_arrive(cable);
    return moved;
}

int cable_pump(struct cable *cable, bool listen)
{
    struct cable_state *state = &cable->state;

    if (state->failure || !state->switched || !cable->uplink)
        return state->failure;

    bool moved = pump_out(cable);
    for (int i = 0; listen && !state->failure && i < MESSAGES_AT_ONCE; i++) {
        bool released = take_release(cable);
        if (!released && cable_listen(cable) <= 0)
            break;
        moved = true;
        if (released)
            break;
        pump_out(cable);
    }
    return state->failure ? state->failure : moved;
}

/* ---- After the lock was revoked ---- */

void cable_recover(struct cable *cable)
{
    struct cable_state *state = &cable->state;

    cable->wakes = true;
    if (!cable->pins || state->failure)
        return;
    if (state->pending == PENDING_ARRIVE)
        run_pending(cable);
    link_state_interrupted(&state->link);
    if (state->link.node.taken != state->delivered) {
        state->link.node.taken = state->delivered;
        cable_listen(cable);
    }
    run_pending(cable);
    cable_beat(cable, false);
    cable_pump(cable, true);
}

void cable_readmit(struct cable *cable, unsigned slot)
{
    if (!cable->has_lock)
        return;
    /* Before the commit, which fails if the broker has barred this rank again meanwhile. */
    atomic_store(&cable->segment->workspace[slot].barred, false);
    cable->state.revoked &= (uint16_t) ~(1U << slot);
    if (cable->pins && !cable->state.failure) {
        link_state_interrupted(&cable->state.link);
        cable_beat(cable, false);
    }
    cable_pump(cable, false);
}
