/* A job on the box "mpi" is started by mpiexec. */
#ifndef CLI_MPIEXEC_H
#define CLI_MPIEXEC_H

#include "launch.h"

/* Becomes the mpiexec that `box` names, or else gives an exit status. The job may name another box.
 */
int mpiexec_launch(const struct launch *job, const char *box);

#endif
