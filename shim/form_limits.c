/*
 * The limits of the collectives that have no rule of their own in a profile.
 *
 * A built-in rule comes from a stream of one call. Where it says never of a one-way call, that is
 * because MPI's sender runs ahead, while the box takes all ranks through each call together. A
 * short run of them gives MPI no such lead, so the box takes those.
 */
#include "communicator.h"

enum { SMALL_BLOCK_BYTES = 256 };

static bool is_ragged(call_kind call)
{
    call_kind blocking = call % CALL_NONBLOCKING;
    return blocking == CALL_GATHERV || blocking == CALL_SCATTERV || blocking == CALL_ALLTOALLV ||
           blocking == CALL_ALLTOALLW;
}

/* For the virtual box's built-in rules. */
static void refine(struct communicator *communicator, call_kind call)
{
    call_kind nearest = call_nearest(call);
    uint32_t *limit = &communicator->limits[call];
    uint32_t small = SMALL_BLOCK_BYTES * (uint32_t)call_blocks(nearest, communicator->size);
    bool wins_streams;
    if (call_is_one_way(
            nearest)) /* with a core each, MPI's requests cost more than its lead gains */
        wins_streams = call >= CALL_NONBLOCKING && !shim.crowded &&
                       !(call >= CALL_PERSISTENT && is_ragged(call));
    else /* declining would take a round in the box too */
        wins_streams = is_ragged(call) && *limit;

    if (wins_streams) {
        *limit = *limit > small ? *limit : small;
    } else if (call_is_one_way(nearest) && !*limit && call < CALL_PERSISTENT) {
        /* A persistent one could not choose again at each start. */
        *limit = small;
        communicator->streams_in_mpi[call] = true;
    } else if (call ==
               CALL_GATHERV) { /* MPICH 4 wins a stream of these on far cores, and 5 does not */
        int version, subversion;
        PMPI_Get_version(&version, &subversion);
        communicator->streams_in_mpi[call] = version < 5 && !shim.crowded;
    }
}

void limits_for_forms(struct communicator *communicator)
{
    uint32_t *limits = communicator->limits;
    uint32_t headers = sizeof(struct ragged_header) * (uint32_t)communicator->size;
    bool has_rule[PROFILE_CALLS];
    for (int call = 0; call < PROFILE_CALLS; call++)
        has_rule[call] = profile_find(&shim.settings.profile, call, communicator->size);

    for (int call = COLLECTIVE_CALLS - 1; call >= 0; call--) { /* the nearest change last */
        call_kind nearest = call_nearest(call);
        limits[call] = limits[nearest];
        if (shim.devices) /* the other forms cannot all follow a rank to MPI */
            limits[call] = call == (int)nearest || nearest == CALL_BARRIER ? limits[call] : 0;
        else if (!has_rule[nearest] && shim.virtual_box)
            refine(communicator, call);
        else if (!has_rule[nearest] && is_ragged(call)) /* on a cable every byte shows */
            limits[call] = limits[call] > headers ? limits[call] - headers : 0;
    }
}
