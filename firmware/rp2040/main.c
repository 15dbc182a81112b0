/* The box's main loop. One core polls while there is traffic, and sleeps until a wire moves. */
#include "hardware/irq.h"
#include "hardware/structs/nvic.h"
#include "hardware/structs/scb.h"
#include "hardware/sync.h"
#include "hardware/timer.h"
#include "hardware/watchdog.h"

#include "barrier.h"
#include "board.h"
#include "downlinks.h"
#include "uplink.h"
#include "wire_test.h"

enum {
    QUIET_LAPS = 144, /* before sleeping: about as long as a node takes to write a call */
    WAKE_ALARM = 2,
    WAKINGS = 1 << IO_IRQ_BANK0 | 1 << (TIMER_IRQ_0 + WAKE_ALARM),
    JUMPER_TICKS = 200 / BOARD_TICK_MS,
};

struct engine box;

static bool is_child;

static void pins_init(void)
{
    static const bool pulled_up[WIRES] = {PINMAP_PULL_MOSI, PINMAP_PULL_SCLK, PINMAP_PULL_CS};

    gpio_init(PINMAP_UPLINK_JUMPER);
    gpio_pull_up(PINMAP_UPLINK_JUMPER);
    for (unsigned port = 0; port < PINMAP_PORTS; port++) {
        for (unsigned wire = 0; wire < WIRES; wire++) {
            unsigned input = first_input(port) + wire;
            unsigned output = first_output(port) + wire;
            gpio_init(input);
            gpio_set_pulls(input, pulled_up[wire], !pulled_up[wire]);
            gpio_init(output);
            /* A weaker pad does not bring the cable to its level on the first edge. */
            gpio_set_drive_strength(output, GPIO_DRIVE_STRENGTH_12MA);
            gpio_set_dir(output, GPIO_OUT);
        }
        gpio_set_irq_enabled(first_input(port) + PINMAP_BIT_CS, EDGES, true);
    }
    busy_wait_us_32(20); /* for the jumper's pull */
}

/* These interrupts stay disabled. Becoming pending is enough to end a __wfe. */
static void waking_init(void)
{
    hardware_alarm_claim(WAKE_ALARM);
    hw_set_bits(&timer_hw->inte, 1U << WAKE_ALARM);
    scb_hw->scr |= M0PLUS_SCR_SEVONPEND_BITS;
}

static void forget_wakings(void)
{
    for (unsigned port = 0; port < PINMAP_PORTS; port++) {
        unsigned pin = first_input(port) + PINMAP_BIT_CS;
        io_rw_32 *latches = &io_bank0_hw->intr[pin / PINS_PER_IRQ_WORD];
        uint32_t edges = *latches & (uint32_t)EDGES << 4 * (pin % PINS_PER_IRQ_WORD);
        wire_test_selected |= (uint32_t)(edges != 0) << port;
        *latches = edges;
    }
    if (is_child)
        gpio_acknowledge_irq(first_input(PINMAP_UPLINK_PORT) + PINMAP_BIT_ATTN, EDGES);
    timer_hw->intr = 1U << WAKE_ALARM;
    irq_clear(IO_IRQ_BANK0);
    irq_clear(TIMER_IRQ_0 + WAKE_ALARM);
}

static void tick(void)
{
    static unsigned moved_ticks;

    downlinks_tick();
    if (is_child)
        uplink_tick();
    moved_ticks = gpio_get(PINMAP_UPLINK_JUMPER) == is_child ? moved_ticks + 1 : 0;
    if (moved_ticks == JUMPER_TICKS)
        watchdog_reboot(0, 0, 0);
}

/* False once nothing has happened for `laps`. */
static bool serve(unsigned laps)
{
    bool busy = is_child ? downlinks_serve(laps, UPLINK_PINS, uplink_resting_pins())
                         : downlinks_serve(laps, 0, 0);

    if (is_child)
        busy |= uplink_serve();
    if (board_has_work(&box)) {
        barrier_forget();
        busy |= board_attention;
        if (board_work())
            tick();
    }
    return busy;
}

static void doze(void)
{
    /*
     * An interrupt that was still raised when we cleared it stays pending, and wakes nobody. One
     * that only marks a USB frame leaves nothing to do, unless a message is waiting for it.
     */
    while (!(nvic_hw->ispr & WAKINGS) && !board_attention) {
        __wfe();
        if (engine_pending(&box) & 1U << ENGINE_USB_PORT)
            break;
    }
}

int main(void)
{
    pins_init();
    is_child = !gpio_get(PINMAP_UPLINK_JUMPER);
    engine_init(&box, is_child ? PINMAP_UPLINK_PORT : ENGINE_NO_PORT);
    sniffer_init();
    downlinks_init(is_child ? ALL_PORTS & ~(1U << PINMAP_UPLINK_PORT) : ALL_PORTS);
    if (is_child)
        uplink_init();
    board_init(&box, PINMAP_LED_DATA);
    waking_init();

    for (;;) {
        while (serve(QUIET_LAPS))
            continue;
        /* Whatever moved before this is seen by the laps that follow; the rest ends the sleep. */
        forget_wakings();
        if (is_child)
            timer_hw->alarm[WAKE_ALARM] = uplink_watch();
        if (!serve(1))
            doze();
    }
}
