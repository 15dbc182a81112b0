/* The job's barrier on the root box, without the engine. */
#ifndef PAPERS_BARRIER_H
#define PAPERS_BARRIER_H

#include <stdbool.h>

/*
 * Watches the ports, and releases each barrier at which all of the job's have arrived with the
 * right tokens. True if something else needs the main loop; false after `laps` quiet ones.
 */
bool barrier_watch(unsigned laps);

#endif
