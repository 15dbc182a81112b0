/* The work of a turn: carrying messages and barriers between the cable and the hub. */
#include "segment.h"

#include <string.h>

enum { MESSAGES_AT_ONCE = 64 };

int hold_checked(struct hold *hold, int result)
{
    if (result < 0)
        turn_fail(hold, result, hold->uplink->error);
    return hold->record.failure ? hold->record.failure : result;
}

/* ---- Errands ---- */

/* Each has the same effect if it is done twice from one record. */
static int run_errand(struct hold *hold)
{
    struct record *record = &hold->record;
    struct transport *uplink = hold->uplink;
    int result = 0;

    if (record->errand == ERRAND_SEND)
        result = uplink->ops->send(uplink, record->outgoing.bytes, record->outgoing.length);
    else if (record->errand == ERRAND_PARK)
        result = uplink->ops->barrier_reset(uplink, true);
    else if (record->errand == ERRAND_ARRIVE)
        result = uplink->ops->barrier_arrive(uplink);
    record->errand = ERRAND_NONE;
    return hold_checked(hold, result);
}

static int commit_errand(struct hold *hold, enum errand errand)
{
    if (hold->record.failure)
        return hold->record.failure;
    hold->record.errand = (uint8_t)errand;
    return turn_commit(hold);
}

static int do_errand(struct hold *hold, enum errand errand)
{
    int status = commit_errand(hold, errand);

    hold->took_effect |= status == 0 && !hold->record.through_hub;
    return status ? status : run_errand(hold);
}

static void address(struct hold *hold, const void *message, size_t length)
{
    hold->record.outgoing.length = (uint8_t)length;
    memcpy(hold->record.outgoing.bytes, message, length);
}

int hold_send(struct hold *hold, const uint8_t *message, size_t length)
{
    address(hold, message, length);
    return do_errand(hold, ERRAND_SEND);
}

/* It also leaves the link at rest, whatever it was doing. */
int hold_beat(struct hold *hold, bool asleep)
{
    address(hold, &(struct msg_byte){MSG_BEAT, asleep}, sizeof(struct msg_byte));

    int status = commit_errand(hold, ERRAND_SEND);
    return status ? status : run_errand(hold);
}

int hold_arm(struct hold *hold, bool armed)
{
    hold->record.armed = armed;
    hold->record.forwarded = false;
    if (armed)
        return do_errand(hold, ERRAND_PARK);
    return hold->record.failure
               ? hold->record.failure
               : hold_checked(hold, hold->uplink->ops->barrier_reset(hold->uplink, false));
}

/* From rest it is one write, so that doing it again cannot move ARRIVE back for a moment. */
int hold_arrive(struct hold *hold)
{
    if (hold->record.link.node.stage != LINK_READY)
        hold_beat(hold, false);
    hold->record.forwarded = true;
    return do_errand(hold, ERRAND_ARRIVE);
}

/* ---- From the box ---- */

/* True if it is part of a status that the keeper asked for, however long ago. */
static bool divert_status(struct hold *hold, const struct letter *letter)
{
    struct record *record = &hold->record;
    unsigned type = letter->bytes[0];

    if (type != MSG_PART && type != MSG_LAST) {
        record->mid_message = false;
        return false;
    }
    if (!record->mid_message) {
        record->mid_status = letter->length > 1 && letter->bytes[1] == MSG_STATUS;
        if (hold->status)
            hold->status->length = 0;
    }
    record->mid_message = type == MSG_PART;
    if (record->mid_status && hold->status &&
        fragment_collect(hold->status, letter->bytes, letter->length) > 0)
        hold->status = NULL;
    return record->mid_status;
}

int hold_receive(struct hold *hold, struct letter *letter)
{
    while (!hold->record.failure) {
        int length = hold->uplink->ops->receive(hold->uplink, letter->bytes);
        if (length <= 0)
            return hold_checked(hold, length);
        letter->length = (uint8_t)length;
        if (!divert_status(hold, letter))
            return length;
        hold_deliver(hold);
    }
    return hold->record.failure;
}

static bool take_release(struct hold *hold)
{
    if (!hold->record.forwarded ||
        hold_checked(hold, hold->uplink->ops->barrier_test(hold->uplink)) <= 0)
        return false;
    hold->record.forwarded = false;
    turn_step(hold, &(struct hub_step){.action = HUB_RELEASE}, NULL);
    return true;
}

int hold_listen(struct hold *hold)
{
    struct record *record = &hold->record;
    struct hub_step step = {.action = HUB_FROM_BOX};
    int length = hold_receive(hold, &step.letter);

    if (length <= 0)
        return length;
    if (record->through_hub && step.letter.bytes[0] == MSG_DISARM)
        take_release(hold);
    hold_deliver(hold);
    if (record->through_hub)
        turn_step(hold, &step, NULL);
    else
        hold->segment->set_aside[record->set_aside_count++] = step.letter;
    return 1;
}

int hold_wait(struct hold *hold, int64_t limit)
{
    if (hold->record.failure)
        return hold->record.failure;
    hold->may_let_go = true;
    int result = hold->uplink->ops->wait(hold->uplink, (uint64_t)limit);
    hold->may_let_go = false;
    return hold_checked(hold, result);
}

/* ---- The hub's traffic ---- */

/*
 * An ousted rank's stray write sets all three wires as they were in its turn. ARRIVE stays as it is
 * until then, so that the write cannot look like an arrival. That rank is in the barrier anyway.
 */
static bool pump_out(struct hold *hold)
{
    struct record *record = &hold->record;
    bool moved = record->news.mail_for_box;

    if (record->armed != record->news.armed && (record->armed || !record->ousted))
        hold_arm(hold, record->news.armed);
    while (record->news.mail_for_box && !record->failure) {
        record->errand = ERRAND_SEND;
        if (turn_step(hold, &(struct hub_step){.action = HUB_TO_BOX}, &record->outgoing) == 0)
            run_errand(hold);
    }
    if (record->news.all_arrived && !record->forwarded && !record->ousted && !record->failure)
        hold_arrive(hold);
    return moved;
}

int hold_pump(struct hold *hold, bool listen)
{
    struct record *record = &hold->record;

    if (record->failure || !record->through_hub || !hold->uplink)
        return record->failure;

    bool moved = pump_out(hold);
    for (int i = 0; listen && !record->failure && i < MESSAGES_AT_ONCE; i++) {
        bool released = take_release(hold);
        if (!released && hold_listen(hold) <= 0)
            break;
        moved = true;
        if (released)
            break;
        pump_out(hold);
    }
    return record->failure ? record->failure : moved;
}

/* ---- After a turn that was cut short ---- */

void hold_finish_turn(struct hold *hold)
{
    struct record *record = &hold->record;

    hold->rings = true;
    if (!hold->pins || record->failure)
        return;
    if (record->errand == ERRAND_ARRIVE)
        run_errand(hold);
    link_state_interrupted(&record->link);
    if (record->link.node.taken != record->delivered) {
        record->link.node.taken = record->delivered;
        hold_listen(hold);
    }
    run_errand(hold);
    hold_beat(hold, false);
    hold_pump(hold, true);
}

void hold_pardon(struct hold *hold, unsigned seat)
{
    if (!hold->has_turn)
        return;
    /* Before the commit, which fails if the keeper has barred this rank again meanwhile. */
    atomic_store(&hold->segment->desk[seat].barred, false);
    hold->record.ousted &= (uint16_t) ~(1U << seat);
    if (hold->pins && !hold->record.failure) {
        link_state_interrupted(&hold->record.link);
        hold_beat(hold, false);
    }
    hold_pump(hold, false);
}
