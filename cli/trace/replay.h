/* Running a trace again on paper, with a box's costs in place of the recorded ones. */
#ifndef CLI_TRACE_REPLAY_H
#define CLI_TRACE_REPLAY_H

#include "costs.h"
#include "libpapers/inspect/inspect.h"

/* But for the last, the box serves only the kinds and sizes of call at which it is faster. */
enum replay_mode {
    REPLAY_NO_BOX,
    REPLAY_CAUTIOUS, /* the box is a quarter slower, and a call's time above the median remains */
    REPLAY_AS_LISTED,
    REPLAY_EVERYWHERE,
};

struct replay;

/* NULL if memory is short. */
struct replay *replay_open(const struct trace *trace);
void replay_close(struct replay *replay);

/* The time that a call took once nobody was waiting for a late member. */
double replay_recorded_cost(const struct trace *trace, const struct trace_event *event);

/* Microseconds from the first call to the last. REPLAY_NO_BOX needs no costs. */
double replay_run(struct replay *replay, const struct costs *costs, enum replay_mode mode);

/* Twice the standard deviation of a rank's time in collectives, from the scatter of like calls. */
double replay_scatter(const struct replay *replay);

/* Whether the last run's costs covered any call. */
bool replay_priced_any(const struct replay *replay);

/* Runs, and prints the estimate with a table of the calls. */
void replay_print(struct replay *replay, const struct costs *costs, enum replay_mode mode);

#endif
