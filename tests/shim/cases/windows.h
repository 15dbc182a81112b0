#ifndef TESTS_SHIM_CASES_WINDOWS_H
#define TESTS_SHIM_CASES_WINDOWS_H

#include "shim_cases.h"

/* A window on the world with papers_atomics=true, which must have gone to the box. */
MPI_Win box_window(void *base, int bytes, int unit);

#endif
