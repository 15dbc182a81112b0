/* Keeps MPI's own traffic moving while the program's collectives pass it by. */
#include "progress_thread.h"

#include "driver/os/clock.h"

#include <sched.h>

#define LIVELY_INTERVAL MILLISECOND

enum { POLLS_BEFORE_YIELDING = 8 };

THREAD_LOCAL unsigned progress_ticks;

void progress_probe(void)
{
    /* MPICH drives nothing if a probe finds a message, or is on a one-rank communicator. */
    int found;
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, shim.quiet, &found, MPI_STATUS_IGNORE);
}

/* A test cannot sleep, so on a crowded core the ranks that have yet to arrive need this yield. */
void progress_pause(unsigned *polls)
{
    if (++*polls > POLLS_BEFORE_YIELDING)
        sched_yield();
}

/* libpapers spins for some microseconds before it first calls this. */
int progress_while_waiting(void *context)
{
    (void)context;
    progress_probe();
    queues_poll();
    /*
     * A wait naps for longer as it ages, which would hold up whoever needs this rank's MPI. A sign
     * of life now and then keeps it young. An emulator, though, has more need of the core.
     */
    static THREAD_LOCAL int64_t last_sign;
    int64_t now = clock_now(); /* MPI_Wtime would raise the caller's FE_INEXACT */
    if (now - last_sign < LIVELY_INTERVAL || papers_is_emulated(shim.job))
        return 0;
    last_sign = now;
    return 1;
}
