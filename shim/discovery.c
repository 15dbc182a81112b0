#include "discovery.h"

void discovery_announce(void)
{
    hydra_store.announce();
    pmix_store.announce();
}

struct discovery discovery_check(int rank, int size)
{
    struct discovery discovery = {.absent = -1, .is_lowest = true};
    const struct launcher_store *store = hydra_store.is_in_use() ? &hydra_store : &pmix_store;
    if (store == &pmix_store && !pmix_store.is_in_use())
        return discovery;
    for (int other = 0; other < size && discovery.absent < 0; other++)
        if (other != rank && !store->has(other))
            discovery.absent = other;
    for (int other = rank - 1; discovery.absent >= 0 && discovery.is_lowest && other >= 0; other--)
        discovery.is_lowest = !store->has(other);
    return discovery;
}
