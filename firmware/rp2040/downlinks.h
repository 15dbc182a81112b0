/* The SPI ports that serve nodes and child boxes. */
#ifndef PAPERS_DOWNLINKS_H
#define PAPERS_DOWNLINKS_H

#include "hardware/pio.h"

#include "engine/link/responder.h"
#include "sniffer.h"

enum { FRAME_FLAGS_SHIFT = 4, MARKER_BYTES = 2 };

struct downlink {
    const uint8_t *tail; /* the first byte in its ring that has not been taken */
    uint8_t port, bit, flags;
    dma_channel_hw_t *receiving, *sending;
    io_wo_32 *sender;
    uint8_t *offer; /* as port.pio lays it out */
    struct engine_counters *counters;
    struct downlink *next;
    uint32_t release_pin;
    struct link_responder link;
    uint16_t received_at_tick;
    bool heard;
};

extern struct engine box;
extern struct downlink downlinks[PINMAP_PORTS];

/* Sets of ports. */
extern struct downlink_sets {
    uint32_t served, uplink;
    uint32_t due; /* may have a frame to offer, besides those for which the engine has a message */
    /* The members of each set, then NULL: this processor cannot count zeros. */
    struct downlink *lists[1 << PINMAP_PORTS][2 * PINMAP_PORTS];
} ports;

#define FOR_EACH_DOWNLINK(d, set)                                                                  \
    for (struct downlink *const *at = ports.lists[set], *(d); ((d) = *at); at++)

static inline const uint8_t *ring_advance(const uint8_t *at, unsigned bytes)
{
    uintptr_t address = (uintptr_t)at;
    return (const uint8_t *)(address ^ ((address ^ (address + bytes)) & (RING_BYTES - 1)));
}

static inline unsigned arrival_size(const struct downlink *d)
{
    return d->link.bare ? MARKER_BYTES : MARKER_BYTES + TOKEN_BITS / 8;
}

/* What to give the sender for a release's token. */
static inline uint32_t release_offer(uint32_t counts)
{
    return release_token(counts) << 8;
}

void downlinks_init(uint32_t served);

/* Whether the node has read all that it was offered. */
bool downlink_is_read(const struct downlink *d);

/* Given that, and with interrupts off: raises ATTN for a frame, after a fixed number of cycles. */
void downlink_offer(struct downlink *d, const struct frame *frame, unsigned seed);

/*
 * Takes whatever comes, and offers whatever can go. True once something else needs the main loop,
 * as when one of the watched pins leaves its rest; false after `laps` quiet ones.
 */
bool downlinks_serve(unsigned laps, uint32_t watched_pins, uint32_t resting_pins);

void downlinks_tick(void);

#endif
