/* The box's main loop. One core polls while there is traffic, and sleeps until a wire moves. */
#include "hardware/irq.h"
#include "hardware/structs/nvic.h"
#include "hardware/structs/scb.h"
#include "hardware/sync.h"
#include "hardware/timer.h"
#include "hardware/watchdog.h"

#include "board.h"
#include "downlinks.h"
#include "engine/link/initiator.h"
#include "express.h"
#include "hold.h"
#include "uplink.h"

enum {
    QUIET_TURNS = 48,  /* before sleeping; enough for the last edge to have become a byte */
    QUIET_SPINS = 320, /* about as long, in express_watch() */
    WAKE_SPINS = 4,    /* from the first edge of a write to its event */
    WAKE_ALARM = 2,
    WAKINGS = 1 << IO_IRQ_BANK0 | 1 << (TIMER_IRQ_0 + WAKE_ALARM),
    JUMPER_TICKS = 200 / BOARD_TICK_MS,
};

struct engine box;

static bool is_child;
static uint32_t reported_waiting;

void box_rearm(void)
{
    if (barrier_ports) {
        barrier_disarm();
        if (is_child)
            uplink_disarmed();
        engine_wire_released(&box, barrier_new_releases());
        engine_wire_stopped(&box, barrier_waiting());
    }
    reported_waiting = 0;
    if (engine_wire_ports(&box)) {
        barrier_arm(engine_wire_ports(&box));
        if (is_child)
            uplink_armed();
    }
    hold_follow_barrier();
}

bool box_report_waiting(void)
{
    box_follow_arming();
    uint32_t waiting = barrier_ports ? barrier_waiting() : 0;

    if (waiting == reported_waiting)
        return false;
    reported_waiting = waiting;
    engine_wire_waiting(&box, waiting);
    box_follow_arming();
    return true;
}

static void init_pins(void)
{
    static const bool pulled_up[WIRES] = {PINMAP_PULL_DATA, PINMAP_PULL_STROBE, PINMAP_PULL_ARRIVE};

    gpio_init(PINMAP_UPLINK_JUMPER);
    gpio_pull_up(PINMAP_UPLINK_JUMPER);
    for (unsigned port = 0; port < PINMAP_PORTS; port++) {
        for (unsigned wire = 0; wire < WIRES; wire++) {
            unsigned input = first_input(port) + wire;
            unsigned output = first_output(port) + wire;
            gpio_init(input);
            gpio_set_pulls(input, pulled_up[wire], !pulled_up[wire]);
            gpio_set_irq_enabled(input, EDGES, true);
            gpio_init(output);
            /* A weaker pad does not bring the cable to its level on the first edge. */
            gpio_set_drive_strength(output, GPIO_DRIVE_STRENGTH_12MA);
            gpio_set_dir(output, GPIO_OUT);
        }
    }
    busy_wait_us_32(20); /* for the jumper's pull */
}

/* These interrupts stay disabled. Becoming pending is enough to end a __wfe. */
static void init_waking(void)
{
    hardware_alarm_claim(WAKE_ALARM);
    hw_set_bits(&timer_hw->inte, 1U << WAKE_ALARM);
    scb_hw->scr |= M0PLUS_SCR_SEVONPEND_BITS;
}

static void forget_wakings(void)
{
    for (unsigned word = 0; word <= PINMAP_PORT3_ARRIVE / PINS_PER_IRQ_WORD; word++)
        io_bank0_hw->intr[word] = UINT32_MAX;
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
    box_report_waiting();
    moved_ticks = gpio_get(PINMAP_UPLINK_JUMPER) == is_child ? moved_ticks + 1 : 0;
    if (moved_ticks == JUMPER_TICKS)
        watchdog_reboot(0, 0, 0);
}

static inline bool turn(void)
{
    bool busy = downlinks_poll();

    if (is_child)
        busy |= uplink_poll();
    if (board_poll(&box)) {
        tick();
        busy = true;
    }
    return busy;
}

static bool stays_quiet(unsigned turns)
{
    while (turns--)
        if (turn())
            return false;
    return true;
}

static bool falls_quiet(void)
{
    if (turn())
        return false;

    uint32_t idle = express_idle_ports();
    return idle ? !express_watch(idle, QUIET_SPINS) : stays_quiet(QUIET_TURNS);
}

static void doze(void)
{
    uint32_t idle = express_idle_ports();

    if (is_child && uplink_needs_watching())
        timer_hw->alarm[WAKE_ALARM] = timer_hw->timerawl + LINK_WATCH_US;
    /*
     * An interrupt that was still raised when we cleared it stays pending, and wakes nobody. One
     * that only marks a USB frame leaves nothing to do, unless a message is waiting for it.
     */
    while (!(nvic_hw->ispr & WAKINGS) && !board_attention) {
        __wfe();
        if (engine_pending(&box) & 1U << ENGINE_USB_PORT)
            break;
    }
    if (idle)
        express_watch(idle, WAKE_SPINS);
}

int main(void)
{
    init_pins();
    is_child = !gpio_get(PINMAP_UPLINK_JUMPER);
    uint32_t served = is_child ? ALL_PORTS & ~(1U << PINMAP_UPLINK_PORT) : ALL_PORTS;

    engine_init(&box, is_child ? PINMAP_UPLINK_PORT : ENGINE_NO_PORT);
    engine_wire_capable(&box, ALL_PORTS);
    barrier_init(is_child);
    downlinks_init(served);
    if (is_child)
        uplink_init();
    board_init(&box, PINMAP_LED_DATA);
    init_waking();

    for (;;) {
        if (!falls_quiet())
            continue;
        hold_lift_if_in_step();
        /* Whatever moved before this is seen by the turns that follow; the rest ends the sleep. */
        forget_wakings();
        if (!box_report_waiting() && stays_quiet(2))
            doze();
    }
}
