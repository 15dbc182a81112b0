/*
 * With ULFM, a revoked communicator or a failed rank must end other ranks' calls, with errors that
 * the program recovers from. Only MPI can do that.
 */
#include "communicator.h"
#include "driver/os/elf_object.h"
#include "driver/os/value.h"

#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI

bool fault_tolerance_is_on(void)
{
    enum { KEY_FT = MPI_WIN_MODEL + 1 }; /* MPI_FT, which the headers have only from version 5 */
    int *on, found = 0;
    if (mpi_symbol("MPIX_Comm_revoke"))
        PMPI_Comm_get_attr(MPI_COMM_WORLD, KEY_FT, &on, &found);
    return found && *on;
}

int PMPIX_Comm_revoke(MPI_Comm comm);

/* With fault tolerance off, this still makes the rank's own later calls fail. */
int MPIX_Comm_revoke(MPI_Comm comm)
{
    struct communicator *communicator;
    int error = PMPIX_Comm_revoke(comm);
    if (!error && comm == MPI_COMM_WORLD)
        shim.world = (MPI_Comm)&shim; /* no communicator's handle */
    if (!error && communicator_find(comm, &communicator) == MPI_SUCCESS)
        communicator->refusal = WHY_REVOKED;
    return error;
}

#else

static bool program_revokes(void)
{
    bool found = false;
    struct elf_object *objects = elf_objects();
    for (const struct elf_object *object = objects; object && object->path; object++)
        found |=
            elf_imports(object, "MPIX_Comm_revoke") || elf_imports(object, "mpix_comm_revoke_");
    free(objects);
    return found;
}

/* Only the device ch3 can revoke, and it needs no setting for that. */
bool fault_tolerance_is_on(void)
{
    const char *name = "MPIR_CVAR_ENABLE_FT";
    char problem[VALUE_PROBLEM_MAX], build[MPI_MAX_LIBRARY_VERSION_STRING];
    bool on = false;
    int length;
    value_flag(name, value_variable(name), &on, problem);
    PMPI_Get_library_version(build, &length);
    return on || (strstr(build, "ch3:") && program_revokes());
}

#endif
