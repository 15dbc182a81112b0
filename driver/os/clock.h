/* Real time, and the ways to let it pass. */
#ifndef DRIVER_OS_CLOCK_H
#define DRIVER_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Monotonic nanoseconds. */
static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The host's crystal, which NTP does not steer. */
static inline int64_t clock_raw(void)
{
    return clock_read(CLOCK_MONOTONIC_RAW);
}

static inline struct timespec clock_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / SECOND),
                             .tv_nsec = (long)(nanoseconds % SECOND)};
}

static inline void clock_sleep(int64_t nanoseconds)
{
    struct timespec duration = clock_timespec(nanoseconds);
    nanosleep(&duration, NULL);
}

static inline int64_t clock_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* One turn of a spin loop. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || (defined(__ARM_ARCH) && __ARM_ARCH >= 7)
    __asm__ volatile("yield");
#endif
}

#endif
