#include "local_switch.h"

#include <string.h>

enum { TOP = 0, UPLINK = 0, ENGINES = 1 + SWITCH_FAN, FAN_MASK = (1 << SWITCH_FAN) - 1 };

/* Engine n hangs from the top one's port n. */
static unsigned engine_of(unsigned slot)
{
    return 1 + slot / SWITCH_FAN;
}

static unsigned port_of(unsigned slot)
{
    return 1 + slot % SWITCH_FAN;
}

static bool take(struct engine *e, unsigned port, struct switch_message *msg)
{
    if (!(engine_pending(e) >> port & 1))
        return false;

    const uint8_t *next = engine_peek(e, port);
    memcpy(msg, next, 1U + next[0]);
    engine_pop(e, port);
    return true;
}

static unsigned slots_waiting(const struct local_switch *sw, unsigned n)
{
    return (sw->arrived >> (n - 1) * SWITCH_FAN & FAN_MASK) << 1 & sw->wire_ports[n];
}

static unsigned ports_waiting(const struct local_switch *sw, unsigned n)
{
    unsigned ports = 0;

    if (n != TOP)
        return slots_waiting(sw, n);
    for (unsigned below = 1; below < ENGINES; below++)
        if (sw->wire_ports[below] && slots_waiting(sw, below) == sw->wire_ports[below])
            ports |= 1U << below;
    return ports & sw->wire_ports[TOP];
}

static void follow_arming(struct local_switch *sw, unsigned n)
{
    struct engine *e = &sw->engine[n];
    unsigned waiting = ports_waiting(sw, n);

    if (sw->wire_ports[n] != engine_wire_ports(e)) {
        sw->wire_ports[n] = (uint8_t)engine_wire_ports(e);
        if (!sw->wire_ports[n])
            engine_wire_stopped(e, waiting);
    } else if (waiting) {
        engine_wire_waiting(e, waiting);
    } else if (e->wire_waiting) {
        engine_wire_waiting(e, 0);
    }
}

static void deliver(struct local_switch *sw, unsigned n, unsigned port,
                    const struct switch_message *msg)
{
    engine_receive(&sw->engine[n], port, msg->bytes, msg->length);
    follow_arming(sw, n);
}

/* Lets the engines hear of arrivals, and of each other. */
static void settle(struct local_switch *sw)
{
    struct switch_message msg;

    for (unsigned n = 0; n < ENGINES; n++)
        follow_arming(sw, n);
    for (unsigned n = 1, quiet = 0; quiet < SWITCH_FAN; n = n % SWITCH_FAN + 1) {
        quiet++;
        for (; take(&sw->engine[n], UPLINK, &msg); quiet = 0)
            deliver(sw, TOP, n, &msg);
        for (; take(&sw->engine[TOP], n, &msg); quiet = 0)
            deliver(sw, n, UPLINK, &msg);
    }
}

static void start(struct local_switch *sw, bool has_wire)
{
    for (unsigned n = 0; n < ENGINES; n++) {
        engine_init(&sw->engine[n], UPLINK);
        engine_wire_capable(&sw->engine[n], has_wire ? (1U << ENGINE_PORTS) - 1 : 0);
        engine_port_up(&sw->engine[n], UPLINK);
        if (n != TOP)
            engine_port_up(&sw->engine[TOP], n);
    }
}

/* Gives true if the engines may now have something to say to each other. */
static bool act(struct local_switch *sw, const struct switch_step *step,
                struct switch_message *given)
{
    unsigned n = engine_of(step->slot), port = port_of(step->slot), bit = 1U << step->slot;

    switch (step->action) {
    case SWITCH_START:
    case SWITCH_START_WITH_WIRE:
        start(sw, step->action == SWITCH_START_WITH_WIRE);
        return true;
    case SWITCH_FROM_BOX:
        deliver(sw, TOP, UPLINK, &step->msg);
        return true;
    case SWITCH_TO_BOX:
        take(&sw->engine[TOP], UPLINK, given);
        return false;
    case SWITCH_RELEASE:
        sw->released |= sw->arrived;
        sw->arrived = 0;
        return true;
    case SWITCH_ATTACH:
        sw->arrived &= ~bit;
        sw->released &= ~bit;
        engine_port_up(&sw->engine[n], port);
        return true;
    case SWITCH_DETACH:
        engine_port_down(&sw->engine[n], port);
        return true;
    case SWITCH_FROM_SLOT:
        deliver(sw, n, port, &step->msg);
        return true;
    case SWITCH_TO_SLOT:
        take(&sw->engine[n], port, given);
        return false;
    case SWITCH_ARRIVE:
        sw->arrived |= bit;
        return true;
    case SWITCH_WITHDRAW:
        sw->arrived &= ~bit;
        return true;
    case SWITCH_TAKE_RELEASE:
        sw->released &= ~bit;
        return false;
    default:
        return false;
    }
}

struct switch_flags switch_take_step(struct local_switch *sw, const struct switch_step *step,
                                     struct switch_message *given)
{
    if (act(sw, step, given))
        settle(sw);

    unsigned armed = sw->wire_ports[TOP];
    struct switch_flags flags = {.released = (uint16_t)sw->released,
                                 .outbound = engine_pending(&sw->engine[TOP]) >> UPLINK & 1,
                                 .armed = armed != 0,
                                 .all_arrived = armed && ports_waiting(sw, TOP) == armed};
    for (unsigned n = 1; n < ENGINES; n++)
        flags.inbound |= (uint16_t)(engine_pending(&sw->engine[n]) >> 1 << (n - 1) * SWITCH_FAN);
    return flags;
}
