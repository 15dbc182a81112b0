/* Finds the files that come with the library, in lib/papers of its build tree or installation. */
#ifndef DRIVER_INSTALLED_H
#define DRIVER_INSTALLED_H

#include <limits.h>
#include <stdbool.h>

/* The folder that libpapers.a was built or installed in. Empty in the other forms of the library.
 */
extern const char papers_archive_folder[];

/* If the environment has `variable`, that is the file's path. */
bool installed_find(const char *name, const char *variable, char path[PATH_MAX]);

#endif
