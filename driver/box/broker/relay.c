/* Work under the lock: carrying messages between the link and the switch. */
#include "cable_state.h"
#include "driver/box/ports/emu/host_costs.h"

#include <stdio.h>
#include <string.h>

enum { MESSAGES_AT_ONCE = 64 };

int cable_fail(struct cable *cable, int code, const char *error)
{
    struct cable_state *state = cable->state;

    if (!state->failure) {
        snprintf(cable->segment->workspace[cable->number].error, TRANSPORT_ERROR_MAX, "%.*s",
                 TRANSPORT_ERROR_MAX - 1, error);
        state->failure = code;
        state->failed_by = (uint8_t)cable->number;
        cable->wakes = true;
    }
    return state->failure;
}

int cable_check_link(struct cable *cable)
{
    if (cable->state->failure || !link_has_failed(&cable->state->link))
        return cable->state->failure;

    int code = link_fault(&cable->state->link, cable->port);
    return cable_fail(cable, code, fault_latest()->message);
}

static void take_step(struct cable *cable, const struct switch_step *step,
                      struct switch_message *given)
{
    struct cable_state *state = cable->state;
    unsigned inbound = state->flags.inbound;
    uint8_t spare = state->spare;

    switch_take_step(&cable->segment->sw[spare], &state->last_step, &(struct switch_message){0});
    state->flags = switch_take_step(&cable->segment->sw[spare], step, given);
    state->last_step = *step;
    state->spare = state->sw;
    state->sw = spare;
    cable->wakes |= (state->flags.inbound & ~inbound) != 0;
    lock_progress(cable);
    if (cable->port && cable->port->charge)
        cable->port->charge(cable->port, FOR_SWITCH_STEP);
}

int cable_step(struct cable *cable, const struct switch_step *step, struct switch_message *given)
{
    if (!cable->has_lock || cable->state->switch_lost)
        return cable->state->failure;
    take_step(cable, step, given);
    return lock_commit(cable);
}

static void send_next(struct cable *cable)
{
    struct link_initiator *link = &cable->state->link;
    struct switch_message msg;

    take_step(cable, &(struct switch_step){.action = SWITCH_TO_BOX}, &msg);
    link_queue(link, msg.bytes, msg.length, likely_answer_length(msg.bytes, msg.length));
    if (lock_commit(cable) == 0)
        link_transmit(link, cable->port);
}

static bool receive_next(struct cable *cable, int64_t spin)
{
    struct switch_step step = {.action = SWITCH_FROM_BOX};
    struct frame frame;

    if (!link_receive(&cable->state->link, cable->port, spin, true, &frame))
        return false;
    step.msg.length = (uint8_t)frame_length(&frame);
    memcpy(step.msg.bytes, frame.message, step.msg.length);
    return cable_step(cable, &step, NULL) == 0;
}

int cable_pump(struct cable *cable, bool listen)
{
    const struct cable_state *state = cable->state;
    bool moved = false;

    if (!state->switched || !cable->drives)
        return state->failure;
    for (int heard = 0; !cable_check_link(cable);) {
        if (state->flags.outbound && link_has_room(&state->link)) {
            send_next(cable);
        } else if (state->flags.outbound) {
            lock_progress(cable);
            receive_next(cable, LINK_SPIN_NS);
        } else if (!listen || heard++ == MESSAGES_AT_ONCE || !receive_next(cable, 0)) {
            break;
        }
        moved = true;
    }
    return cable_check_link(cable) ? state->failure : moved;
}

int cable_read_clock(struct cable *cable)
{
    struct cable_state *state = cable->state;
    struct clock_reading reading;
    bool dropped = false;

    if (!state->failure &&
        link_read_clock(&state->link, cable->port, ++state->clock_tag, &reading, &dropped)) {
        state->reading = reading;
        state->readings++;
    }
    if (dropped) {
        state->link.window.owed |= FRAME_RETRY;
        link_transmit(&state->link, cable->port);
    }
    return cable_check_link(cable);
}
