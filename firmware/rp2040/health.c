#include "health.h"

#include "board.h"
#include "downlink.h"

enum {
    UNPLUGGED_TICKS = 100 / BOARD_TICK_MS,
    STALLED_TICKS = PROTOCOL_SILENCE_MS / BOARD_TICK_MS,
    KNOCKS = 6,
};

/* A busy node has DATA low much of the time, so a run of samples alone proves nothing. */
static bool is_unplugged(struct downlink *d, unsigned inputs, bool heard)
{
    /* A node that was stopped in mid-frame can look unplugged, and its broker needs time to act. */
    bool loose =
        inputs == LINK_STROBE && !port_received(&d->port) && !box.port[d->port.number].beats;

    d->health.low_ticks = inputs & LINK_DATA || heard ? 0 : d->health.low_ticks + 1;
    return d->health.low_ticks >= (loose ? UNPLUGGED_TICKS : STALLED_TICKS);
}

/* At rest ARRIVE and STROBE agree. If one has failed, the node can never be seen to arrive. */
static bool is_split(struct downlink *d, unsigned inputs)
{
    bool split = (inputs == (LINK_DATA | LINK_STROBE) || inputs == (LINK_DATA | LINK_ARRIVE)) &&
                 barrier_ports & d->port.bit && !port_received(&d->port);

    d->health.split_ticks = split ? d->health.split_ticks + 1 : 0;
    return d->health.split_ticks >= STALLED_TICKS;
}

/* A node may say nothing for hours, but a box polls; and neither may say only nonsense. */
static bool is_mute(struct downlink *d, bool heard)
{
    bool owes_a_frame = d->health.babbled || box.boxes & box.in_job & d->port.bit;

    d->health.mute_ticks = heard ? 0 : d->health.mute_ticks + owes_a_frame;
    return d->health.mute_ticks >= STALLED_TICKS;
}

enum health_verdict health_check(struct downlink *d)
{
    struct health *health = &d->health;
    unsigned inputs = port_inputs(gpio_get_all(), d->port.number);
    bool heard = health->heard || health->received != d->link.received;
    bool lost = d->link.open &&
                (is_unplugged(d, inputs, heard) || is_split(d, inputs) || is_mute(d, heard));

    if (!d->link.open)
        health->low_ticks = health->split_ticks = health->mute_ticks = 0;
    /* Nothing else moves ARRIVE on a port that is not armed. */
    if (health->heard)
        health->knocks = 0;
    if ((inputs ^ health->last_inputs) & LINK_ARRIVE && !(barrier_ports & d->port.bit))
        health->knocks++;
    health->last_inputs = (uint8_t)inputs;
    health->received = d->link.received;
    health->heard = health->babbled = false;
    return health->knocks == KNOCKS ? HEALTH_KNOCKED : lost ? HEALTH_LOST : HEALTH_FINE;
}
