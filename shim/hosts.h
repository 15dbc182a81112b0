#ifndef SHIM_HOSTS_H
#define SHIM_HOSTS_H

#include "shim.h"

/* Collective on the world. This names a host, as its host name may not: new Pis all have the same.
 */
static inline int lowest_rank_on_host(void)
{
    int rank;
    MPI_Comm host;
    PMPI_Comm_rank(shim.quiet, &rank);
    PMPI_Comm_split_type(shim.quiet, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    PMPI_Bcast(&rank, 1, MPI_INT, 0, host);
    PMPI_Comm_free(&host);
    return rank;
}

#endif
