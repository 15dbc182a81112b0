/*
 * Descriptors that a forked child does not get. Others learn that a node has ended when its sockets
 * close and its locks drop, so a child that kept them would hide its parent's death.
 */
#ifndef DRIVER_OS_UNSHARED_H
#define DRIVER_OS_UNSHARED_H

/* Makes a descriptor, as in UNSHARED(socket(...)). Gives it, or -1 with errno set. */
#define UNSHARED(call) unshared_end((unshared_begin(), unshared_add(call)))

/* For a call that makes several. No thread forks between begin and end, which gives `result`. */
void unshared_begin(void);
int unshared_end(int result);

/* Takes over `fd`, unless it is -1. Gives its new number, which is no standard stream's, or -1. */
int unshared_add(int fd);

/* Closes any descriptor, added or not. It ignores -1. */
void unshared_close(int fd);

#endif
