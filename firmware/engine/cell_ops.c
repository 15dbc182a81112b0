#include "cell_ops.h"

#include "mask.h"

uint64_t cell_apply(int op, uint64_t old, uint64_t operand, uint64_t expected)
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

int cells_claim(uint64_t *taken, int capacity, int count)
{
    int first = 0;
    for (int i = 0; i < capacity; i++) {
        if (mask_has(taken, i)) {
            first = i + 1;
        } else if (i + 1 - first == count) {
            for (int cell = first; cell <= i; cell++)
                mask_add(taken, cell);
            return first;
        }
    }
    return -1;
}

void cells_release(uint64_t *taken, int first, int count)
{
    for (int cell = first; cell < first + count; cell++)
        mask_remove(taken, cell);
}
