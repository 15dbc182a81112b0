/* The Fetch&Add cells: what each operation does, and which cells are taken. */
#ifndef ENGINE_CELL_OPS_H
#define ENGINE_CELL_OPS_H

#include "papers.h"

#include <stdbool.h>

/* A cell operation is a papers_fetch_t or one of these. A store is a swap. */
enum { CELL_LOAD = PAPERS_FETCH_SWAP + 1, CELL_COMPARE_SWAP, CELL_OPS };

/* The cell's new value. */
static inline uint64_t cell_apply(int op, uint64_t old, uint64_t operand, uint64_t expected)
{
    switch (op) {
    case PAPERS_FETCH_ADD:
        return old + operand;
    case PAPERS_FETCH_MIN:
        return (int64_t)operand < (int64_t)old ? operand : old;
    case PAPERS_FETCH_MAX:
        return (int64_t)operand > (int64_t)old ? operand : old;
    case PAPERS_FETCH_UMIN:
        return operand < old ? operand : old;
    case PAPERS_FETCH_UMAX:
        return operand > old ? operand : old;
    case PAPERS_FETCH_AND:
        return old & operand;
    case PAPERS_FETCH_OR:
        return old | operand;
    case PAPERS_FETCH_XOR:
        return old ^ operand;
    case PAPERS_FETCH_SWAP:
        return operand;
    case CELL_COMPARE_SWAP:
        return old == expected ? operand : old;
    default:
        return old;
    }
}

/* Takes the lowest run of `count` cells that is free in the mask `taken`; -1 if there is none. */
int cells_claim(uint64_t *taken, int capacity, int count);
void cells_release(uint64_t *taken, int first, int count);

#endif
