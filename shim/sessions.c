/*
 * A session has a thread level and a lifetime of its own, so its communicators are left to MPI.
 * MPI does not say which those are: each gets an attribute when it is made, and hands it down.
 */
#include "communicator.h"
#include "discovery.h"

#include <stdatomic.h>

static int keyval = MPI_KEYVAL_INVALID;
static atomic_bool has_unmarked;

void sessions_start(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
}

void sessions_stop(void)
{
    PMPI_Comm_free_keyval(&keyval);
}

bool sessions_came_first(void)
{
    return has_unmarked;
}

bool session_owns(MPI_Comm comm)
{
    void *unused;
    int found = 0;
    if (keyval != MPI_KEYVAL_INVALID)
        PMPI_Comm_get_attr(comm, keyval, &unused, &found);
    return found;
}

static int marked(int error, const MPI_Comm *child)
{
    if (error || *child == MPI_COMM_NULL)
        return error;
    if (keyval != MPI_KEYVAL_INVALID)
        return PMPI_Comm_set_attr(*child, keyval, NULL);
    has_unmarked = true;
    return MPI_SUCCESS;
}

int session_inherit(int error, MPI_Comm parent, const MPI_Comm *child)
{
    return !error && session_owns(parent) ? marked(error, child) : error;
}

/* The MPI that runs may have sessions although the one of the build had none. */
#if MPI_VERSION < 4
typedef struct ompi_instance_t *MPI_Session;
int PMPI_Session_init(MPI_Info, MPI_Errhandler, MPI_Session *);
int PMPI_Comm_create_from_group(MPI_Group, const char *, MPI_Info, MPI_Errhandler, MPI_Comm *);
int PMPI_Intercomm_create_from_groups(MPI_Group, int, MPI_Group, int, const char *, MPI_Info,
                                      MPI_Errhandler, MPI_Comm *);
#endif

int MPI_Session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    discovery_announce();
    shim.sessions = true;
    return PMPI_Session_init(info, handler, session);
}

int MPI_Comm_create_from_group(MPI_Group group, const char *tag, MPI_Info info,
                               MPI_Errhandler handler, MPI_Comm *child)
{
    return marked(PMPI_Comm_create_from_group(group, tag, info, handler, child), child);
}

int MPI_Intercomm_create_from_groups(MPI_Group local, int local_leader, MPI_Group remote,
                                     int remote_leader, const char *tag, MPI_Info info,
                                     MPI_Errhandler handler, MPI_Comm *child)
{
    return marked(PMPI_Intercomm_create_from_groups(local, local_leader, remote, remote_leader, tag,
                                                    info, handler, child),
                  child);
}

/* The other ways to derive a communicator go through communicator_created(), or copy attributes. */

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *child)
{
    int error = session_inherit(PMPI_Comm_create_group(comm, group, tag, child), comm, child);
    if (!error)
        communicator_created(MPI_COMM_NULL, *child); /* only its own ranks can vote on a group */
    return error;
}

int MPI_Graph_create(MPI_Comm comm, int nodes, const int index[], const int edges[], int reorder,
                     MPI_Comm *child)
{
    return session_inherit(PMPI_Graph_create(comm, nodes, index, edges, reorder, child), comm,
                           child);
}

int MPI_Dist_graph_create(MPI_Comm comm, int count, const int sources[], const int degrees[],
                          const int targets[], const int weights[], MPI_Info info, int reorder,
                          MPI_Comm *child)
{
    return session_inherit(PMPI_Dist_graph_create(comm, count, sources, degrees, targets, weights,
                                                  info, reorder, child),
                           comm, child);
}

int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int in_degree, const int sources[],
                                   const int source_weights[], int out_degree, const int targets[],
                                   const int target_weights[], MPI_Info info, int reorder,
                                   MPI_Comm *child)
{
    return session_inherit(PMPI_Dist_graph_create_adjacent(comm, in_degree, sources, source_weights,
                                                           out_degree, targets, target_weights,
                                                           info, reorder, child),
                           comm, child);
}

int MPI_Intercomm_create(MPI_Comm comm, int local_leader, MPI_Comm bridge, int remote_leader,
                         int tag, MPI_Comm *child)
{
    return session_inherit(
        PMPI_Intercomm_create(comm, local_leader, bridge, remote_leader, tag, child), comm, child);
}

int MPI_Intercomm_merge(MPI_Comm comm, int high, MPI_Comm *child)
{
    return session_inherit(PMPI_Intercomm_merge(comm, high, child), comm, child);
}
