/*
 * A port's two state machines in port.pio, and the ring and the FIFO beside them. They take no
 * time: each change of a wire runs them until they wait again.
 */
#ifndef TESTS_DRIVER_BOX_LINK_PIO_MODEL_H
#define TESTS_DRIVER_BOX_LINK_PIO_MODEL_H

#include "engine/link/frame.h"

enum wire {
    WIRE_ATTN = LINK_ATTN,
    WIRE_RELEASE = LINK_RELEASE,
    WIRE_MISO = 4,
    WIRE_MOSI = 8,
    WIRE_SCLK = 16,
    WIRE_CS = 32,
    WIRES_DOWN = 7,
    WIRES_UP = 56,
    WIRES_AT_REST = WIRE_SCLK | WIRE_CS,
};

enum { MODEL_RING_BYTES = 1024, MODEL_OFFERS = 16 };

struct shifter {
    enum { AWAITS_CS_HIGH, AWAITS_CS_LOW, AWAITS_SCLK_LOW, AWAITS_SCLK_HIGH } awaits;
    unsigned done, total; /* bits of this transfer */
};

struct offer {
    bool attention;
    unsigned count;
    uint8_t bytes[LINK_TRANSFER_MAX];
};

struct pio_model {
    unsigned outputs;
    unsigned token_bits;
    struct shifter receiver, sender;
    unsigned shifted, shifted_bits;
    unsigned head, tail; /* they only count up */
    uint8_t ring[MODEL_RING_BYTES];
    unsigned offered, sent;
    struct offer offers[MODEL_OFFERS];
};

void pio_model_run(struct pio_model *pio, unsigned inputs);

void pio_model_offer(struct pio_model *pio, const void *bytes, unsigned count, bool attention);

/* Whether the FIFO is too full to have taken all that was offered. */
bool pio_model_is_sending(const struct pio_model *pio);

static inline bool pio_model_is_read(const struct pio_model *pio)
{
    return pio->sent == pio->offered;
}

static inline uint8_t pio_model_peek(const struct pio_model *pio, unsigned at)
{
    return pio->ring[(pio->tail + at) % MODEL_RING_BYTES];
}

#endif
