#include "local_switch.h"

#include <string.h>

enum { TOP = 0, UPLINK = 0, ENGINES = 1 + SWITCH_FAN };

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

    const struct queued *next = engine_peek(e, port);
    msg->length = next->length;
    memcpy(msg->bytes, next->message, next->length);
    engine_pop(e, port);
    return true;
}

static void deliver(struct local_switch *sw, unsigned n, unsigned port,
                    const struct switch_message *msg)
{
    engine_receive(&sw->engine[n], port, msg->bytes, msg->length);
}

/* Lets the engines hear each other. */
static void settle(struct local_switch *sw)
{
    struct switch_message msg;

    for (unsigned n = 1, quiet = 0; quiet < SWITCH_FAN; n = n % SWITCH_FAN + 1) {
        quiet++;
        for (; take(&sw->engine[n], UPLINK, &msg); quiet = 0)
            deliver(sw, TOP, n, &msg);
        for (; take(&sw->engine[TOP], n, &msg); quiet = 0)
            deliver(sw, n, UPLINK, &msg);
    }
}

static void start(struct local_switch *sw)
{
    for (unsigned n = 0; n < ENGINES; n++) {
        engine_init(&sw->engine[n], UPLINK);
        engine_port_up(&sw->engine[n], UPLINK);
        if (n != TOP)
            engine_port_up(&sw->engine[TOP], n);
    }
}

/* Gives true if the engines may now have something to say to each other. */
static bool act(struct local_switch *sw, const struct switch_step *step,
                struct switch_message *given)
{
    unsigned n = engine_of(step->slot), port = port_of(step->slot);

    switch (step->action) {
    case SWITCH_START:
        start(sw);
        return true;
    case SWITCH_FROM_BOX:
        deliver(sw, TOP, UPLINK, &step->msg);
        return true;
    case SWITCH_TO_BOX:
        take(&sw->engine[TOP], UPLINK, given);
        return false;
    case SWITCH_ATTACH:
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
    default:
        return false;
    }
}

struct switch_flags switch_take_step(struct local_switch *sw, const struct switch_step *step,
                                     struct switch_message *given)
{
    if (act(sw, step, given))
        settle(sw);

    struct switch_flags flags = {.outbound = engine_pending(&sw->engine[TOP]) >> UPLINK & 1};
    for (unsigned n = 1; n < ENGINES; n++)
        flags.inbound |= (uint16_t)(engine_pending(&sw->engine[n]) >> 1 << (n - 1) * SWITCH_FAN);
    return flags;
}
