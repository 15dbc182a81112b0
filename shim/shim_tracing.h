#ifndef SHIM_SHIM_TRACING_H
#define SHIM_SHIM_TRACING_H

#include "shim.h"

/* A blocking collective's communicator, and one rank's vector. */
struct traced_shape {
    MPI_Comm comm;
    MPI_Count count;
    MPI_Datatype type;
};

/* Before the ranks agree on the box, and then once they have. */
void tracing_start(int rank);
void tracing_identify(int rank);
void tracing_turn_on(void); /* times the calls even if no trace is asked for */
void tracing_stop(void);

/* Gives the time at which the call began. */
int64_t tracing_begin(call_kind kind);

/* `shape` is NULL for any but a blocking collective. */
void tracing_end(call_kind kind, int64_t began, const struct traced_shape *shape, int error);

#endif
