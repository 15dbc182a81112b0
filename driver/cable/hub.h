/*
 * A host's own level of the tree: engines in shared memory, with a seat for each rank, which the
 * box sees as one child box. It is their board too, so it gathers the ranks' wire barrier.
 *
 * It changes only by steps, and two hubs that take the same steps stay alike.
 */
#ifndef DRIVER_CABLE_HUB_H
#define DRIVER_CABLE_HUB_H

#include "engine/engine.h"

enum { HUB_FAN = ENGINE_PORTS - 1, HUB_SEATS = HUB_FAN * HUB_FAN };

struct hub {
    uint32_t arrived, released;        /* a bit for each seat */
    uint8_t wire_ports[1 + HUB_FAN];   /* as each engine last asked */
    struct engine engine[1 + HUB_FAN]; /* the top one, then those with the seats */
};

struct letter {
    uint8_t length;
    uint8_t bytes[ENGINE_MESSAGE_MAX];
};

enum hub_action {
    HUB_NOTHING,
    HUB_START, /* on a hub of zeroes */
    HUB_START_WITH_WIRE,
    HUB_FROM_BOX,
    HUB_TO_BOX, /* gives a letter */
    HUB_RELEASE,
    /* These are of one seat. */
    HUB_SIT,
    HUB_RISE,
    HUB_FROM_SEAT,
    HUB_TO_SEAT, /* gives a letter */
    HUB_ARRIVE,
    HUB_WITHDRAW,
    HUB_TAKE_RELEASE,
};

struct hub_step {
    uint8_t action, seat;
    struct letter letter;
};

/* All that anyone needs to know of a hub between steps. */
struct hub_news {
    uint16_t mail, released; /* a bit for each seat */
    bool mail_for_box;
    bool armed;
    bool all_arrived; /* every rank of the job is in the wire barrier */
};

/* `given` is only for the actions that give a letter, and there must be one to give. */
struct hub_news hub_take_step(struct hub *hub, const struct hub_step *step, struct letter *given);

#endif
