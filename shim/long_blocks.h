/*
 * The blocks of a ragged call that are too long for the box. Only their two ends know of them, so
 * they go as messages, which is how MPI itself would send them.
 */
#ifndef SHIM_LONG_BLOCKS_H
#define SHIM_LONG_BLOCKS_H

#include "datatype.h"

struct communicator;

/* One call's messages. */
struct long_blocks;

/* Collective, on the world. */
void long_blocks_start(void);
void long_blocks_stop(void);

/* For the communicator's ragged call of this `serial` number. */
int long_blocks_tag(const struct communicator *communicator, unsigned serial);

/* NULL if memory is short. */
struct long_blocks *long_blocks_new(const struct communicator *communicator, int tag);

/* Sends come first. With `copy`, the block may be overwritten at once. */
void long_blocks_send(struct long_blocks *blocks, const struct buffer *block, int peer, bool copy);
void long_blocks_receive(struct long_blocks *blocks, const struct buffer *block, int peer);

/* The peer's block has turned out to be short. */
void long_blocks_cancel(struct long_blocks *blocks, int peer);

/* Takes a block that this rank had no room for, so that its sender can go on. */
void long_blocks_discard(int tag);

/* Gives OUTCOME_PENDING, or frees `blocks` and gives an MPI error class. */
outcome long_blocks_test(struct long_blocks *blocks);
outcome long_blocks_wait(struct long_blocks *blocks);

#endif
