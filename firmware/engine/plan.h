/* How the tree computes a call. Nodes and boxes work this out alike from its signature. */
#ifndef ENGINE_PLAN_H
#define ENGINE_PLAN_H

#include "aggregate.h"
#include "protocol.h"

struct plan {
    _Alignas(4) uint8_t method; /* so that a plan is copied in words */
    uint8_t kind, type, op;     /* what the boxes compute, which may differ from what was called */
    uint8_t shift;              /* an element has 1 << shift bytes */
    uint8_t lead;               /* 1 if a part starts with the member that it picks */
    uint8_t vectors;            /* in a part */
};

/* False if the signature is no valid call. `linear`: every subtree's members are consecutive. */
bool plan_make(struct plan *plan, uint32_t signature, unsigned size, bool linear);

/* The most element positions that go in one round; 0 if the group is too large for the call. */
unsigned plan_piece(const struct plan *plan, unsigned size);

/* The bytes of one node's result, for a piece of `count` positions. */
unsigned plan_result_bytes(const struct plan *plan, unsigned size, unsigned count);

#endif
