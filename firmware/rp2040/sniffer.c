#include "sniffer.h"

#include "engine/link/frame.h"

void sniffer_init(void)
{
    dma_sniffer_enable(DMA_CRC, DMA_SNIFF_CTRL_CALC_VALUE_CRC16, false);
}

unsigned link_crc(unsigned seed, const void *bytes, unsigned count)
{
    uint8_t sink;

    sniffer_start(COPY_NOWHERE, seed, &sink, bytes, count);
    return sniffer_finish();
}
