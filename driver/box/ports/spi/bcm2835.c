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
    BCM_MOST_PERIODS = LINK_TRANSFER_MAX * 8 * 8, /* a core clock that is not pinned may fall */
    BCM_QUICK_PERIOD_NS = 32,
    BCM_MOST_UNFINISHED_NS = 2000,

    BCM_TRIAL_DIVISOR = 1024,
    BCM_TRIALS = 3,
    BCM_LEAST_MHZ = 50,
    BCM_MOST_MHZ = 1000,
};

/* It gives up if another process ends the transfer, or after `ns`. */
INLINE void bcm_await_end(struct wired_port *wired, unsigned ns, uint32_t *status)
{
    bus_poll(wired->spi + BCM_CS, status, BCM_DONE | BCM_TA, BCM_TA, (int32_t)ns,
             wired->layout.load_ns);
}

INLINE void bcm_rest(struct wired_port *wired)
{
    bus_store(wired->spi + BCM_CS, BCM_AT_REST, 1);
    bus_finish();
}

/* The controller rounds an odd divisor down. */
INLINE void bcm_start(struct wired_port *wired, unsigned slave, unsigned count, unsigned period_ns)
{
    uint32_t status;

    if (UNLIKELY(wired->unfinished)) {
        wired->unfinished = false;
        if (!(atomic_load_explicit(&wired->changed, memory_order_relaxed) &
              wired->pins[LINK_RELEASE]))
            bcm_await_end(wired, BCM_MOST_UNFINISHED_NS, &status);
        bcm_rest(wired);
    }
    bus_store(wired->spi + BCM_CLK, (period_ns * wired->layout.cycles_a_ns + 2 * CYCLE - 1) / CYCLE,
              1);
    bus_store(wired->spi + BCM_FIFO, count << BCM_DLEN_SHIFT | BCM_TA | BCM_MODE_3 | slave, 1);
}

/* One quick byte has ended by the time that RELEASE answers it, which saves a look at DONE. */
static int bcm_write(struct link_port *port, const void *bytes, unsigned count, unsigned period_ns)
{
    struct wired_port *wired = wired_of(port);
    const uint32_t *words = bytes;
    uint32_t status;

    bcm_start(wired, 0, count, period_ns);
    bus_store(wired->spi + BCM_FIFO, *words, 1);
    if (count == 1 && period_ns <= BCM_QUICK_PERIOD_NS) {
        wired->unfinished = true;
        atomic_store_explicit(&wired->changed, 0, memory_order_relaxed);
        return 0;
    }
    for (size_t i = 4; i < count; i += 4)
        bus_store(wired->spi + BCM_FIFO, words[i / 4], 1);
    bcm_await_end(wired, period_ns * BCM_MOST_PERIODS, &status);
    bcm_rest(wired);
    return 0;
}

INLINE void bcm_take(struct wired_port *wired, unsigned slave, uint32_t *words, unsigned count,
                     unsigned period_ns)
{
    uint32_t status;

    bcm_start(wired, slave, count, period_ns);
    bus_store(wired->spi + BCM_FIFO, 0, 1);
    for (size_t i = 4; i < count; i += 4)
        bus_store(wired->spi + BCM_FIFO, 0, 1);
    bcm_await_end(wired, period_ns * BCM_MOST_PERIODS, &status);
    bus_load(wired->spi + BCM_FIFO, words);
    for (size_t i = 4; i < count; i += 4)
        bus_load(wired->spi + BCM_FIFO, &words[i / 4]);
    bcm_rest(wired);
}

static int bcm_read(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    bcm_take(wired_of(port), 0, bytes, count, period_ns);
    return (int)count;
}

/* A longer transfer than that byte is a dead or stopped process's, and is cut short. */
static void bcm_resume(struct link_port *port)
{
    struct wired_port *wired = wired_of(port);
    uint32_t status;

    wired->unfinished = false;
    bcm_await_end(wired, BCM_MOST_UNFINISHED_NS, &status);
    bcm_rest(wired);
}

static int64_t bcm_time_bytes(struct wired_port *wired, unsigned count)
{
    int64_t least = INT32_MAX;

    for (int trial = 0; trial < BCM_TRIALS; trial++) {
        uint32_t words[2];
        int64_t began = clock_now();
        bcm_take(wired, BCM_NO_SLAVE, words, count, BCM_TRIAL_DIVISOR);
        least = clock_min(least, clock_now() - began);
    }
    return least;
}

/* Models and config.txt set it differently, and only root may ask, so four more bytes are timed. */
bool bcm2835_measure_clock(struct wired_port *wired)
{
    wired->layout.cycles_a_ns = CYCLE;
    bcm_resume(&wired->port);

    int64_t ns = bcm_time_bytes(wired, 8) - bcm_time_bytes(wired, 4);
    int64_t mhz = ns > 0 ? (INT64_C(100) * 32 * BCM_TRIAL_DIVISOR + ns / 2) / ns * 10 : 0;

    wired->layout.cycles_a_ns = (uint32_t)(mhz * CYCLE / 1000);
    return mhz >= BCM_LEAST_MHZ && mhz <= BCM_MOST_MHZ;
}

void bcm2835_start(struct wired_port *wired)
{
    wired->port.write = bcm_write;
    wired->port.read = bcm_read;
    wired->port.resume = bcm_resume;
}
