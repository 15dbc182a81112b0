/* The ways out of a wait that come from outside it: papers_interrupt() and SIGINT. See papers.h. */
#ifndef DRIVER_OS_INTERRUPT_H
#define DRIVER_OS_INTERRUPT_H

#include "driver/fault.h"

/* One wait's view of them. It starts as zeroes. */
struct interrupt_watch {
    bool started, looked_at_sigint, catches_sigint;
    unsigned interrupts, sigints; /* the process's counts when it began to watch each */
    int64_t give_up_at;           /* the wait's age at which a SIGINT ends it, or 0 */
};

/* Between two looks of a wait that is `age` nanoseconds old. Gives 0 or the fault. */
int interrupt_check(struct interrupt_watch *watch, int64_t age);

/* Ends a watch. It need not be called unless `catches_sigint` is set. */
void interrupt_end(struct interrupt_watch *watch);

/*
 * papers_open() is watched as a whole, from the driver's first step. The end gives `status`, or
 * the reason for giving up in place of whatever failure that caused.
 */
void interrupt_begin_open(const papers_options_t *options);
int interrupt_end_open(int status);

/* Makes interrupt_check_open() time out after so many nanoseconds from now; INT64_MAX is never. */
void interrupt_limit_open(int64_t timeout);

/*
 * For every loop in which a driver's open() waits, at least once in INTERRUPT_PERIOD_MS. It calls
 * the progress callback, and gives what that does; or else a fault, then and from then on.
 * Outside papers_open() it gives 0.
 */
int interrupt_check_open(void);

/* Such a loop. Gives 1 once `fd` can be read, 0 after `patience_ms`, or the fault. */
int interrupt_await_input(int fd, int patience_ms);

enum { INTERRUPT_PERIOD_MS = 100 };

#endif
