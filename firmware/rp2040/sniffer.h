/* The link's CRC, which the DMA's sniffer works out in the course of a copy, at a byte a cycle. */
#ifndef PAPERS_SNIFFER_H
#define PAPERS_SNIFFER_H

#include "hardware/dma.h"

#include "engine/thumb.h"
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

#define SNIFFER_INLINE static inline __attribute__((always_inline))

SNIFFER_INLINE void sniffer_start(enum copy_kind kind, unsigned seed, void *to, const void *from,
                                  unsigned count)
{
    dma_channel_hw_t *channel = PINNED(&dma_hw->ch[DMA_CRC]);

    __compiler_memory_barrier();
    *PINNED(&dma_hw->sniff_data) = seed;
    channel->read_addr = (uintptr_t)from;
    channel->write_addr = (uintptr_t)to;
    channel->transfer_count = count;
    channel->ctrl_trig = kind;
}

SNIFFER_INLINE bool channel_is_busy(const dma_channel_hw_t *channel)
{
    return (int32_t)(channel->ctrl_trig << (31 - DMA_CH0_CTRL_TRIG_BUSY_LSB)) < 0;
}

SNIFFER_INLINE uint16_t sniffer_finish(void)
{
    for (const dma_channel_hw_t *channel = PINNED(&dma_hw->ch[DMA_CRC]); channel_is_busy(channel);)
        continue;
    __compiler_memory_barrier();
    return (uint16_t)*PINNED(&dma_hw->sniff_data);
}

#endif
