#include "cell_ops.h"

#include "mask.h"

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
