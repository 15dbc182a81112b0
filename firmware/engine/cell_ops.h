/* The Fetch&Add cells: what each operation does, and which cells are taken. */
#ifndef ENGINE_CELL_OPS_H
#define ENGINE_CELL_OPS_H

#include "papers.h"

#include <stdbool.h>

/* A cell operation is a papers_fetch_t or one of these. A store is a swap. */
enum { CELL_LOAD = PAPERS_FETCH_SWAP + 1, CELL_COMPARE_SWAP, CELL_OPS };

/* The cell's new value. */
uint64_t cell_apply(int op, uint64_t old, uint64_t operand, uint64_t expected);

/* Takes the lowest run of `count` cells that is free in the mask `taken`; -1 if there is none. */
int cells_claim(uint64_t *taken, int capacity, int count);
void cells_release(uint64_t *taken, int first, int count);

#endif
