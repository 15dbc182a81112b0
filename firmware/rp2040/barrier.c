#include "barrier.h"

#include "board.h"
#include "downlinks.h"
#include "uplink.h"

/* What a port's next barrier looks like, worked out while there is nothing else to do. */
struct forecast {
    const volatile uint16_t *token; /* in the ring */
    uint32_t expected;
    volatile uint32_t *sender;
    uint32_t offer;
};

static struct forecast forecasts[PINMAP_PORTS];

uint32_t barrier_members;
static uint32_t checked_members, release_pins;

/* A port with no token to check, or to be given, is aimed here. */
static uint32_t nowhere;

static OUT_OF_THE_WAY void forecast(const struct downlink *d, unsigned releases)
{
    const struct link_window *w = &d->link.window;
    uint32_t counts = (w->received + releases) << 16 | (uint16_t)(w->sent + releases);
    unsigned skipped = releases * arrival_size(d) + MARKER_BYTES;

    *PINNED(&forecasts[d->port]) = (struct forecast){
        (const volatile uint16_t *)ring_advance(d->tail, skipped),
        __builtin_bswap16((uint16_t)arrival_token(counts)), d->sender, release_offer(counts)};
}

static inline bool tokens_are_right(const struct forecast *f)
{
    return !((*f[0].token ^ f[0].expected) | (*f[1].token ^ f[1].expected) |
             (*f[2].token ^ f[2].expected) | (*f[3].token ^ f[3].expected));
}

static OUT_OF_THE_WAY bool parent_releases(void)
{
    return tokens_are_right(forecasts) && uplink_barrier();
}

/* Its own function, with no loop, so that the compiler has registers to spare. */
static OUT_OF_THE_WAY bool check_and_offer_tokens(const struct forecast *f)
{
    if (!tokens_are_right(f))
        return false;
    *f[0].sender = f[0].offer;
    *f[1].sender = f[1].offer;
    *f[2].sender = f[2].offer;
    *f[3].sender = f[3].offer;
    return true;
}

static OUT_OF_THE_WAY void forecast_all(uint32_t checked, unsigned releases)
{
    FOR_EACH_DOWNLINK(d, checked)
    forecast(d, releases);
}

static OUT_OF_THE_WAY void count_releases(uint32_t members, unsigned releases)
{
    FOR_EACH_DOWNLINK(d, members)
    {
        struct link_window *w = &d->link.window;

        d->tail = ring_advance(d->tail, releases * arrival_size(d));
        w->received = (uint16_t)(w->received + releases - 1);
        w->sent = (uint16_t)(w->sent + releases - 1);
        link_responder_count_message(&d->link);
        link_responder_count_release(&d->link);
        d->counters->received += releases;
        d->counters->sent += releases;
    }
}

/* Gives what is left of the laps. The counting waits, since a bare barrier has no time for it. */
static OUT_OF_THE_WAY unsigned gather(uint32_t members, uint32_t checked, uint32_t pins,
                                      unsigned laps)
{
    unsigned releases = 0, left = laps;

    while (--left) {
        uint32_t flags = RECEIVERS->irq;
        if (flags != members) {
            if (flags & ~members || board_attention)
                break;
            continue;
        }
        if (ports.uplink && !parent_releases())
            break;
        if (checked && !check_and_offer_tokens(PINNED(forecasts)))
            break;
        sio_hw->gpio_togl = pins;
        RECEIVERS->irq = members;
        releases++;
        left = laps;
        if (checked)
            forecast_all(checked, releases);
    }
    if (releases)
        count_releases(members, releases);
    return left;
}

/* False if a port has yet to read something, which a release must not overtake. */
static OUT_OF_THE_WAY bool prepare(uint32_t members)
{
    uint32_t checked = 0, pins = 0;

    for (struct downlink *d = downlinks; d != downlinks + PINMAP_PORTS; d++) {
        if (members & d->bit)
            pins |= d->release_pin;
        if (members & d->bit && !d->link.bare) {
            checked |= d->bit;
            forecast(d, 0);
            continue;
        }
        /* A token would show that the node has missed nothing. */
        if (members & d->bit && !downlink_is_read(d))
            return false;
        forecasts[d - downlinks] = (struct forecast){(const uint16_t *)&nowhere, 0, &nowhere, 0};
    }
    if (gpio_get_all() & pins >> (PINMAP_BIT_RELEASE - PINMAP_BIT_ATTN))
        return false;
    barrier_members = members;
    checked_members = checked;
    release_pins = pins;
    return true;
}

bool barrier_gather(unsigned laps)
{
    enum { BRISK_LAPS = 32 }; /* longer than from one barrier to the next, in a loop of them */

    if (!barrier_members || ports.uplink) {
        uint32_t members = ports.due ? 0 : engine_barrier_ports(&box);
        if (members - 1 >= ALL_PORTS || !prepare(members))
            return true;
    }
    /* The first does its counting before a frame can have come. */
    return gather(barrier_members, checked_members, release_pins, BRISK_LAPS) ||
           gather(barrier_members, checked_members, release_pins, laps + 1);
}
