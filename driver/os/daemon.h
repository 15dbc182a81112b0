/* Runs papers-broker, for whatever must not happen in the program's own process. */
#ifndef DRIVER_OS_DAEMON_H
#define DRIVER_OS_DAEMON_H

#include <stddef.h>

enum { DAEMON_LISTENER_FD = 3, DAEMON_REPORT_FD, DAEMON_ARGUMENTS_MAX = 4 };

/*
 * Runs it with these arguments, which end with NULL, and `listener` unless that is -1. Gives the
 * length of the report that it writes within `patience_ms`, which is 0 if there is none; or a
 * fault.
 */
int daemon_ask(const char *const *arguments, int listener, void *report, size_t capacity,
               int patience_ms);

/*
 * The same for a cable's broker or the emulator, which it leaves behind as a daemon, so that the
 * program has no child that it did not make. It reports a string: empty, or why it failed.
 */
int daemon_start(const char *const *arguments, int listener);

/* In a daemon: closes the descriptors, from `first` up, that the program left open across exec. */
void daemon_close_inherited(int first);

#endif
