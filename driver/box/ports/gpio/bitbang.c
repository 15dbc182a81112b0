/* SPI mode 3 on any GPIO lines, with the processor making every edge. */
#include "bus.h"
#include "wired.h"

enum { SYSTEM_CALL_NS = 100 /* none is quicker */ };

/*
 * Sets the outputs in `high`, clears the others, and holds them for `ns`. Stores queue on their
 * way, over PCIe above all, so a delay in the processor may not reach the pins. Repeating one does.
 */
static int put_outputs(const struct wired_port *wired, uint32_t high, unsigned ns)
{
    const uint32_t *bits = wired->bits[GPIO_OUT];
    uint32_t low = (bits[PINMAP_BIT_MOSI] | bits[PINMAP_BIT_SCLK] | bits[PINMAP_BIT_CS]) & ~high;

    if (!wired->window) {
        int result = gpio_lines_write(&wired->lines[GPIO_OUT], high);
        if (ns > SYSTEM_CALL_NS)
            bus_spin(bus_mark(), ns);
        return result;
    }
    unsigned stores = (ns - 1) / (unsigned)wired->layout.store_ns + 1;
    if (high & bits[PINMAP_BIT_SCLK]) {
        bus_store(wired->set, high, stores);
    } else {
        bus_store(wired->clear, low, high ? 1 : stores);
        bus_store(wired->set, high, high ? stores : 0);
    }
    return 0;
}

/* The box puts out its next bit after each rising edge, so MISO is sampled just before one. */
static int shift_bits(struct wired_port *wired, const uint8_t *out, uint8_t *in, unsigned count,
                      unsigned period_ns)
{
    const uint32_t *bits = wired->bits[GPIO_OUT];
    uint32_t clock = bits[PINMAP_BIT_SCLK], idle = clock | bits[PINMAP_BIT_CS];
    uint32_t samples[LINK_TRANSFER_MAX * 8];
    unsigned half = (period_ns + 1) / 2;

    /* A process that died may have left the lines anywhere. */
    int result = put_outputs(wired, idle, period_ns);
    if (wired->window)
        bus_store(wired->clear, bits[PINMAP_BIT_CS], 1);
    put_outputs(wired, clock, half);
    for (unsigned bit = 0; bit < count * 8 && result >= 0; bit++) {
        uint32_t data = out && out[bit / 8] << bit % 8 & 0x80 ? bits[PINMAP_BIT_MOSI] : 0;
        result = put_outputs(wired, data, half);
        if (in && wired->window)
            bus_load(wired->levels, &samples[bit]);
        else if (in)
            samples[bit] = (uint32_t)(result = gpio_lines_read(&wired->lines[GPIO_IN]));
        put_outputs(wired, data | clock, half);
    }
    put_outputs(wired, idle, 1);
    bus_finish();
    for (unsigned bit = 0; in && bit < count * 8 && result >= 0; bit++)
        in[bit / 8] = (uint8_t)((bit % 8 ? in[bit / 8] << 1 : 0) |
                                !!(samples[bit] & wired->bits[GPIO_IN][PINMAP_BIT_MISO]));
    return result < 0 ? result : (int)count;
}

static int bitbang_write(struct link_port *port, const void *bytes, unsigned count,
                         unsigned period_ns)
{
    int result = shift_bits(wired_of(port), bytes, NULL, count, period_ns);

    return result < 0 ? result : 0;
}

static int bitbang_read(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    return shift_bits(wired_of(port), NULL, bytes, count, period_ns);
}

void bitbang_start(struct wired_port *wired)
{
    wired->port.write = bitbang_write;
    wired->port.read = bitbang_read;
}
