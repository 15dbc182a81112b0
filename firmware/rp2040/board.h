/* Everything on the board but the link: USB, the LEDs, the watchdog and the engine's clock. */
#ifndef PAPERS_BOARD_H
#define PAPERS_BOARD_H

#include <stdbool.h>

#include "engine/engine.h"

enum { BOARD_TICK_MS = 20 };

/* Set by interrupts when there is work. */
extern volatile bool board_attention;

/* Call it after the link has claimed its state machines: the LEDs take one that is left. */
void board_init(struct engine *engine, unsigned led_pin);

/*
 * Serves USB, and every BOARD_TICK_MS feeds the watchdog, ticks the engine and refreshes the LEDs.
 * Returns whether it ticked. It never waits. Call it on every turn of the main loop, after whatever
 * may have queued a message for the USB port. Anything that needs another call afterwards raises an
 * interrupt, so the loop may then sleep with __wfe.
 */
bool board_work(void);

static inline bool board_has_work(const struct engine *engine)
{
    return board_attention || engine_pending(engine) & 1U << ENGINE_USB_PORT;
}

#endif
