#include "installed.h"

#include "value.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* A way upwards can end in /tmp, where anybody could have left a file of that name. */
static bool find_near(const char *file, const char *way, const char *name, char *path)
{
    char folder[PATH_MAX];
    char *last_slash = realpath(file, folder) ? strrchr(folder, '/') : NULL;
    struct stat known, found;

    if (!last_slash || stat(folder, &known) != 0)
        return false;
    *last_slash = '\0';
    return snprintf(path, PATH_MAX, "%s/%s%s", folder, way, name) < PATH_MAX &&
           lstat(path, &found) == 0 &&
           (found.st_uid == known.st_uid || found.st_uid == geteuid() || found.st_uid == 0);
}

static char library[PATH_MAX];

/* At once, since it may have been loaded by a relative path, and the program may change folder. */
__attribute__((constructor)) static void locate_library(void)
{
    Dl_info loaded = {0};

    if (!dladdr(library, &loaded) || !strstr(loaded.dli_fname, ".so") ||
        !realpath(loaded.dli_fname, library))
        *library = '\0';
}

bool installed_find(const char *name, const char *variable, char path[PATH_MAX])
{
    /* `make install` makes the link `libdir` if the libraries go elsewhere than in `lib`. */
    static const char *const ways[] = {"../lib/papers/libdir/", "../lib/", "../../lib/",
                                       "../../../lib/"};
    const char *chosen = !variable || getauxval(AT_SECURE) ? NULL : value_variable(variable);

    if (chosen)
        return realpath(chosen, path) != NULL;
    if (*papers_archive_folder &&
        snprintf(path, PATH_MAX, "%s/%s", papers_archive_folder, name) < PATH_MAX &&
        access(path, F_OK) == 0)
        return true;
    if (find_near(library, "", name, path))
        return true;
    if (getauxval(AT_SECURE)) /* whoever runs it may have linked it into any folder */
        return false;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (find_near("/proc/self/exe", ways[i], name, path))
            return true;
    return find_near("/proc/self/exe", "", basename(name), path);
}
