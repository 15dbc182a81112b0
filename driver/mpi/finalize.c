/*
 * MPICH stops locking before it runs a finalizing callback, and aborts if that catches the courier
 * inside it. So libpapers.so stands in front of MPI_Finalize, as a profiler would.
 */
#include "mesh.h"

#include <dlfcn.h>
#include <link.h>

/* For an MPI that came with a module which was loaded without RTLD_GLOBAL. */
static void *find_in_modules(const char *name)
{
    void *found = NULL;
    struct link_map *map = NULL;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, (void *)&map);
    for (; map && !found; map = map->l_next) {
        void *module = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (module) {
            found = dlsym(module, name);
            dlclose(module);
        }
    }
    return found;
}

int MPI_Finalize(void);

int MPI_Finalize(void)
{
    mesh_dismiss_courier();
    int (*next)(void);
    *(void **)&next = dlsym(RTLD_NEXT, "MPI_Finalize");
    if (!next)
        *(void **)&next = find_in_modules("PMPI_Finalize");
    return next ? next() : -1;
}
