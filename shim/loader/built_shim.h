/* A shim for an MPI that no installed one fits, from the user's cache or else built now. */
#ifndef SHIM_LOADER_BUILT_SHIM_H
#define SHIM_LOADER_BUILT_SHIM_H

#include <limits.h>
#include <stdbool.h>

/* `folder` is the loader's. The answer is the shim's path, or on failure what to do. */
bool built_shim_find(const char *folder, const char *family, const char *library, long abi,
                     char answer[PATH_MAX]);

#endif
