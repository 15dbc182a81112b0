/*
 * What the shim hands to `papers advise`, on the same host: for each rank a head, and then its
 * calls. Nothing is stored, so these travel as they lie in memory.
 */
#ifndef SHIM_SURVEY_FORMAT_H
#define SHIM_SURVEY_FORMAT_H

#include "libpapers/trace/recorder.h"

/* Names the file that rank 0 writes. */
#define SURVEY_VARIABLE "PAPERS_MPI_SURVEY"

enum { SMALL_BYTES = 256 }; /* in one rank's vector */

struct survey_head {
    int64_t host;     /* the lowest rank there */
    int64_t run_ns;   /* from MPI_Init to MPI_Finalize */
    int64_t small_ns; /* in small blocking collectives */
    int64_t small_calls;
    int64_t kept; /* the first calls, of any kind, which follow */
};

struct survey_call {
    struct traced_call call;
    int64_t kind; /* a call_kind */
};

#endif
