/* From PMIx's standard ABI. Its header may be absent, and binds names that only some versions have.
 */
#ifndef DRIVER_OS_PMIX_ABI_H
#define DRIVER_OS_PMIX_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PMIX_RANK_WILDCARD (UINT32_MAX - 1)
enum { PMIX_BOOL = 1, PMIX_UINT32 = 14 };
enum { PMIX_GLOBAL = 3 };

struct pmix_proc {
    char nspace[256];
    uint32_t rank;
};

struct pmix_value {
    uint16_t type;
    union {
        bool flag;
        uint32_t uint32;
        uint64_t aligned;
        void *widest[3];
    } data;
};

struct pmix_info {
    char key[512];
    uint32_t flags;
    struct pmix_value value;
};

typedef int pmix_get(const struct pmix_proc *owner, const char *key, const struct pmix_info *info,
                     size_t count, struct pmix_value **value);

#endif
