/* libpapers as a backend. */
#ifndef CLI_BENCH_BOX_BACKEND_H
#define CLI_BENCH_BOX_BACKEND_H

#include "backend.h"

/* Joins the job. Gives 0 or a PAPERS_E code. */
int box_open(const char *name, struct backend **backend);
void box_close(void);

#endif
