/* A Raspberry Pi's GPIO registers, mapped. Only levels are touched: the kernel sets up the lines.
 */
#ifndef DRIVER_BOX_PORTS_GPIO_REGISTERS_H
#define DRIVER_BOX_PORTS_GPIO_REGISTERS_H

#include "gpio.h"

struct gpio_registers {
    void *window; /* NULL if they are not mapped */
    size_t size;
    volatile uint32_t *set, *clear, *levels;
    uint32_t outputs[PAPERS_PINS_ALL + 1]; /* the register's bits for each state of the wires */
    uint8_t inputs[GPIO_WIRES];
    uint32_t store_ps; /* as measured: no store to them takes less */
};

/* Which kind of Raspberry Pi has a GPIO chip with this label, or -1. */
int gpio_registers_model(const char *label);

/* Maps the registers of lines that have been requested, if it can. `how` says how that went. */
void gpio_registers_map(struct gpio_registers *registers, int model,
                        const uint32_t offsets[GPIO_DIRECTIONS][GPIO_WIRES], char *how,
                        size_t size);

void gpio_registers_unmap(struct gpio_registers *registers);

/* Another process may have moved the lines, so all three are set each time. */
static inline void gpio_registers_write(const struct gpio_registers *registers, unsigned wires)
{
    uint32_t high = registers->outputs[wires];
    uint32_t low = registers->outputs[wires ^ PAPERS_PINS_ALL];

    if (low)
        *registers->clear = low;
    if (high)
        *registers->set = high;
}

static inline unsigned gpio_registers_read(const struct gpio_registers *registers)
{
    uint32_t levels = *registers->levels;
    const uint8_t *at = registers->inputs;

    return (levels >> at[0] & 1) | (levels >> at[1] & 1) << 1 | (levels >> at[2] & 1) << 2;
}

/*
 * Stores queue up on their way, over PCIe above all, so a delay in the processor may not reach the
 * pins. Stores that change nothing take their time at the far end, and in order.
 */
static inline void gpio_registers_pad(const struct gpio_registers *registers, uint32_t gap_ns)
{
    for (uint32_t passed = 0; passed < gap_ns * 1000; passed += registers->store_ps)
        *registers->set = 0;
}

#endif
