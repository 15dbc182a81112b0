/* The link's CRC, which the DMA's sniffer works out in the course of a copy, at a byte a cycle. */
#ifndef PAPERS_SNIFFER_H
#define PAPERS_SNIFFER_H

#include "hardware/dma.h"

#include "wiring.h"

enum { RING_BITS = 10, RING_BYTES = 1 << RING_BITS };

/* Values for the channel's control register. */
enum copy_kind {
    COPY_NOWHERE = DMA_CH0_CTRL_TRIG_EN_BITS | DMA_CH0_CTRL_TRIG_SNIFF_EN_BITS |
                   DMA_CH0_CTRL_TRIG_INCR_READ_BITS | DMA_CRC << DMA_CH0_CTRL_TRIG_CHAIN_TO_LSB |
                   DREQ_FORCE << DMA_CH0_CTRL_TRIG_TREQ_SEL_LSB,
    COPY_PLAIN = COPY_NOWHERE | DMA_CH0_CTRL_TRIG_INCR_WRITE_BITS,
    COPY_FROM_RING = COPY_PLAIN | RING_BITS << DMA_CH0_CTRL_TRIG_RING_SIZE_LSB,
};

void sniffer_init(void);

static inline void sniffer_start(enum copy_kind kind, unsigned seed, void *to, const void *from,
                                 unsigned count)
{
    dma_channel_hw_t *channel = &dma_hw->ch[DMA_CRC];

    __compiler_memory_barrier();
    dma_hw->sniff_data = seed;
    channel->read_addr = (uintptr_t)from;
    channel->write_addr = (uintptr_t)to;
    channel->transfer_count = count;
    channel->ctrl_trig = kind;
}

static inline unsigned sniffer_finish(void)
{
    while (dma_hw->ch[DMA_CRC].ctrl_trig & DMA_CH0_CTRL_TRIG_BUSY_BITS)
        continue;
    __compiler_memory_barrier();
    return dma_hw->sniff_data & 0xffff;
}

#endif
