/* Running a trace again on paper, with a box's costs in place of the recorded ones. */
#ifndef CLI_TRACE_REPLAY_H
#define CLI_TRACE_REPLAY_H

#include "costs.h"
#include "libpapers/inspect/inspect.h"

/*
 * Prints the estimate. Unless `everywhere`, the box serves only the kinds and sizes of call at
 * which it is faster. False if memory is short.
 */
bool replay(const struct trace *trace, const struct results *costs, bool everywhere);

#endif
