/*
 * What the ports on a host's pins share: ATTN and RELEASE, and the GPIO registers. Their offsets
 * are those of Linux's pinctrl-bcm2835.c and pinctrl-rp1.c. Only levels are touched.
 */
#include "wired.h"

#include "bus.h"

enum {
    BUSY_POLL_NS = 200000, /* beyond LINK_SPIN_NS, while the box has been answering */
    NAP_NS = 200000,       /* between two looks, on a chip that reports no edges */
    /* Another process may take the edge that we sleep for, or switch edges off. */
    LONGEST_SLEEP_NS = 10000000,
    QUICK_WAITS_TO_UNWATCH = 4,
    PATIENCE_NS = 200000,
    KERNEL_PATIENCE_NS = 2000000,
    TRIALS = 3,
    TRIAL_ACCESSES = 64,
};

#define RELAXED(operation, ...) atomic_##operation##_explicit(__VA_ARGS__, memory_order_relaxed)

INLINE int poll_pins(struct wired_port *wired, bool mapped, unsigned seen, int64_t ns)
{
    uint32_t mask = wired->pins[LINK_ATTN | LINK_RELEASE], before = wired->pins[seen], bits;

    if (mapped) {
        bus_poll(wired->levels, &bits, mask, before, (int32_t)ns, wired->layout.load_ns);
        bus_finish();
    } else {
        int result = gpio_lines_poll(&wired->lines[GPIO_IN], mask, before, (int32_t)ns);
        if (result < 0)
            return result;
        bits = (uint32_t)result;
    }
    if (UNLIKELY(bits == before))
        return (int)seen;
    bits ^= before;
    RELAXED(store, &wired->changed, bits);
    if (LIKELY(bits == wired->pins[LINK_RELEASE]))
        return (int)seen ^ LINK_RELEASE;
    return (int)seen ^ (bits == mask ? LINK_ATTN | LINK_RELEASE : LINK_ATTN);
}

/* Edges are switched on before the last look at the levels, so that none falls between the two. */
OUT_OF_LINE int await_long(struct wired_port *wired, unsigned seen, int64_t limit_ns)
{
    const struct gpio_lines *inputs = &wired->lines[GPIO_IN];
    int64_t began = clock_now(), left;
    int64_t polled = RELAXED(load, &wired->quiet) ? 0 : clock_min(limit_ns, BUSY_POLL_NS);
    int pins = poll_pins(wired, wired->window, seen, polled);

    while (pins == (int)seen && limit_ns > polled &&
           (left = limit_ns - (clock_now() - began)) > 0) {
        if (gpio_lines_watch(inputs, true) < 0) {
            clock_sleep(clock_min(left, NAP_NS));
        } else {
            RELAXED(store, &wired->watch_credit, QUICK_WAITS_TO_UNWATCH);
            if (poll_pins(wired, wired->window, seen, 0) == (int)seen)
                gpio_lines_await_edge(inputs, clock_min(left, LONGEST_SLEEP_NS));
        }
        pins = poll_pins(wired, wired->window, seen, 0);
    }
    RELAXED(store, &wired->quiet, pins == (int)seen);
    return pins;
}

/* Each edge costs an interrupt, but switching them off is slow, so it waits for a busy cable. */
OUT_OF_LINE int note_quick_wait(struct wired_port *wired, int pins)
{
    RELAXED(store, &wired->quiet, false);
    if (RELAXED(fetch_sub, &wired->watch_credit, 1) == 1)
        gpio_lines_watch(&wired->lines[GPIO_IN], false);
    return pins;
}

INLINE int await_pins(struct wired_port *wired, bool mapped, unsigned seen, int64_t limit_ns)
{
    int pins = poll_pins(wired, mapped, seen, clock_min(limit_ns, LINK_SPIN_NS));

    if (UNLIKELY(pins == (int)seen))
        return limit_ns > LINK_SPIN_NS ? await_long(wired, seen, limit_ns - LINK_SPIN_NS) : pins;
    return RELAXED(load, &wired->watch_credit) > 0 ? note_quick_wait(wired, pins) : pins;
}

static int await_registers(struct link_port *port, unsigned seen, int64_t limit_ns)
{
    return await_pins(wired_of(port), true, seen, limit_ns);
}

static int await_lines(struct link_port *port, unsigned seen, int64_t limit_ns)
{
    return await_pins(wired_of(port), false, seen, limit_ns);
}

static int64_t read_clock(struct link_port *port)
{
    (void)port;
    return clock_now();
}

void wired_start(struct wired_port *wired)
{
    /* RP1's outputs are set and cleared through aliases of one register. */
    static const struct {
        unsigned set, clear, levels;
    } offsets[] = {[PI_BROADCOM] = {0x1c, 0x28, 0x34}, [PI_RP1] = {0x12000, 0x13000, 0x10008}};
    const struct wired_layout *layout = &wired->layout;
    int first = gpio_first_wire(layout->kind != WIRED_GPIO, GPIO_IN);

    if (wired->window) {
        wired->set = wired->window + offsets[layout->chip].set / sizeof(uint32_t);
        wired->clear = wired->window + offsets[layout->chip].clear / sizeof(uint32_t);
        wired->levels = wired->window + offsets[layout->chip].levels / sizeof(uint32_t);
    }
    for (int direction = 0; direction < GPIO_DIRECTIONS; direction++)
        for (int wire = first; wire < GPIO_WIRES; wire++)
            wired->bits[direction][wire] =
                1U << (wired->window ? layout->offsets[direction][wire] : (unsigned)(wire - first));
    for (unsigned pins = 0; pins <= (LINK_ATTN | LINK_RELEASE); pins++)
        wired->pins[pins] = (pins & LINK_ATTN ? wired->bits[GPIO_IN][PINMAP_BIT_ATTN] : 0) |
                            (pins & LINK_RELEASE ? wired->bits[GPIO_IN][PINMAP_BIT_RELEASE] : 0);
    wired->port.wait = wired->window ? await_registers : await_lines;
    wired->port.now = read_clock;
    wired->port.patience_ns =
        wired->window && layout->kind != WIRED_SPIDEV ? PATIENCE_NS : KERNEL_PATIENCE_NS;
    if (layout->kind == WIRED_SPI0)
        (layout->chip == PI_RP1 ? rp1_start : bcm2835_start)(wired);
    else
        (layout->kind == WIRED_GPIO ? bitbang_start : spidev_start)(wired);
}

/* The quickest trial is the one that nothing disturbed. A load waits for the stores to land. */
static int32_t time_accesses(struct wired_port *wired, unsigned stores, unsigned loads)
{
    int64_t least = INT32_MAX;
    uint32_t value;

    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t began = clock_now();
        if (stores)
            bus_store(wired->set, 0, stores);
        for (unsigned i = 0; i < loads; i++)
            bus_load(wired->levels ? wired->levels : wired->spi, &value);
        bus_finish();
        least = clock_min(least, clock_now() - began);
    }
    return (int32_t)least;
}

static int32_t time_of_one(struct wired_port *wired, unsigned stores, unsigned loads)
{
    int32_t ns = time_accesses(wired, stores, loads + 1) - time_accesses(wired, 0, 1);

    return ns < TRIAL_ACCESSES ? 1 : ns / TRIAL_ACCESSES;
}

int wired_prepare(struct wired_port *wired)
{
    struct wired_layout *layout = &wired->layout;

    layout->maps_lines = wired->window != NULL;
    if (wired->window || wired->spi)
        layout->load_ns = time_of_one(wired, 0, TRIAL_ACCESSES);
    if (wired->window && layout->kind == WIRED_GPIO)
        layout->store_ns = time_of_one(wired, TRIAL_ACCESSES, 0);
    if (wired->port.resume)
        wired->port.resume(&wired->port);
    if (layout->kind == WIRED_SPI0 && layout->chip == PI_BROADCOM && !bcm2835_measure_clock(wired))
        return fault_set(PAPERS_EBOX, "the SPI controller has no clock: run `sudo papers setup` "
                                      "again, and restart the machine");
    return 0;
}
