#include "mpi_search.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

bool is_mpi_library(const struct elf_object *object)
{
    return elf_function(object, "PMPI_Init") && elf_function(object, "PMPI_Initialized");
}

/* An address in the MPI library that the object needs, or NULL. */
static const void *mpi_needed_by(const struct elf_object *object)
{
    void *handle =
        object->path && *object->path ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    const void *address = dlsym(handle, "PMPI_Initialized");
    dlclose(handle);
    return address;
}

/*
 * RTLD_NEXT misses what came with a plug-in. There a tool goes before MPI, and the caller's own MPI
 * before any other. A tail call hides the caller, and then the newest MPI is the likeliest.
 */
void *next_function(const char *name, const void *caller)
{
    void *function = dlsym(RTLD_NEXT, name);
    struct elf_object *objects = function ? NULL : elf_objects();
    if (!objects)
        return function;
    const struct elf_object *loader = elf_holder(objects, next_function), *mpi = NULL, *tool = NULL;
    const void *own = mpi_needed_by(elf_holder(objects, caller));
    for (const struct elf_object *object = objects; object->path && !tool; object++) {
        if (!elf_function(object, name) || strstr(object->path, "/" SHIM_PREFIX))
            continue;
        if (!is_mpi_library(object))
            tool = object > loader ? object : NULL;
        else if (!mpi || !elf_contains(mpi, own))
            mpi = object;
    }
    const struct elf_object *next = tool ? tool : mpi;
    function = next ? elf_address(next, elf_function(next, name)) : NULL;
    free(objects);
    return function;
}

bool mpi_was_started(void)
{
    int started = 0;
    struct elf_object *objects = elf_objects();
    for (const struct elf_object *object = objects; object && object->path && !started; object++) {
        const elf_symbol *symbol = elf_function(object, "PMPI_Initialized");
        if (symbol)
            ((int (*)(int *))elf_address(object, symbol))(&started);
    }
    free(objects);
    return started;
}

/* These names are in each MPI's error messages, so they outlast strip. */
bool program_contains_mpi(void)
{
    struct elf_object *program = elf_objects();
    bool found =
        program && !is_mpi_library(program) &&
        (elf_has_text(program, "MPIR_Comm_commit") || elf_has_text(program, "ompi_mpi_init"));
    free(program);
    return found;
}
