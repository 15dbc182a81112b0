/* plugin_host PLUGIN...: has no MPI of its own. The first starts and ends MPI, and the last works. */
#include <dlfcn.h>
#include <stdio.h>

static int call(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    int (*function)(void) = library ? dlsym(library, name) : NULL;
    if (!function)
        fprintf(stderr, "%s\n", dlerror());
    return !function || function();
}

int main(int argc, char **argv)
{
    return call(argv[1], "begin") || call(argv[argc - 1], "work") || call(argv[1], "end");
}
