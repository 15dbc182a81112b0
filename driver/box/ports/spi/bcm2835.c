/*
 * SPI0 of a Raspberry Pi 3 or 4. With DMAEN set, the FIFO takes 32-bit words from the processor
 * too, low byte first; the first word of a transfer sets DLEN and starts it; there is no idle clock
 * between bytes; and ADCS raises CS at the end.
 */
#include "driver/box/ports/gpio/bus.h"
#include "driver/box/ports/gpio/wired.h"

enum { BCM_CS, BCM_FIFO, BCM_CLK };

enum {
    BCM_NO_SLAVE = 2, /* a chip select that has no pin */
    BCM_MODE_3 = 3 << 2,
    BCM_CLEAR_FIFOS = 3 << 4,
    BCM_TA = 1 << 7,
    BCM_DMAEN = 1 << 8,
    BCM_ADCS = 1 << 11,
    BCM_DONE = 1 << 16, /* Linux's driver found that it must be written after each transfer */
    BCM_AT_REST = BCM_MODE_3 | BCM_CLEAR_FIFOS | BCM_DMAEN | BCM_ADCS | BCM_DONE,
    BCM_DLEN_SHIFT = 16,

    BCM_TRIAL_DIVISOR = 1024,
    BCM_TRIAL_LIMIT_NS = 5000000,
    BCM_TRIALS = 3,
};

/* It leaves what came in the FIFO. Gives whether it ended within `limit_ns`. */
static inline void bcm_shift(struct wired_port *wired, unsigned slave, const uint32_t *words,
                             unsigned count, unsigned limit_ns, uint32_t *done)
{
    volatile uint32_t *spi = wired->spi;

    bus_store(spi + BCM_FIFO, count << BCM_DLEN_SHIFT | BCM_TA | BCM_MODE_3 | slave, 1);
    for (unsigned i = 0; i * 4 < count; i++)
        bus_store(spi + BCM_FIFO, words ? words[i] : 0, 1);
    bus_poll(spi + BCM_CS, done, BCM_DONE, 0, (int32_t)limit_ns, wired->layout.load_ns);
}

static inline void bcm_transfer(struct wired_port *wired, const uint32_t *out, uint32_t *in,
                                unsigned count, unsigned period_ns)
{
    volatile uint32_t *spi = wired->spi;
    uint32_t done;

    /* The divisor must be even. */
    if (period_ns != wired->period_ns) {
        wired->period_ns = period_ns;
        bus_store(spi + BCM_CLK, (period_ns * wired->layout.core_mhz + 1999) / 2000 * 2, 1);
    }
    /* A core clock that is not pinned may have fallen to a third. */
    bcm_shift(wired, 0, out, count, count * 8 * period_ns * 8, &done);
    for (unsigned i = 0; in && i * 4 < count; i++)
        bus_load(spi + BCM_FIFO, &in[i]);
    bus_store(spi + BCM_CS, BCM_AT_REST, 1);
    bus_finish();
}

static int bcm_write(struct link_port *port, const void *bytes, unsigned count, unsigned period_ns)
{
    bcm_transfer(wired_of(port), bytes, NULL, count, period_ns);
    return 0;
}

static int bcm_read(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    bcm_transfer(wired_of(port), NULL, bytes, count, period_ns);
    return (int)count;
}

/* Only a process that died or was stopped leaves a transfer unfinished, and that is cut short. */
static void bcm_resume(struct link_port *port)
{
    wired_of(port)->period_ns = 0;
    bus_store(wired_of(port)->spi + BCM_CS, BCM_AT_REST, 1);
}

static int64_t bcm_time_bytes(struct wired_port *wired, unsigned count)
{
    int64_t least = BCM_TRIAL_LIMIT_NS;

    for (int trial = 0; trial < BCM_TRIALS; trial++) {
        uint32_t done;
        int64_t began = clock_now();
        bcm_shift(wired, BCM_NO_SLAVE, NULL, count, BCM_TRIAL_LIMIT_NS, &done);
        bcm_resume(&wired->port);
        bus_finish();
        if (!done)
            return 0;
        least = clock_min(least, clock_now() - began);
    }
    return least;
}

/* Models and config.txt set it differently, and only root may ask, so four more bytes are timed. */
uint32_t bcm2835_measure_mhz(struct wired_port *wired)
{
    bcm_resume(&wired->port);
    bus_store(wired->spi + BCM_CLK, BCM_TRIAL_DIVISOR, 1);

    int64_t ns = bcm_time_bytes(wired, 8) - bcm_time_bytes(wired, 4);
    int64_t tens = ns > 0 ? (INT64_C(100) * 32 * BCM_TRIAL_DIVISOR + ns / 2) / ns : 0;

    return (uint32_t)clock_min(tens, 100) * 10;
}

void bcm2835_start(struct wired_port *wired)
{
    wired->port.write = bcm_write;
    wired->port.read = bcm_read;
    wired->port.resume = bcm_resume;
}
