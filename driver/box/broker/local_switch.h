/*
 * A host's own level of the tree: engines in shared memory, with a slot for each rank, which the
 * box sees as one child box.
 *
 * It changes only by steps, and two switches that take the same steps stay alike.
 */
#ifndef DRIVER_BOX_BROKER_LOCAL_SWITCH_H
#define DRIVER_BOX_BROKER_LOCAL_SWITCH_H

#include "engine/engine.h"

enum { SWITCH_FAN = ENGINE_PORTS - 1, SLOTS = SWITCH_FAN * SWITCH_FAN };

struct local_switch {
    struct engine engine[1 + SWITCH_FAN]; /* the top one, then those with the slots */
};

struct switch_message {
    uint8_t length;
    uint8_t bytes[ENGINE_MESSAGE_MAX];
};

enum switch_action {
    SWITCH_NOTHING,
    SWITCH_START, /* on a switch of zeroes */
    SWITCH_FROM_BOX,
    SWITCH_TO_BOX, /* gives a message */
    /* These are of one slot. */
    SWITCH_ATTACH,
    SWITCH_DETACH,
    SWITCH_FROM_SLOT,
    SWITCH_TO_SLOT, /* gives a message */
};

struct switch_step {
    uint8_t action, slot;
    struct switch_message msg;
};

/* All that anyone needs to know of a switch between steps. */
struct switch_flags {
    uint16_t inbound; /* a bit for each slot */
    bool outbound;
};

/* `given` is only for the actions that give a message, and there must be one to give. */
struct switch_flags switch_take_step(struct local_switch *sw, const struct switch_step *step,
                                     struct switch_message *given);

#endif
