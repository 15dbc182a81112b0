/* Which pins, state machines and DMA channels serve each port. */
#ifndef PAPERS_WIRING_H
#define PAPERS_WIRING_H

#include "hardware/gpio.h"
#include "hardware/structs/dma.h"

#include "pinmap.h"

/* A port's state machine in each block has the port's number. */
#define RECEIVERS pio0
#define SENDERS pio1

enum {
    WIRES = 3, /* each way */
    WIRES_MASK = (1 << WIRES) - 1,
    ALL_PORTS = (1 << PINMAP_PORTS) - 1,
    EDGES = GPIO_IRQ_EDGE_FALL | GPIO_IRQ_EDGE_RISE,
    PINS_PER_IRQ_WORD = 8,
};

enum { DMA_RECEIVE = 0, DMA_SEND = PINMAP_PORTS, DMA_CRC = 2 * PINMAP_PORTS };

_Static_assert(PINMAP_PORT3_CS == PINMAP_PORT0_MOSI + WIRES * PINMAP_PORTS - 1 &&
                   PINMAP_PORT2_RELEASE == PINMAP_PORT0_MISO + WIRES * 3 - 1,
               "the ports' pins are in runs");

static inline unsigned first_input(unsigned port)
{
    return PINMAP_PORT0_MOSI + WIRES * port;
}

static inline unsigned first_output(unsigned port)
{
    return port == 3 ? PINMAP_PORT3_MISO : PINMAP_PORT0_MISO + WIRES * port;
}

/* A channel's count of the room in its FIFO misses what the processor puts there. */
static inline void recount_requests(dma_channel_hw_t *channel)
{
    *(io_rw_32 *)((uintptr_t)channel + DMA_CH0_DBG_CTDREQ_OFFSET) = 0;
}

static inline unsigned port_inputs(uint32_t all_pins, unsigned port)
{
    return all_pins >> first_input(port) & WIRES_MASK;
}

#endif
