#include "board.h"

#include "hardware/irq.h"
#include "hardware/timer.h"
#include "hardware/watchdog.h"

#include "leds.h"
#include "usb.h"

enum { WATCHDOG_MS = 500, TICK_US = BOARD_TICK_MS * 1000, TICK_ALARM = 3 };

volatile bool board_attention;

static volatile bool tick_due;
static struct engine *box;

static void on_tick(void)
{
    timer_hw->intr = 1U << TICK_ALARM;
    timer_hw->alarm[TICK_ALARM] = timer_hw->timerawl + TICK_US;
    tick_due = true;
    board_attention = true;
}

void board_init(struct engine *engine, unsigned led_pin)
{
    box = engine;
    leds_init(led_pin);
    usb_class_init();

    hardware_alarm_claim(TICK_ALARM);
    irq_set_exclusive_handler(TIMER_IRQ_0 + TICK_ALARM, on_tick);
    hw_set_bits(&timer_hw->inte, 1U << TICK_ALARM);
    irq_set_enabled(TIMER_IRQ_0 + TICK_ALARM, true);
    on_tick();
    watchdog_enable(WATCHDOG_MS, true);
}

bool board_work(void)
{
    bool ticked = false;

    if (board_attention) {
        board_attention = false;
        usb_class_serve();
        ticked = tick_due;
    }
    if (ticked) {
        tick_due = false;
        /* Fed here and not in the interrupt, so that a stuck main loop is caught. */
        watchdog_update();
        engine_tick(box, BOARD_TICK_MS);
        leds_refresh(box);
        usb_class_tick();
    }
    usb_class_transmit();
    return ticked;
}
