/* PMIx, through the library that its launcher uses, so that building needs none. */
#include "daemon.h"
#include "driver/fault.h"
#include "pmi_client.h"
#include "pmix_abi.h"
#include "process.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define LIBRARY "libpmix.so.2"

struct pmix {
    int (*init)(struct pmix_proc *self, void *info, size_t count);
    pmix_get *get;
    int (*finalize)(const void *info, size_t count);
};

/* The launcher's copy suits its server, and need not be on the search path. */
static void *load_library(void)
{
    char line[PATH_MAX];
    void *library = NULL;
    for (pid_t process = getppid(); !library && process > 0; process = process_parent(process))
        if (!getauxval(AT_SECURE) && process_find_line(process, "maps", "/libpmix.so", line))
            library = dlopen(strchr(line, '/'), RTLD_NOW);
    return library ? library : dlopen(LIBRARY, RTLD_NOW);
}

static int get_count(const struct pmix *pmix, const struct pmix_proc *job, const char *key)
{
    struct pmix_value *value = NULL;
    if (pmix->get(job, key, NULL, 0, &value) != 0 || !value)
        return 0;
    uint32_t count = value->type == PMIX_UINT32 ? value->data.uint32 : 0;
    free(value);
    return count > INT_MAX ? 0 : (int)count;
}

static int ask(void *library, struct pmi_answer *answer)
{
    if (!library)
        return fault_set(PAPERS_ENOTSUP, "%s", dlerror());
    const struct pmix pmix = {dlsym(library, "PMIx_Init"), dlsym(library, "PMIx_Get"),
                              dlsym(library, "PMIx_Finalize")};
    if (!pmix.init || !pmix.get || !pmix.finalize)
        return fault_set(PAPERS_ENOTSUP, LIBRARY " has no PMIx client");

    struct pmix_proc self = {0};
    int error = pmix.init(&self, NULL, 0);
    if (error)
        return fault_set(PAPERS_ESYS, "its PMIx server cannot be reached: error %d", error);
    answer->rank = (int)self.rank;
    self.rank = PMIX_RANK_WILDCARD;
    answer->size = get_count(&pmix, &self, "pmix.job.size");
    answer->local_size = get_count(&pmix, &self, "pmix.local.size");
    pmix.finalize(NULL, 0);
    return answer->size > 0 ? 0 : fault_set(PAPERS_ESYS, "its PMIx server does not say");
}

struct report {
    int status;
    struct pmi_answer answer;
    char cause[sizeof(((struct fault *)0)->message)];
};

bool pmi_report_pmix(int fd)
{
    struct report report = {0};
    report.status = ask(load_library(), &report.answer);
    memcpy(report.cause, fault_latest()->message, sizeof report.cause);
    return write(fd, &report, sizeof report) == sizeof report;
}

/* A copy of the library that had been started here would be in the way of the program's MPI. */
static int ask_in_child(struct pmi_answer *answer)
{
    struct report report;
    int length = daemon_ask((const char *[]){"pmix", NULL}, -1, &report, sizeof report,
                            PMI_PATIENCE_S * 1000);
    if (length != sizeof report)
        return length < 0 ? length : fault_set(PAPERS_ESYS, "its PMIx server does not answer");
    *answer = report.answer;
    return report.status ? fault_set(report.status, "%.383s", report.cause) : 0;
}

int pmi_ask_pmix(struct pmi_answer *answer)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    int (*is_started)(void) = library ? dlsym(library, "PMIx_Initialized") : NULL;
    int status = is_started && is_started() ? ask(library, answer) : ask_in_child(answer);
    if (library)
        dlclose(library);
    return status;
}
