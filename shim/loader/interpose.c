#include "interpose.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_CAPACITY = 64 };

static const char *with_prefix(const char *name, char profile[NAME_CAPACITY])
{
    snprintf(profile, NAME_CAPACITY, "P%s", name);
    return profile;
}

#define PROFILE_NAME(name) with_prefix(name, (char[NAME_CAPACITY]){0})

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct wrapper *)left)->name, ((const struct wrapper *)right)->name);
}

bool wrappers_list(struct wrappers *wrappers, const struct elf_object *shim,
                   const struct elf_object *mpi)
{
    *wrappers = (struct wrappers){.list = calloc(shim->symbol_count, sizeof *wrappers->list)};
    if (!wrappers->list)
        return false;
    for (size_t i = 0; i < shim->symbol_count; i++) {
        const char *name = elf_function_name(shim, i);
        if (!name || strncmp(name, "MPI", 3) != 0)
            continue;
        const elf_symbol *real = elf_function(mpi, name);
        const elf_symbol *profile = elf_function(mpi, PROFILE_NAME(name));
        if (real && profile)
            wrappers->list[wrappers->count++] =
                (struct wrapper){name, elf_address(shim, &shim->symbols[i]), elf_address(mpi, real),
                                 elf_address(mpi, profile), NULL};
    }
    qsort(wrappers->list, wrappers->count, sizeof *wrappers->list, by_name);
    return true;
}

struct wrapper *wrappers_find(const struct wrappers *wrappers, const char *name)
{
    struct wrapper key = {.name = name + (*name == 'P')};
    if (strncmp(key.name, "MPI", 3) != 0)
        return NULL;
    return bsearch(&key, wrappers->list, wrappers->count, sizeof key, by_name);
}

/* A tool or a language binding. */
static bool defines_mpi_functions(const struct elf_object *object)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        const char *name = elf_function_name(object, i);
        if (name && strncasecmp(name, "MPI_", 4) == 0)
            return true;
    }
    return false;
}

/* A program that calls a function by both its names, as a benchmark does, means two things. */
static bool wants_plain_mpi(const struct wrappers *wrappers, const struct elf_object *object)
{
    for (struct elf_import import = {0}; elf_next_import(object, &import);)
        if (*import.name == 'P' && wrappers_find(wrappers, import.name) &&
            elf_imports(object, import.name + 1))
            return !defines_mpi_functions(object);
    return false;
}

/* These must see to the shim's requests, by whichever name they are called. */
static bool completes_requests(const char *name)
{
    return strncmp(name, "MPI_Wait", 8) == 0 || strncmp(name, "MPI_Test", 8) == 0 ||
           strncmp(name, "MPI_Request_", 12) == 0 || strncmp(name, "MPI_Start", 9) == 0 ||
           strcmp(name, "MPI_Cancel") == 0 || strcmp(name, "MPI_Type_free") == 0 ||
           strcmp(name, "MPI_Op_free") == 0;
}

static bool allocates(const struct elf_object *tool)
{
    for (struct elf_import import = {0}; elf_next_import(tool, &import);)
        if (strstr(import.name, "alloc") || strncmp(import.name, "_Zn", 3) == 0 /* C++'s new */)
            return true;
    return false;
}

static void interpose_variable(struct wrapper *wrapper, const struct elf_object *tool, void **word)
{
    if ((*word == wrapper->profile || *word == wrapper->real) &&
        elf_set_import(tool, word, wrapper->address) && wrapper->copier == tool->dynamic)
        wrapper->copier = NULL;
}

/*
 * A tool's constructor may have run first, and copied a function's address. A copy that is not
 * among its variables may be on the heap.
 */
static void interpose_variables(const struct wrappers *wrappers, const struct elf_object *tool)
{
    for (struct elf_import import = {0}; elf_next_import(tool, &import);) {
        struct wrapper *wrapper = wrappers_find(wrappers, import.name);
        if (wrapper && !wrapper->copier && !import.is_jump && *import.name == 'P' &&
            allocates(tool))
            wrapper->copier = tool->dynamic;
    }
    void **words;
    size_t count;
    for (int segment = 0; elf_next_data(tool, &segment, &words, &count);)
        for (void **word = words; word < words + count; word++)
            for (size_t i = 0; *word && i < wrappers->count; i++)
                interpose_variable(&wrappers->list[i], tool, word);
}

static bool is_tool(const struct wrappers *wrappers, const struct elf_object *object)
{
    for (size_t i = 0; i < wrappers->count; i++)
        if (elf_function(object, wrappers->list[i].name))
            return true;
    return false;
}

bool interpose_imports(const struct wrappers *wrappers, const struct elf_object *object,
                       bool is_mpi)
{
    bool plain = wants_plain_mpi(wrappers, object);
    for (struct elf_import import = {0}; elf_next_import(object, &import);) {
        const struct wrapper *wrapper = wrappers_find(wrappers, import.name);
        if (!wrapper)
            continue;
        void *target = *import.slot;
        if (*import.name == 'P' && (is_mpi || (plain && !completes_requests(wrapper->name))))
            target = wrapper->profile;
        else if (target == wrapper->real || target == wrapper->profile)
            target = wrapper->address;
        if (!elf_set_import(object, import.slot, target))
            return false;
    }
    /* Not the program: its constructors run last, and its variables may take gigabytes. */
    if (!is_mpi && *object->path && is_tool(wrappers, object))
        interpose_variables(wrappers, object);
    return true;
}

bool interpose_symbols(const struct wrappers *wrappers, const struct elf_object *mpi)
{
    for (size_t i = 0; i < mpi->symbol_count; i++) {
        const char *name = elf_function_name(mpi, i);
        const struct wrapper *wrapper = name ? wrappers_find(wrappers, name) : NULL;
        if (wrapper && !elf_set_symbol(mpi, &mpi->symbols[i], wrapper->address))
            return false;
    }
    return true;
}

/* A tool that uses dlsym() may have done so before the shim was in place. */
const char *interpose_conflict(const struct wrappers *wrappers, const struct elf_object *object)
{
    for (size_t i = 0; i < wrappers->count; i++) {
        const char *name = wrappers->list[i].name, *profile = PROFILE_NAME(name);
        if (strncmp(name, "MPI_Init", 8) == 0) /* the caller got here from one of these */
            continue;
        if (elf_function(object, profile) || wrappers->list[i].copier == object->dynamic ||
            (elf_function(object, name) && !elf_imports(object, profile) &&
             (elf_imports(object, "dlsym") || elf_imports(object, "dlvsym"))))
            return name;
    }
    return NULL;
}
