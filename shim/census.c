#include "census.h"

void census_announce(void)
{
    hydra_store.announce();
    pmix_store.announce();
}

struct census census_check(int rank, int size)
{
    struct census census = {.absent = -1, .is_lowest = true};
    const struct launcher_store *store = hydra_store.is_in_use() ? &hydra_store : &pmix_store;
    if (store == &pmix_store && !pmix_store.is_in_use())
        return census;
    for (int other = 0; other < size && census.absent < 0; other++)
        if (other != rank && !store->has(other))
            census.absent = other;
    for (int other = rank - 1; census.absent >= 0 && census.is_lowest && other >= 0; other--)
        census.is_lowest = !store->has(other);
    return census;
}
