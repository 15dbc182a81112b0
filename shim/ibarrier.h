/* MPI_Ibarrier on the box. */
#ifndef SHIM_IBARRIER_H
#define SHIM_IBARRIER_H

#include "shim.h"

outcome offload_ibarrier(MPI_Comm comm, MPI_Request *request);

/* Completes the MPI requests of the barriers that have ended. Returns whether any are left. */
bool ibarriers_poll(void);

#endif
