/* Starts what must outlive the node that asks for it: a cable's broker, or the emulator. */
#ifndef DRIVER_DAEMON_H
#define DRIVER_DAEMON_H

enum { DAEMON_LISTENER_FD = 3, DAEMON_REPORT_FD, DAEMON_ARGUMENTS_MAX = 4 };

/*
 * Runs papers-broker with these arguments, which end with NULL, and `listener`. It leaves a daemon
 * behind, so the program has no child that it did not make. Its report is a string: empty, or why
 * it failed. Gives 0 or a fault.
 */
int daemon_start(const char *const *arguments, int listener);

/* In a daemon: closes the descriptors, from `first` up, that the program left open across exec. */
void daemon_close_inherited(int first);

#endif
