/*
 * Preloaded into the tests' MPICH jobs, with the shim or without. MPICH never gives up its core, so
 * with more ranks than cores each of its own messages would cost a time slice.
 */
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker)
{
    static _Thread_local unsigned (*real)(void *);
    if (!real) /* RTLD_NEXT would miss an MPI that came with a plug-in */
        real = (unsigned (*)(void *))dlsym(dlopen("libucp.so.0", RTLD_LAZY), __func__);
    unsigned events = real(worker);
    if (events == 0)
        sched_yield();
    return events;
}
