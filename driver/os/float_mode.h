/*
 * Each node folds for itself, so one that rounds another way, or flushes tiny numbers to zero as
 * -ffast-math does, would get other bits than the rest. These put the unit in its IEEE mode.
 */
#ifndef DRIVER_OS_FLOAT_MODE_H
#define DRIVER_OS_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t float_mode;

#if defined(__x86_64__)
#define FLOAT_MODE_ODD_BITS 0xE040 /* flush to zero, rounding, denormals are zero */
#define float_mode_read(mode) ((mode) = __builtin_ia32_stmxcsr())
#define float_mode_write(mode) __builtin_ia32_ldmxcsr((unsigned)(mode))
#elif defined(__aarch64__)
#define FLOAT_MODE_ODD_BITS 0x01C00000 /* flush to zero, rounding */
#define float_mode_read(mode) __asm__ volatile("mrs %0, fpcr" : "=r"(mode))
#define float_mode_write(mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory")
#elif defined(__ARM_FP)
#define FLOAT_MODE_ODD_BITS 0x01C00000
#define float_mode_read(mode) __asm__ volatile("vmrs %0, fpscr" : "=r"(mode))
#define float_mode_write(mode) __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory")
#else
#define FLOAT_MODE_ODD_BITS 0
#define float_mode_read(mode) ((mode) = 0)
#define float_mode_write(mode) ((void)(mode))
#endif

static inline bool float_mode_is_standard(void)
{
    float_mode mode;
    float_mode_read(mode);
    return !(mode & FLOAT_MODE_ODD_BITS);
}

/* Gives what to restore: 0 if the mode was standard already. */
static inline float_mode float_mode_standardise(void)
{
    float_mode mode;
    float_mode_read(mode);
    if (!(mode & FLOAT_MODE_ODD_BITS))
        return 0;
    float_mode_write(mode & ~(float_mode)FLOAT_MODE_ODD_BITS);
    return mode;
}

static inline void float_mode_restore(float_mode mode)
{
    if (mode)
        float_mode_write(mode);
}

#endif
