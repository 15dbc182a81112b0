/* One MPI call on gigabit Ethernet, modelled: the rival of an emulated box. */
#ifndef SHIM_ETHERNET_H
#define SHIM_ETHERNET_H

#include <stdbool.h>
#include <stddef.h>

#define ETHERNET_ROUND_SECONDS 50e-6 /* assumed */
#define ETHERNET_BYTES_A_SECOND 117e6

/* A collective takes a round of messages for each doubling of its members. */
static inline int rounds_among(int members)
{
    int rounds = 0;
    while ((members - 1) >> rounds > 0)
        rounds++;
    return rounds;
}

/* With `block_each`, every host sends or gets a block of its own, as in a gather. */
static inline double ethernet_seconds(int hosts, size_t block, bool block_each)
{
    int rounds = rounds_among(hosts);
    double moved = (double)block * (block_each ? hosts - 1 : rounds);
    return rounds * ETHERNET_ROUND_SECONDS + moved / ETHERNET_BYTES_A_SECOND;
}

#endif
