/* A reduction with an operator of the program's own: the box gathers, and each rank folds. */
#include "delivery.h"

#include <stdlib.h>

/* The operator expects its operands as the datatype lays them out. */
static outcome fold_unpacked(const struct delivery *delivery, int count)
{
    struct buffer operands[2] = {delivery->to, delivery->to};
    void *memory[] = {buffer_allocate(&operands[0], count), buffer_allocate(&operands[1], count)};
    int error = memory[0] && memory[1] ? MPI_SUCCESS : MPI_ERR_NO_MEM;
    for (int i = 0; i < delivery->parts && !error; i++) {
        buffer_unpack(&operands[i % 2], 0, count, delivery->from + i * delivery->stride);
        if (i > 0)
            error = PMPI_Reduce_local(operands[!(i % 2)].base, operands[i % 2].base, count,
                                      delivery->to.type, delivery->op);
    }
    int last = delivery->parts - 1;
    if (!error)
        buffer_pack(&operands[last % 2], 0, count, delivery->from + last * delivery->stride);
    free(memory[0]);
    free(memory[1]);
    return error;
}

static outcome fold_in_place(const struct delivery *delivery, int count)
{
    int error = MPI_SUCCESS;
    for (int i = 1; i < delivery->parts && !error; i++) {
        char *part = delivery->from + i * delivery->stride;
        error = PMPI_Reduce_local(part - delivery->stride, part, count, delivery->to.type,
                                  delivery->op);
    }
    return error;
}

outcome deliver_folded(const struct delivery *delivery)
{
    const struct buffer *to = &delivery->to;
    int count = (int)((uint32_t)delivery->stride / (uint32_t)to->bytes);
    int error = to->dense ? fold_in_place(delivery, count) : fold_unpacked(delivery, count);
    const char *last = delivery->from + (delivery->parts - 1) * delivery->stride;
    if (!error)
        buffer_unpack(to, 0, (int)delivery->count, last + delivery->first * to->bytes);
    return error;
}
