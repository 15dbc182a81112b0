/* For the hot paths, where a call or a saved register shows in the latency. */
#ifndef DRIVER_OS_INLINE_H
#define DRIVER_OS_INLINE_H

/* Compiled into each caller, which then keeps only what its own constants need. */
#define INLINE static inline __attribute__((always_inline))

/* The rarer half of a function, whose registers and stack the common half should not pay for. */
#define OUT_OF_LINE static __attribute__((noinline))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
