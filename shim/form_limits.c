/* The limits of the collectives that have no rule of their own in a profile. */
#include "ragged.h"

void limits_for_forms(int ranks, uint32_t limits[COLLECTIVE_CALLS])
{
    (void)ranks;
    for (int call = PROFILE_CALLS; call < COLLECTIVE_CALLS; call++) {
        call_kind nearest = call_nearest(call);
        /* These could not all follow a rank to MPI that finds its buffer in a GPU. */
        limits[call] = shim.devices && nearest != CALL_BARRIER ? 0 : limits[nearest];
    }
}
