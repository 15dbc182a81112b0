/* What the loader has found out about the other libraries in the process. */
#include "binding.h"
#include "shim.h"

#include <dlfcn.h>

struct binding papers_shim_binding = {.version = PAPERS_VERSION, .abi = SHIM_ABI};

const char *binding_problem(void)
{
    return *papers_shim_binding.problem ? papers_shim_binding.problem : NULL;
}

void *mpi_symbol(const char *name)
{
    return dlsym(papers_shim_binding.mpi, name);
}

void *fortran_function(const char *name)
{
    return papers_shim_binding.next(name);
}
