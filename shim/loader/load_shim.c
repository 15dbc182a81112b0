#include "load_shim.h"

#include "built_shim.h"
#include "interpose.h"
#include "mpi_search.h"
#include "shim/binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <papers.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    char folder[PATH_MAX]; /* the loader's own */
    void *mpi, *shim;      /* handles for dlsym() */
    const void *in_mpi;    /* an address inside the MPI library */
    struct binding *binding;
    struct wrappers wrappers;
    int (*init)(int *, char ***);
    int (*init_thread)(int *, char ***, int, int *);
    bool saw_init;
    char problem[1024];
} state;

#define REFUSE(...) (snprintf(state.problem, sizeof state.problem, __VA_ARGS__), false)

static const char *name_of(const struct elf_object *object)
{
    return *object->path ? object->path : program_invocation_name;
}

static bool is_ours(const struct elf_object *object)
{
    return elf_contains(object, &state) || (state.binding && elf_contains(object, state.binding));
}

/* A program may test a weak symbol to learn whether its MPI has sessions. */
static void withdraw_if_missing(const struct elf_object *objects, const struct elf_object *mpi,
                                const char *name)
{
    const struct elf_object *loader = elf_holder(objects, &state);
    elf_symbol *symbol = elf_function(loader, name);
    if (elf_function(mpi, name))
        return;
    void *ours = elf_address(loader, symbol);
    for (const struct elf_object *object = objects; object->path; object++)
        for (struct elf_import import = {0}; elf_next_import(object, &import);)
            if (strcmp(import.name, name) == 0 && *import.slot == ours)
                elf_set_import(object, import.slot, NULL);
    elf_set_symbol(loader, symbol, NULL);
}

static void *next_for_shim(const char *name)
{
    return next_function(name, NULL);
}

/* The shim's start-up takes any problem to the other ranks, so that all step aside together. */
static void before_init(void)
{
    char *problem = state.binding->problem;
    struct elf_object *objects = elf_objects();
    state.saw_init = true;
    snprintf(problem, sizeof state.binding->problem, "%.500s", state.problem);
    for (const struct elf_object *object = objects; object && object->path && !*problem; object++) {
        const char *name = is_ours(object) || elf_contains(object, state.in_mpi)
                               ? NULL
                               : interpose_conflict(&state.wrappers, object);
        if (name)
            snprintf(problem, sizeof state.binding->problem,
                     "%s has its own %s, whose calls may get past the shim", name_of(object), name);
    }
    free(objects);
}

static int watched_init(int *argc, char ***argv)
{
    before_init();
    return state.init(argc, argv);
}

static int watched_init_thread(int *argc, char ***argv, int required, int *provided)
{
    before_init();
    return state.init_thread(argc, argv, required, provided);
}

/* Gives the shim's own function. */
static void *watch(const char *name, void *watcher)
{
    struct wrapper *wrapper = wrappers_find(&state.wrappers, name);
    if (wrapper)
        wrapper->address = watcher;
    return shim_function(name);
}

/*
 * The shim names no MPI library, and its imports from MPI are weak. Filling them in here leaves a
 * library that was loaded with RTLD_LOCAL out of everyone else's sight.
 */
static bool link_shim(const struct elf_object *shim, const struct elf_object *mpi)
{
    for (struct elf_import import = {0}; elf_next_import(shim, &import);) {
        bool function = strncmp(import.name, "PMPI", 4) == 0;
        /* A handle that is bound already may be the program's copy, which is the one in use. */
        if (!strcasestr(import.name, "mpi") || (*import.slot && !function))
            continue;
        void *address = dlsym(state.mpi, import.name);
        if (!address && !(function && elf_function(shim, import.name + 1)))
            return REFUSE("%s lacks %s", mpi->path, import.name);
        if (!elf_set_import(shim, import.slot, address))
            return REFUSE("cannot link the shim: %m");
    }
    return true;
}

/* The number in the library's soname, or 0. */
static long abi_of(const struct elf_object *mpi)
{
    const char *suffix = strstr(elf_soname(mpi), ".so.");
    return suffix ? strtol(suffix + strlen(".so."), NULL, 10) : 0;
}

static bool shim_fits(const char *path, const struct elf_object *mpi)
{
    state.binding = dlsym(state.shim, "papers_shim_binding");
    if (!state.binding || strcmp(state.binding->version, PAPERS_VERSION) != 0)
        return REFUSE("%.500s is from another version of PAPERS", path);
    if (abi_of(mpi) && state.binding->abi && abi_of(mpi) != state.binding->abi)
        return REFUSE("%.500s is for another ABI than that of %s", path, mpi->path);
    state.binding->mpi = state.mpi;
    state.binding->next = next_for_shim;
    struct elf_object *objects = elf_objects();
    bool linked =
        objects ? link_shim(elf_holder(objects, state.binding), mpi) : REFUSE("out of memory");
    free(objects);
    return linked;
}

static bool try_shim(const char *path, const struct elf_object *mpi)
{
    state.shim = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!state.shim)
        return REFUSE("%s", dlerror());
    if (shim_fits(path, mpi))
        return true;
    dlclose(state.shim);
    state.shim = state.binding = NULL;
    return false;
}

/* The standard ABI is known by its library's name, and the others by a symbol of their own. */
static const char *family_of(const struct elf_object *mpi)
{
    return strncmp(elf_soname(mpi), "libmpi_abi.", strlen("libmpi_abi.")) == 0 ? "abi"
           : elf_contains(mpi, dlsym(state.mpi, "MPIR_Dup_fn"))                ? "mpich"
           : elf_contains(mpi, dlsym(state.mpi, "ompi_mpi_comm_world"))        ? "openmpi"
                                                                               : NULL;
}

static bool open_shim(const struct elf_object *mpi)
{
    if (!*mpi->path)
        return REFUSE(STATIC_MPI);
    state.mpi = dlopen(mpi->path, RTLD_LAZY | RTLD_NOLOAD);
    const char *family = state.mpi ? family_of(mpi) : NULL;
    if (!family)
        return REFUSE("%s has the ABI of neither MPICH, Open MPI nor the standard", mpi->path);

    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/" SHIM_PREFIX "%s.so", state.folder, family);
    if (try_shim(path, mpi))
        return true;
    *state.problem = '\0';
    return built_shim_find(state.folder, family, mpi->path, abi_of(mpi), path)
               ? try_shim(path, mpi)
               : REFUSE("no shim fits %.400s: %.600s", mpi->path, path);
}

static bool install_shim(const struct elf_object *objects)
{
    const struct elf_object *mpi = elf_holder(objects, state.in_mpi);
    const struct elf_object *shim = elf_holder(objects, state.binding);
    if (!wrappers_list(&state.wrappers, shim, mpi))
        return REFUSE("out of memory");
    state.init = watch("MPI_Init", watched_init);
    state.init_thread = watch("MPI_Init_thread", watched_init_thread);
    for (const struct elf_object *object = objects; object->path; object++)
        if (!is_ours(object) && !interpose_imports(&state.wrappers, object, object == mpi))
            return REFUSE("cannot redirect the calls of %s: %m", name_of(object));
    return interpose_symbols(&state.wrappers, mpi) ||
           REFUSE("cannot redirect the calls to %s: %m", mpi->path);
}

static void look_for_mpi(void)
{
    struct elf_object *objects = elf_objects();
    if (!objects)
        return;
    /* On the first call, since the path may be relative and the program may change folder. */
    if (!*state.folder && realpath(elf_holder(objects, &state)->path, state.folder))
        *strrchr(state.folder, '/') = '\0';
    const struct elf_object *mpi = objects;
    while (mpi->path && !is_mpi_library(mpi))
        mpi++;
    state.in_mpi = mpi->dynamic;
    if (mpi->path) {
        withdraw_if_missing(objects, mpi, "MPI_Session_init");
        withdraw_if_missing(objects, mpi, "PMPI_Session_init");
    }
    bool opened = mpi->path && open_shim(mpi);
    free(objects);
    if (!opened)
        return;
    objects = elf_objects();
    (void)(objects ? install_shim(objects) : REFUSE("out of memory"));
    free(objects);
}

void load_shim(void)
{
    /* Recursive, since dlopen() runs constructors, and those may start MPI. */
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&lock);
    if (!state.in_mpi)
        look_for_mpi();
    pthread_mutex_unlock(&lock);
}

const char *load_problem(void)
{
    return *state.problem ? state.problem : NULL;
}

bool shim_saw_init(void)
{
    return state.saw_init;
}

void *shim_function(const char *name)
{
    return state.wrappers.list ? dlsym(state.shim, name) : NULL;
}
