/* What the parts of the guest's kernel module share. */
#ifndef TESTS_GUEST_RIG_MODULE_H
#define TESTS_GUEST_RIG_MODULE_H

#include <linux/gpio/driver.h>
#include <linux/module.h>
#include <linux/spi/spi.h>

#include "pinmap.h"

enum { CHIPS = 4, LINES = 32, WIRES = 3, SHIFT_MAX = 255 };

/* To the bridge: the verb, the chip in two bits, and three wires. A tick has five bits of ms. */
enum verb { VERB_WRITE, VERB_DRIVE, VERB_PULL_DOWN, VERB_READ, VERB_WATCH, VERB_TICK, VERB_SHIFT };

struct rig_chip {
    struct gpio_chip gpio;
    struct spi_controller *spi;
    u32 latch, outputs, pulled_down, watched;
    const char *names[LINES];
    char name_text[LINES][12];
};

extern struct rig_chip chips[CHIPS];
extern unsigned lines[2 * WIRES];

/* rig_uart.c */
int uart_open(void);
void uart_close(void);
void clock_start(void);
void clock_stop(void);
void say(const struct rig_chip *chip, enum verb verb, u32 bits);
void change(struct rig_chip *chip, enum verb verb, u32 *state, u32 mask, u32 bits);
u32 read_levels(const struct rig_chip *chip);
void shift(const struct rig_chip *chip, unsigned mode, unsigned period_ns, const u8 *out, u8 *in,
           unsigned length);

/* rig_spi.c */
int add_controller(struct rig_chip *chip, struct device *parent);

#endif
