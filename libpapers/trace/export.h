/* Writing a trace's JSON, and its summary, from the nodes' journals. */
#ifndef LIBPAPERS_TRACE_EXPORT_H
#define LIBPAPERS_TRACE_EXPORT_H

#include "trace.h"

struct export
{
    int file;
    FILE *out; /* NULL until a journal is found that belongs to the file */
    int64_t origin;
    int error;
    struct trace trace;
};

/* Makes the file a trace of no calls, whose origin is now. */
void export_empty(int file, const char *summary);

/* Wall-clock nanoseconds; -1 if the file is no trace. */
int64_t export_origin(int file);

/* The file changes only if one of the journals is from its run. The result is an errno value. */
void export_start(struct export *export, int file);
void export_journal(struct export *export, const char *path);
int export_finish(struct export *export, const char *summary);

int64_t wall_clock(void);

#endif
