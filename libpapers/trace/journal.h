/*
 * While a job runs, each node keeps its calls in a mapped file, its journal, which outlives the
 * process however that ends. The journals of TRACE are in the folder TRACE.calls. Locks on bytes of
 * TRACE say whether any node is still recording; once none is, the journals become TRACE's JSON.
 */
#ifndef LIBPAPERS_TRACE_JOURNAL_H
#define LIBPAPERS_TRACE_JOURNAL_H

#include "trace.h"

#include <limits.h>
#include <stdatomic.h>

#define JOURNAL_MAGIC "papers-journal1"
enum { JOURNAL_SLOTS = 64 };

enum entry_state { ENTRY_FREE, ENTRY_CLAIMED, ENTRY_UNFINISHED, ENTRY_FAILED, ENTRY_SUCCEEDED };

/* Times are nanoseconds on CLOCK_MONOTONIC, or emulated ones. */
struct traced_call {
    int64_t began, ended;
    int64_t blocked; /* how much of that time, up to its end, the caller spent waiting for it */
    uint64_t group;  /* the same on every member */
    uint64_t bytes;  /* in one node's vector */
    int32_t nodes;   /* in the group; 0 for a call that a node makes alone */
    int32_t thread;  /* 0 for a posted call */
};

struct journal_entry {
    struct traced_call call;
    char name[TRACE_NAME_BYTES - 4];
    _Atomic int32_t state; /* stored last */
};

/* The layout is the same on 32-bit and 64-bit hosts, which may share a folder. */
struct journal {
    char magic[16];         /* stored once the node has joined its job */
    int64_t origin;         /* the trace's, which ties the journal to one run */
    int64_t shift;          /* turns the node's times into times since the origin */
    _Atomic uint64_t count; /* of calls that have ended, recorded or not */
    int32_t rank, emulated;
    char host[TRACE_HOST_BYTES], box[TRACE_BOX_BYTES];
    struct journal_entry slots[JOURNAL_SLOTS]; /* the calls in progress */
    struct journal_entry late_failure;         /* the latest for which there was no room below */
    struct journal_entry entries[];
};

/* An open TRACE. The names are absolute, since a program may change its directory. */
struct trace_file {
    int file;
    char path[PATH_MAX], summary[PATH_MAX + 8], folder[PATH_MAX + 8];
};

/* These give false, or -1, with errno set. */

/*
 * Counts the caller as recording, and gives it an empty journal. An earlier trace stays whole.
 * While another process is writing that, it calls `patience`, if any, and stops if that is
 * negative.
 */
int journal_create(struct trace_file *trace, const char *path, int (*patience)(void));

/* Once the job has met. Gives the trace's origin; the first node to ask empties the trace, and
 * starts papers-trace-writer. */
int64_t journal_begin(const struct trace_file *trace);

/* Closes the trace. The last node to do so writes it. */
void journal_leave(struct trace_file *trace);

/* Waits until no node is recording. */
bool journal_await_end(const char *path);

/* Brings a trace up to date, if its job was stopped or is still running. */
bool journal_recover(const char *path);

#endif
