/* One node's part of a trace. It needs nothing else from libpapers, so the shim links it too. */
#ifndef LIBPAPERS_TRACE_RECORDER_H
#define LIBPAPERS_TRACE_RECORDER_H

#include "driver/os/value.h"
#include "journal.h"

struct recorder;

/* The file that $PAPERS_TRACE asks for, or NULL. */
const char *recorder_path(void);

/* Refuses settings that cannot work, or would destroy a file. `limit` is a node's most calls. */
bool recorder_check(long long *limit, char *problem, size_t capacity);

/*
 * Stores NULL if $PAPERS_TRACE is unset. Every node must have started before any finishes. Gives
 * false, and says why in `problem`, on failure. See journal_create() for `patience`.
 */
bool recorder_start(struct recorder **recorder, int (*patience)(void), char *problem,
                    size_t capacity);

/* Until it has a rank, a recorder records nothing, and leaves an earlier trace alone. */
void recorder_identify(struct recorder *recorder, int rank, const char *box, bool emulated);

/*
 * These are safe from any thread. A name is a constant that needs no escaping. A call that is
 * entered and never left shows as unfinished. Entering gives a slot, or -1 if none is free.
 */
int recorder_enter(struct recorder *recorder, const char *name, const struct traced_call *call);
void recorder_leave(struct recorder *recorder, int slot);
void recorder_add(struct recorder *recorder, const char *name, const struct traced_call *call,
                  bool failed);
int recorder_thread(void);

/* Frees the recorder, which may be NULL. The last to finish, or to exit, writes the trace. */
void recorder_finish(struct recorder *recorder);

#endif
