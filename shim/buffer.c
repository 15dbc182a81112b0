/* Buffers of any datatype, as plain bytes. */
#include "datatype.h"

#include <stdlib.h>
#include <string.h>

/* Asking MPI about a bad datatype would call the wrong handler. A send to nobody calls ours. */
static int check_derived(const void *base, MPI_Count count, MPI_Datatype type)
{
    int error = PMPI_Send(base, count > 0, type, MPI_PROC_NULL, 0, shim.quiet);
    if (error)
        PMPI_Error_class(error, &error);
    return error;
}

int buffer_describe_any(struct buffer *buffer, const void *base, MPI_Count count, MPI_Datatype type)
{
    *buffer = (struct buffer){.base = (char *)base, .count = count, .type = type};
    if (count < 0)
        return MPI_ERR_COUNT;
    if (type == MPI_DATATYPE_NULL)
        return MPI_ERR_TYPE;
    if (base == MPI_IN_PLACE)
        return MPI_ERR_BUFFER;

    const struct basic *basic = basic_find(type);
    MPI_Count size;
    if (basic) {
        if (!base && count > 0)
            return MPI_ERR_BUFFER;
        size = basic->size;
        buffer->dense = basic->size == basic->extent;
    } else {
        int error = check_derived(base, count, type);
        if (error)
            return error;
        PMPI_Type_size_x(type, &size);
    }
    if (__builtin_mul_overflow(count, size, &buffer->bytes) || buffer->bytes > BUFFER_HUGE)
        buffer->bytes = BUFFER_HUGE;
    return MPI_SUCCESS;
}

void buffer_convert(const struct buffer *buffer, int first, int blocks, void *packed, bool packing)
{
    MPI_Aint lower, extent;
    PMPI_Type_get_extent(buffer->type, &lower, &extent);
    MPI_Aint start = (MPI_Aint)(first * buffer->count * extent);
    int count = (int)(blocks * buffer->count), bytes = (int)(blocks * buffer->bytes), position = 0;
    MPI_Datatype type = buffer->type;
    char anchor, *base = &anchor;

    if (buffer->base) {
        base = buffer->base + start;
    } else { /* MPICH will not pack from MPI_BOTTOM, so measure from somewhere else */
        start -= (MPI_Aint)base;
        PMPI_Type_create_hindexed(1, &count, &start, buffer->type, &type);
        PMPI_Type_commit(&type);
        count = 1;
    }
    if (packing)
        PMPI_Pack(base, count, type, packed, bytes, &position, shim.quiet);
    else
        PMPI_Unpack(packed, bytes, &position, base, count, type, shim.quiet);
    if (!buffer->base)
        PMPI_Type_free(&type);
}

bool buffer_unpack_part(const struct buffer *buffer, int block, const void *packed, size_t bytes)
{
    if (buffer->dense) {
        memcpy(buffer->base + block * buffer->bytes, packed, bytes);
        return true;
    }
    void *whole = buffer->bytes <= INT32_MAX ? malloc((size_t)buffer->bytes) : NULL;
    if (!whole)
        return false;
    buffer_pack(buffer, block, 1, whole);
    memcpy(whole, packed, bytes);
    buffer_unpack(buffer, block, 1, whole);
    free(whole);
    return true;
}

void *buffer_allocate(struct buffer *buffer, MPI_Count count)
{
    MPI_Count lower, extent, first, span;
    PMPI_Type_get_extent_x(buffer->type, &lower, &extent);
    PMPI_Type_get_true_extent_x(buffer->type, &first, &span);
    MPI_Count reach = (count - 1) * extent;
    MPI_Count lowest = first + (reach < 0 ? reach : 0),
              end = first + span + (reach > 0 ? reach : 0);
    lowest &= -(MPI_Count)alignof(max_align_t);
    /* An operator written for a struct may also copy the last one's padding. */
    char *memory = malloc((size_t)(end - lowest) + alignof(max_align_t));
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the base may lie far outside the memory. */
    buffer->base = (char *)((uintptr_t)memory - (uintptr_t)lowest);
    return memory;
}
