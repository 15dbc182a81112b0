/* The body of each MPI function that the statistics count and a trace shows. */
#ifndef SHIM_OBSERVED_H
#define SHIM_OBSERVED_H

#include "driver/os/clock.h"
#include "requests.h"
#include "shim_tracing.h"

INLINE bool is_observed(void)
{
    return UNLIKELY(shim.settings.stats) || UNLIKELY(shim.tracing);
}

INLINE int64_t stats_clock(void)
{
    return UNLIKELY(shim.settings.stats) ? clock_now() : 0;
}

/* Passes `error` on. */
INLINE int counted(call_kind call, int64_t began, outcome result, int error)
{
    if (UNLIKELY(shim.settings.stats))
        stats_record(call, result < 0 ? -result : 0, clock_now() - began);
    return error;
}

/*
 * The body of a function that tries `in_box`, and evaluates `plain` only if that declines. `shape`
 * is evaluated only for the trace of a call that has succeeded.
 */
#define OFFLOAD_SHAPED(call, shape, in_box, plain)                                                 \
    int64_t traced_from = UNLIKELY(shim.tracing) ? tracing_begin(call) : 0;                        \
    int64_t began = stats_clock();                                                                 \
    outcome result = in_box;                                                                       \
    int error = counted(call, began, result, UNLIKELY(result < 0) ? (plain) : result);             \
    if (UNLIKELY(shim.tracing))                                                                    \
        tracing_end(call, traced_from, error ? NULL : (shape), error);                             \
    return error

#define OFFLOAD(call, in_box, plain) OFFLOAD_SHAPED(call, NULL, in_box, plain)

#endif
