/*
 * SPI0 of a Raspberry Pi 5: a DesignWare controller in RP1, behind PCIe. Stores are posted and a
 * load takes a microsecond, so it goes by the clock and never asks for status. Stores and loads
 * arrive in order and about equally late; where they do not, a frame fails its CRC and is sent
 * again.
 */
#include "driver/box/ports/gpio/bus.h"
#include "driver/box/ports/gpio/wired.h"

#include <endian.h>

enum { DW_CTRLR0 = 0, DW_SSIENR = 2, DW_SER = 4, DW_BAUDR = 5, DW_DR = 24 };

enum {
    DW_MODE_3 = 3 << 6,
    DW_FRAME_BITS_SHIFT = 16,
    DW_CLOCK_NS = 5, /* RP1's system clock is fixed */
    DW_SPARE_PERIODS = 2,
    /* The box takes this long to answer, and a look at the pins that is too early costs a load. */
    DW_ANSWER_NS = 330,
};

/* Starts `frames` of `bits` each, and gives the period. CS rises as soon as the FIFO is empty,
so the slave is enabled only once all are in. */
INLINE unsigned dw_begin(volatile uint32_t *spi, const uint32_t *words, unsigned frames,
                         unsigned bits, unsigned period_ns)
{
    unsigned divisor = (period_ns + 2 * DW_CLOCK_NS - 1) / (2 * DW_CLOCK_NS) * 2;

    bus_store(spi + DW_SSIENR, 0, 1);
    bus_store(spi + DW_CTRLR0, (bits - 1) << DW_FRAME_BITS_SHIFT | DW_MODE_3, 1);
    bus_store(spi + DW_BAUDR, divisor, 1);
    bus_store(spi + DW_SER, 0, frames > 1);
    bus_store(spi + DW_SSIENR, 1, 1);
    for (unsigned i = 0; i < frames; i++)
        bus_store(spi + DW_DR, words ? be32toh(words[i]) >> (32 - bits) : 0, 1);
    bus_store(spi + DW_SER, 1, frames > 1);
    return divisor * DW_CLOCK_NS;
}

static int dw_write(struct link_port *port, const void *bytes, unsigned count, unsigned period_ns)
{
    unsigned frames = (count + 3) / 4, bits = frames == 1 ? count * 8 : 32;
    unsigned period = dw_begin(wired_of(port)->spi, bytes, frames, bits, period_ns);

    bus_spin(bus_mark(), (frames * bits + DW_SPARE_PERIODS) * period + DW_ANSWER_NS);
    bus_finish();
    return 0;
}

/* It takes the fewest frames that hold `count` bytes, and shorter ones if they then fit exactly. */
static int dw_read(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    volatile uint32_t *spi = wired_of(port)->spi;
    uint32_t words[LINK_TRANSFER_MAX / 4];
    unsigned frames = (count + 3) / 4, bits = count * 8 % frames ? 32 : count * 8 / frames;
    unsigned period = dw_begin(spi, NULL, frames, bits, period_ns);
    int64_t began = bus_mark();

    for (unsigned i = 0; i < frames; i++) {
        bus_spin(began, ((i + 1) * bits + DW_SPARE_PERIODS) * period);
        bus_load(spi + DW_DR, &words[i]);
    }
    bus_finish();

    uint8_t *to = bytes;
    uint64_t held = 0;
    for (unsigned i = 0, spare = 0; i < frames; i++) {
        held = held << bits | words[i];
        for (spare += bits; spare >= 8; spare -= 8)
            *to++ = (uint8_t)(held >> (spare - 8));
    }
    return (int)(frames * bits / 8);
}

static void dw_resume(struct link_port *port)
{
    bus_store(wired_of(port)->spi + DW_SSIENR, 0, 1);
    bus_store(wired_of(port)->spi + DW_SER, 1, 1);
}

void rp1_start(struct wired_port *wired)
{
    wired->port.write = dw_write;
    wired->port.read = dw_read;
    wired->port.resume = dw_resume;
}
