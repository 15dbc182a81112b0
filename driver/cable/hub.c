#include "hub.h"

#include <string.h>

enum { TOP = 0, UPLINK = 0, ENGINES = 1 + HUB_FAN, FAN_MASK = (1 << HUB_FAN) - 1 };

/* Engine n hangs from the top one's port n. */
static unsigned engine_of(unsigned seat)
{
    return 1 + seat / HUB_FAN;
}

static unsigned port_of(unsigned seat)
{
    return 1 + seat % HUB_FAN;
}

static bool take(struct engine *e, unsigned port, struct letter *letter)
{
    if (!(engine_pending(e) >> port & 1))
        return false;

    const uint8_t *next = engine_peek(e, port);
    memcpy(letter, next, 1U + next[0]);
    engine_pop(e, port);
    return true;
}

static unsigned seats_waiting(const struct hub *hub, unsigned n)
{
    return (hub->arrived >> (n - 1) * HUB_FAN & FAN_MASK) << 1 & hub->wire_ports[n];
}

static unsigned ports_waiting(const struct hub *hub, unsigned n)
{
    unsigned ports = 0;

    if (n != TOP)
        return seats_waiting(hub, n);
    for (unsigned below = 1; below < ENGINES; below++)
        if (hub->wire_ports[below] && seats_waiting(hub, below) == hub->wire_ports[below])
            ports |= 1U << below;
    return ports & hub->wire_ports[TOP];
}

static void follow_arming(struct hub *hub, unsigned n)
{
    struct engine *e = &hub->engine[n];
    unsigned waiting = ports_waiting(hub, n);

    if (hub->wire_ports[n] != engine_wire_ports(e)) {
        hub->wire_ports[n] = (uint8_t)engine_wire_ports(e);
        if (!hub->wire_ports[n])
            engine_wire_stopped(e, waiting);
    } else if (waiting) {
        engine_wire_waiting(e, waiting);
    } else if (e->wire_waiting) {
        engine_wire_waiting(e, 0);
    }
}

static void deliver(struct hub *hub, unsigned n, unsigned port, const struct letter *letter)
{
    engine_receive(&hub->engine[n], port, letter->bytes, letter->length);
    follow_arming(hub, n);
}

/* Lets the engines hear of arrivals, and of each other. */
static void settle(struct hub *hub)
{
    struct letter letter;

    for (unsigned n = 0; n < ENGINES; n++)
        follow_arming(hub, n);
    for (unsigned n = 1, quiet = 0; quiet < HUB_FAN; n = n % HUB_FAN + 1) {
        quiet++;
        for (; take(&hub->engine[n], UPLINK, &letter); quiet = 0)
            deliver(hub, TOP, n, &letter);
        for (; take(&hub->engine[TOP], n, &letter); quiet = 0)
            deliver(hub, n, UPLINK, &letter);
    }
}

static void start(struct hub *hub, bool has_wire)
{
    for (unsigned n = 0; n < ENGINES; n++) {
        engine_init(&hub->engine[n], UPLINK);
        engine_wire_capable(&hub->engine[n], has_wire ? (1U << ENGINE_PORTS) - 1 : 0);
        engine_port_up(&hub->engine[n], UPLINK);
        if (n != TOP)
            engine_port_up(&hub->engine[TOP], n);
    }
}

/* Gives true if the engines may now have something to say to each other. */
static bool act(struct hub *hub, const struct hub_step *step, struct letter *given)
{
    unsigned n = engine_of(step->seat), port = port_of(step->seat), bit = 1U << step->seat;

    switch (step->action) {
    case HUB_START:
    case HUB_START_WITH_WIRE:
        start(hub, step->action == HUB_START_WITH_WIRE);
        return true;
    case HUB_FROM_BOX:
        deliver(hub, TOP, UPLINK, &step->letter);
        return true;
    case HUB_TO_BOX:
        take(&hub->engine[TOP], UPLINK, given);
        return false;
    case HUB_RELEASE:
        hub->released |= hub->arrived;
        hub->arrived = 0;
        return true;
    case HUB_SIT:
        hub->arrived &= ~bit;
        hub->released &= ~bit;
        engine_port_up(&hub->engine[n], port);
        return true;
    case HUB_RISE:
        engine_port_down(&hub->engine[n], port);
        return true;
    case HUB_FROM_SEAT:
        deliver(hub, n, port, &step->letter);
        return true;
    case HUB_TO_SEAT:
        take(&hub->engine[n], port, given);
        return false;
    case HUB_ARRIVE:
        hub->arrived |= bit;
        return true;
    case HUB_WITHDRAW:
        hub->arrived &= ~bit;
        return true;
    case HUB_TAKE_RELEASE:
        hub->released &= ~bit;
        return false;
    default:
        return false;
    }
}

struct hub_news hub_take_step(struct hub *hub, const struct hub_step *step, struct letter *given)
{
    if (act(hub, step, given))
        settle(hub);

    unsigned armed = hub->wire_ports[TOP];
    struct hub_news news = {.released = (uint16_t)hub->released,
                            .mail_for_box = engine_pending(&hub->engine[TOP]) >> UPLINK & 1,
                            .armed = armed != 0,
                            .all_arrived = armed && ports_waiting(hub, TOP) == armed};
    for (unsigned n = 1; n < ENGINES; n++)
        news.mail |= (uint16_t)(engine_pending(&hub->engine[n]) >> 1 << (n - 1) * HUB_FAN);
    return news;
}
