/* The store of a PMIx launcher, through the client library that MPI itself is about to use. */
#include "discovery.h"
#include "driver/os/elf_redirect.h"
#include "driver/os/pmix_abi.h"
#include "shim.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    int (*put)(uint8_t scope, const char *key, struct pmix_value *value);
    int (*commit)(void);
    pmix_get *get;
} pmix;

static bool committed;

/* The key goes with the rank's addresses. Open MPI 5 fails if PMIx was started before it. */
static int commit_with_key(void)
{
    pmix.put(PMIX_GLOBAL, DISCOVERY_KEY, &(struct pmix_value){PMIX_BOOL, {.flag = true}});
    committed = true;
    return pmix.commit();
}

static void *find_client(void)
{
    Dl_info holder;
    if (dladdr(mpi_symbol("PMIx_Commit"), &holder))
        return dlopen(holder.dli_fname, RTLD_LAZY);
    /* Open MPI 4 loads it later. It is the one that is installed beside it, or a private one. */
    if (!dladdr(mpi_symbol("ompi_mpi_finalize"), &holder))
        return NULL;
    char path[PATH_MAX];
    int folder = (int)(basename(holder.dli_fname) - holder.dli_fname);
    snprintf(path, sizeof path, "%.*slibpmix.so.2", folder, holder.dli_fname);
    return dlopen(path, RTLD_LAZY);
}

static void announce(void)
{
    void *client = !pmix.commit && getenv("PMIX_NAMESPACE") ? find_client() : NULL;
    if (!client)
        return;
    pmix.put = dlsym(client, "PMIx_Put");
    pmix.commit = dlsym(client, "PMIx_Commit");
    pmix.get = dlsym(client, "PMIx_Get");
    elf_redirect("PMIx_Commit", pmix.commit, commit_with_key);
}

static bool is_in_use(void)
{
    return committed;
}

static bool fetch(int rank, const struct pmix_info *how)
{
    struct pmix_proc owner = {.rank = (uint32_t)rank};
    struct pmix_value *value = NULL;
    snprintf(owner.nspace, sizeof owner.nspace, "%s", getenv("PMIX_NAMESPACE"));
    int status = pmix.get(&owner, DISCOVERY_KEY, how, 1, &value);
    free(value);
    return status == 0;
}

/* A plain get would wait for ever for a missing key. A refresh waits only for the rank's commit. */
static bool has(int rank)
{
    static const struct pmix_info here = {"pmix.immediate", 0, {PMIX_BOOL, {.flag = true}}};
    static const struct pmix_info afar = {"pmix.get.refresh", 0, {PMIX_BOOL, {.flag = true}}};
    return fetch(rank, &here) || fetch(rank, &afar);
}

const struct launcher_store pmix_store = {announce, is_in_use, has};
