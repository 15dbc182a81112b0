/* What a repeat of a benchmark needs to know of the machine. */
#ifndef CLI_BENCH_SETUP_H
#define CLI_BENCH_SETUP_H

#include "backend.h"

/* Notes this node's processor, kernel, library and variables. */
void setup_note_host(struct results *set);

/* Asks the box that $PAPERS_BOX names, which this node must have open. */
void setup_note_firmware(struct results *set);

/* Collective. Notes where each node runs, whether all read one clock, and whether they share cores.
 */
int setup_survey_job(const struct backend *backend, struct results *set, bool *shared_clock,
                     bool *crowded);

#endif
