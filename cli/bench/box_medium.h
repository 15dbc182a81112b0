/* libpapers as a medium. */
#ifndef CLI_BENCH_BOX_MEDIUM_H
#define CLI_BENCH_BOX_MEDIUM_H

#include "medium.h"

/* Joins the job. Gives 0 or a PAPERS_E code. */
int box_open(const char *name, struct medium **medium);
void box_close(void);

#endif
