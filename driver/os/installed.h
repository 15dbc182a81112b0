/* Finds the files that come with the library, in the `lib` of its build tree or installation. */
#ifndef DRIVER_OS_INSTALLED_H
#define DRIVER_OS_INSTALLED_H

#include <limits.h>
#include <stdbool.h>

/* The folder that libpapers.a was built or installed in. Empty in the other forms of the library.
 */
extern const char papers_archive_folder[];

/* `name` is a path within `lib`. If `variable` is not NULL and is set, that is the file's path. */
bool installed_find(const char *name, const char *variable, char path[PATH_MAX]);

#endif
