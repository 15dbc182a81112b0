/*
 * How a port reaches its registers. emu/emu_port.c has its own form of each of these, and compiles
 * the ports a second time over them.
 */
#ifndef DRIVER_BOX_PORTS_GPIO_BUS_H
#define DRIVER_BOX_PORTS_GPIO_BUS_H

#include "driver/os/clock.h"

static inline void bus_store(volatile uint32_t *at, uint32_t value, unsigned times)
{
    while (times--)
        *at = value;
}

/* The value may be used only after bus_finish(). */
static inline void bus_load(const volatile uint32_t *at, uint32_t *value)
{
    *value = *at;
}

/* Loads from two of Broadcom's peripherals can come back out of order. */
static inline void bus_finish(void)
{
#if defined(__aarch64__) || (defined(__ARM_ARCH) && __ARM_ARCH >= 7)
    __asm__ volatile("dmb osh" ::: "memory");
#endif
}

/* Loads until the bits in `mask` differ from `seen`, or for `ns`, counted at `lap_ns` a load. */
static inline void bus_poll(const volatile uint32_t *at, uint32_t *value, uint32_t mask,
                            uint32_t seen, int32_t ns, int32_t lap_ns)
{
    uint32_t bits = *at & mask;

    while (bits == seen && (ns -= lap_ns) > 0)
        bits = *at & mask;
    *value = bits;
}

static inline int64_t bus_mark(void)
{
    return clock_now();
}

/* Spins until `ns` after the latest mark. */
static inline void bus_spin(int64_t mark, uint32_t ns)
{
    while (clock_now() - mark < ns)
        continue;
}

#endif
