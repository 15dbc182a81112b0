/* plugin_host PLUGIN...: has no MPI of its own. The first starts and ends MPI, and the last works.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static int call(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | (getenv("DEEP") ? RTLD_DEEPBIND : 0));
    int (*function)(void) = library ? dlsym(library, name) : NULL;
    if (!function)
        fprintf(stderr, "%s\n", dlerror());
    return !function || function();
}

int main(int argc, char **argv)
{
    if (getenv("BYSTANDER") && !dlopen(getenv("BYSTANDER"), RTLD_NOW | RTLD_LOCAL))
        return 1;
    return call(argv[1], "begin") || call(argv[argc - 1], "work") || call(argv[1], "end");
}
