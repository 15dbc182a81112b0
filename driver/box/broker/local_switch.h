/*
 * A host's own level of the tree: engines in shared memory, with a slot for each rank, which the
 * box sees as one child box. It is their board too, so it gathers the ranks' wire barrier.
 *
 * It changes only by steps, and two switchs that take the same steps stay alike.
 */
#ifndef DRIVER_BOX_BROKER_LOCAL_SWITCH_H
#define DRIVER_BOX_BROKER_LOCAL_SWITCH_H

#include "engine/engine.h"

enum { SWITCH_FAN = ENGINE_PORTS - 1, SLOTS = SWITCH_FAN * SWITCH_FAN };

struct local_switch {
    uint32_t arrived, released;           /* a bit for each slot */
    uint8_t wire_ports[1 + SWITCH_FAN];   /* as each engine last asked */
    struct engine engine[1 + SWITCH_FAN]; /* the top one, then those with the slots */
};

struct switch_message {
    uint8_t length;
    uint8_t bytes[ENGINE_MESSAGE_MAX];
};

enum switch_action {
    SWITCH_NOTHING,
    SWITCH_START, /* on a switch of zeroes */
    SWITCH_START_WITH_WIRE,
    SWITCH_FROM_BOX,
    SWITCH_TO_BOX, /* gives a message */
    SWITCH_RELEASE,
    /* These are of one slot. */
    SWITCH_ATTACH,
    SWITCH_DETACH,
    SWITCH_FROM_SLOT,
    SWITCH_TO_SLOT, /* gives a message */
    SWITCH_ARRIVE,
    SWITCH_WITHDRAW,
    SWITCH_TAKE_RELEASE,
};

struct switch_step {
    uint8_t action, slot;
    struct switch_message msg;
};

/* All that anyone needs to know of a switch between steps. */
struct switch_flags {
    uint16_t inbound, released; /* a bit for each slot */
    bool outbound;
    bool armed;
    bool all_arrived; /* every rank of the job is in the wire barrier */
};

/* `given` is only for the actions that give a message, and there must be one to give. */
struct switch_flags switch_take_step(struct local_switch *sw, const struct switch_step *step,
                                     struct switch_message *given);

#endif
