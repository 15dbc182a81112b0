#include "flavour.h"

#include "driver/fault.h"
#include "driver/os/elf_object.h"
#include "driver/os/installed.h"
#include "driver/os/value.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUOTED(text) #text
#define NAME_OF(symbol) QUOTED(symbol)

enum { FLAVOURS = 2 };

static const struct mpi_flavour flavours[FLAVOURS] = {
    {"mpich", "MPICH", "libmpich-dev", "MPIR_Dup_fn", {"PMI_RANK", "PMI_ID"}, NULL},
    {"openmpi",
     "Open MPI",
     "libopenmpi-dev",
     "ompi_mpi_comm_world",
     {"OMPI_COMM_WORLD_RANK", "PMIX_RANK"},
     "--oversubscribe"},
};

const char *flavour_arguments(const char *box)
{
    box = value_trim(box);
    if (!box || strncasecmp(box, "mpi", 3) != 0)
        return NULL;
    return box[3] == ':' ? box + 4 : box[3] == '\0' ? box + 3 : NULL;
}

/*
 * The library becomes global, so that a plug-in binds to it and not to the one that it was linked
 * with, which may go by another name: MPICH is libmpich.so in Debian, and libmpi.so elsewhere.
 */
void *flavour_library(void)
{
    void *library = NULL;
    struct elf_object *objects = elf_objects();
    for (const struct elf_object *object = objects; object && object->path && !library; object++)
        if (elf_function(object, "PMPI_Initialized"))
            library =
                dlopen(*object->path ? object->path : NULL, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    free(objects);
    return library;
}

static const struct mpi_flavour *flavour_of(void *library)
{
    for (int i = 0; library && i < FLAVOURS; i++)
        if (dlsym(library, flavours[i].symbol))
            return &flavours[i];
    return NULL;
}

/* The first variable is the surer sign: srun sets the second for whatever it starts. */
static const struct mpi_flavour *launched_flavour(void)
{
    for (int sign = 0; sign < 2; sign++)
        for (int i = 0; i < FLAVOURS; i++)
            if (getenv(flavours[i].variables[sign]))
                return &flavours[i];
    return NULL;
}

int flavour_find(const char *name, const struct mpi_flavour **flavour)
{
    for (*flavour = flavours; *flavour < flavours + FLAVOURS; ++*flavour)
        if (strcasecmp(name, (*flavour)->name) == 0)
            return 0;
    return fault_set(PAPERS_ECONFIG,
                     "there is no box called \"mpi:%.64s\"; the choices are mpi, mpi:mpich and "
                     "mpi:openmpi",
                     name);
}

/* Gives NULL in *flavour if any will do. */
static int choose(const char *arguments, const struct mpi_flavour **flavour)
{
    void *library = flavour_library();
    const struct mpi_flavour *linked = flavour_of(library);
    if (library && !linked)
        return fault_set(PAPERS_ENOTSUP,
                         "this program's MPI has the ABI of neither MPICH nor Open MPI");
    *flavour = linked ? linked : launched_flavour();
    if (!*arguments)
        return 0;
    int status = flavour_find(arguments, flavour);
    if (status == 0 && linked && linked != *flavour)
        return fault_set(PAPERS_ECONFIG, "the box is mpi:%s, but this program uses %s", arguments,
                         linked->title);
    return status;
}

/* The file that holds this code: libpapers.so, or a program that was linked statically. */
/* The progress thread and the exit handler outlive a dlclose(). */
static void stay_loaded(void)
{
    Dl_info info;
    struct link_map *map = NULL;
    if (dladdr1(flavours, &info, (void **)&map, RTLD_DL_LINKMAP) && map && *map->l_name)
        dlopen(map->l_name, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

/* Open MPI 5's launcher says where its library is, and Open MPI 4's cannot join its jobs. */
static void load_launchers_library(void)
{
    const char *folder = secure_getenv("OMPI_LIBDIR_LOC");
    if (!folder || flavour_library())
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/libmpi.so.40", folder);
    dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

static int load(const struct mpi_flavour *flavour, const struct mpi_plugin **plugin)
{
    char file[64];
    char path[PATH_MAX];
    snprintf(file, sizeof file, "libpapers-over-%s.so", flavour->name);
    if (!installed_find(file, NULL, path)) /* then wherever the dynamic linker looks */
        snprintf(path, sizeof path, "%s", file);
    stay_loaded();
    if (strcmp(flavour->name, "openmpi") == 0)
        load_launchers_library();
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fault_set(PAPERS_ENOTSUP,
                         "the box mpi has no plug-in for %s: install %s and build PAPERS again, "
                         "or add the plug-in's folder to LD_LIBRARY_PATH (%s)",
                         flavour->title, flavour->package, dlerror());
    *plugin = dlsym(library, NAME_OF(PLUGIN_SYMBOL));
    if (!*plugin)
        return fault_set(PAPERS_ENOTSUP, "%.300s is from another version of PAPERS", path);
    return 0;
}

int flavour_load(const char *arguments, const struct mpi_flavour **flavour,
                 const struct mpi_plugin **plugin)
{
    int status = choose(arguments, flavour);
    if (status || *flavour)
        return status ? status : load(*flavour, plugin);
    /* The first comes round again, so that it is the one that a failure names. */
    for (int i = 0; i <= FLAVOURS; i++) {
        *flavour = &flavours[i % FLAVOURS];
        status = load(*flavour, plugin);
        if (status == 0)
            break;
    }
    return status;
}
