/* The job's barrier without the engine. */
#ifndef PAPERS_BARRIER_H
#define PAPERS_BARRIER_H

#include <stdbool.h>
#include <stdint.h>

/* The ports whose next barrier has been worked out. */
extern uint32_t barrier_members;

/*
 * Call it when a port has arrived. It releases each barrier at which all of the job's ports have
 * arrived with the right tokens, and which the parent, if there is one, soon releases. True if the
 * engine must take over; false after `laps` quiet ones.
 */
bool barrier_gather(unsigned laps);

/* Call it before anything else changes the engine or a port. */
static inline void barrier_forget(void)
{
    barrier_members = 0;
}

#endif
