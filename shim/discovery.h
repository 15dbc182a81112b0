/*
 * Whether every rank has the shim. MPI cannot be asked, for a rank without it would take the
 * question for its program's. So each rank leaves a key in the launcher's store as MPI starts, and
 * looks for the others' keys once MPI_Init has brought all ranks together.
 */
#ifndef SHIM_DISCOVERY_H
#define SHIM_DISCOVERY_H

#include <mpi.h>
#include <stdbool.h>

/* Before MPI_Init or MPI_Session_init, whichever comes first. */
void discovery_announce(void);

struct discovery {
    int absent;     /* the lowest rank without the shim, or -1 */
    bool is_lowest; /* of the ranks with it; known only if one is absent */
};

/* After MPI_Init. Under a launcher that cannot be asked, all ranks are taken to have the shim. */
struct discovery discovery_check(int rank, int size);

/*
 * The last step before MPI ends, on all ranks or none. The shim's start-up opens connections, which
 * makes the hang in driver/mpi/plugin/hydra.h likelier; this is the same cure.
 */
void hydra_meet(MPI_Comm everyone);

/* Ends the job if Hydra runs it, which may miss a bare exit's status. Any thread may call it. */
void hydra_abort(int status);

#define DISCOVERY_KEY "papers-shim"

struct launcher_store {
    void (*announce)(void);  /* does nothing under another launcher */
    bool (*is_in_use)(void); /* after MPI_Init */
    bool (*has)(int rank);   /* the same on every rank, however late it asks */
};

extern const struct launcher_store hydra_store, pmix_store;

#endif
