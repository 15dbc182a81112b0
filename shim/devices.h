/*
 * Buffers in a GPU's memory, which only MPI may touch. An MPI that takes them has loaded the GPU's
 * runtime by the end of MPI_Init, so a job in which no rank has one by then needs no further check.
 */
#ifndef SHIM_DEVICES_H
#define SHIM_DEVICES_H

#include "shim.h"

/* Collective. Sets shim.devices. */
void devices_start(void);

/* Whether the call stays with MPI, wherever its buffers are. */
bool devices_forbid(call_kind call);

/* For one buffer of a call that is not forbidden. */
bool devices_may_hold(const void *base, MPI_Datatype type);

#endif
