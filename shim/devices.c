#include "devices.h"

#include "box_call.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

/* CUDA's driver can be asked about an address at any time. The others' cannot. */
enum { RUNTIME_NONE, RUNTIME_CUDA, RUNTIME_OTHER };

/* From cuda.h. */
enum { CUDA_SUCCESS = 0, CUDA_ERROR_INVALID_VALUE = 1, CUDA_ERROR_NOT_INITIALIZED = 3 };
enum { CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2, CU_MEMORYTYPE_HOST = 1 };

static int (*get_attribute)(void *value, int attribute, unsigned long long address);
static int job_runtime;

/* Debian 13's UCX loads ROCm on every machine, with or without a GPU. The second file is WSL's. */
static int rocm_runtime(void)
{
    bool reaches_gpu = access("/dev/kfd", R_OK | W_OK) == 0 || access("/dev/dxg", R_OK | W_OK) == 0;
    return reaches_gpu ? RUNTIME_OTHER : RUNTIME_NONE;
}

struct runtimes {
    int rocm;   /* what ROCm counts as */
    int loaded; /* the strictest */
};

static int note_runtime(struct dl_phdr_info *object, size_t size, void *context)
{
    struct runtimes *runtimes = context;
    const struct {
        const char *prefix;
        int runtime;
    } libraries[] = {{"libcuda.so", RUNTIME_CUDA},
                     {"libcudart.so", RUNTIME_CUDA},
                     {"libamdhip64.so", runtimes->rocm},
                     {"libhsa-runtime64.so", runtimes->rocm},
                     {"libze_intel_gpu.so", RUNTIME_OTHER}};
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    const char *name = slash ? slash + 1 : object->dlpi_name;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (libraries[i].runtime > runtimes->loaded &&
            strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) == 0)
            runtimes->loaded = libraries[i].runtime;
    return 0;
}

void devices_start(void)
{
    struct runtimes runtimes = {rocm_runtime(), RUNTIME_NONE};
    dl_iterate_phdr(note_runtime, &runtimes);
    int runtime = runtimes.loaded;
    if (runtime == RUNTIME_CUDA) {
        void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
        *(void **)&get_attribute = driver ? dlsym(driver, "cuPointerGetAttribute") : NULL;
        if (!get_attribute)
            runtime = RUNTIME_OTHER;
    }
    PMPI_Allreduce(&runtime, &job_runtime, 1, MPI_INT, MPI_MAX, shim.quiet);
    shim.devices = job_runtime != RUNTIME_NONE;
}

/* A sender that had run ahead could not follow a receiver to MPI. */
bool devices_forbid(call_kind call)
{
    return shim.devices && call != CALL_BARRIER &&
           (job_runtime == RUNTIME_OTHER || call_is_one_way(call));
}

bool devices_may_hold(const void *base, MPI_Datatype type)
{
    if (!get_attribute || base == MPI_IN_PLACE)
        return false;
    if (!basic_find(type)) /* its parts may lie anywhere */
        return true;
    unsigned memory = 0;
    int error = get_attribute(&memory, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)base);
    return error == CUDA_SUCCESS
               ? memory != CU_MEMORYTYPE_HOST
               : error != CUDA_ERROR_INVALID_VALUE && error != CUDA_ERROR_NOT_INITIALIZED;
}
