/* MPI's datatypes and operators in the box's terms, and buffers of any datatype as plain bytes. */
#ifndef SHIM_DATATYPE_H
#define SHIM_DATATYPE_H

#include "shim.h"

#include <string.h>

/* A predefined datatype. */
struct basic {
    MPI_Datatype handle;
    int size;   /* its data alone */
    int span;   /* from its first byte to its last */
    int extent; /* from one element to the next */
    bool integer, is_signed;
    unsigned legal_ops;  /* the papers_op_t that MPI defines on it, as bits */
    unsigned native_ops; /* those that the box computes, on `lanes` numbers of `type` */
    papers_type_t type;
    int lanes;
};

void datatypes_start(void);

enum { SLOT_BITS = 8, SLOTS = 1 << SLOT_BITS };
extern HIDDEN struct basic basics[SLOTS]; /* open addressing; a size of 0 marks a free one */

INLINE size_t handle_hash(uintptr_t handle, unsigned bits)
{
    return (size_t)(handle * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits));
}

static inline struct basic *basic_slot(MPI_Datatype type)
{
    size_t slot = handle_hash((uintptr_t)type, SLOT_BITS);
    while (UNLIKELY(basics[slot].handle != type) && basics[slot].size)
        slot = (slot + 1) % SLOTS;
    return &basics[slot];
}

/* NULL for a derived datatype, and for a few rare predefined ones. */
static inline const struct basic *basic_find(MPI_Datatype type)
{
    const struct basic *basic = basic_slot(type);
    return basic->size ? basic : NULL;
}

/* Describes the one predefined datatype that `type` is built of. */
void basic_of(MPI_Datatype type, struct basic *basic);

/* Copies elements and leaves the padding of `to` alone. */
void basic_copy(const struct basic *basic, void *to, const void *from, size_t count);

/* Converts one element between its packed form and its form in memory. */
void basic_unpack(const struct basic *basic, void *element, const void *packed);
void basic_pack(const struct basic *basic, void *packed, const void *element);

INLINE MPI_Op operator_of(papers_op_t op)
{
    static const MPI_Op operators[] = {
        [PAPERS_SUM] = MPI_SUM,   [PAPERS_PROD] = MPI_PROD,     [PAPERS_MIN] = MPI_MIN,
        [PAPERS_MAX] = MPI_MAX,   [PAPERS_AND] = MPI_BAND,      [PAPERS_OR] = MPI_BOR,
        [PAPERS_XOR] = MPI_BXOR,  [PAPERS_LAND] = MPI_LAND,     [PAPERS_LOR] = MPI_LOR,
        [PAPERS_LXOR] = MPI_LXOR, [PAPERS_MINLOC] = MPI_MINLOC, [PAPERS_MAXLOC] = MPI_MAXLOC};
    return operators[op];
}

/* The papers_op_t of a predefined reduction operator, else -1. */
INLINE int operator_find(MPI_Op op)
{
    if (LIKELY(op == MPI_SUM))
        return PAPERS_SUM;
    for (int i = 0; i <= PAPERS_MAXLOC; i++)
        if (operator_of((papers_op_t)i) == op)
            return i;
    return -1;
}

/* One or more blocks, each of `count` elements. */
struct buffer {
    char *base;
    MPI_Count count;
    MPI_Datatype type;
    uint64_t bytes; /* of one block when packed; anything huge reads as BUFFER_HUGE */
    bool dense;     /* its memory is its packed form */
};

#define BUFFER_HUGE (UINT64_C(1) << 40)

INLINE bool is_address(const void *base)
{
    return LIKELY(base) && LIKELY(base != MPI_IN_PLACE);
}

int buffer_describe_any(struct buffer *buffer, const void *base, MPI_Count count,
                        MPI_Datatype type);

/* Returns the class of the error that MPI would find in these arguments, and calls no handler. */
static inline int buffer_describe(struct buffer *buffer, const void *base, MPI_Count count,
                                  MPI_Datatype type)
{
    const struct basic *basic = basic_find(type);
    if (!basic || !is_address(base) || count < 0 || count > INT32_MAX)
        return buffer_describe_any(buffer, base, count, type);
    *buffer = (struct buffer){(char *)base, count, type, (uint64_t)count * basic->size,
                              basic->size == basic->extent};
    return MPI_SUCCESS;
}

/* A call would cost more than one number's copy. */
INLINE void copy_bytes(void *to, const void *from, size_t bytes)
{
    if (bytes == 8)
        memmove(to, from, 8);
    else if (bytes == 4)
        memmove(to, from, 4);
    else
        memmove(to, from, bytes);
}

void buffer_convert(const struct buffer *buffer, int first, int blocks, void *packed, bool packing);

/* These take `blocks` blocks from number `first` on, of at most INT_MAX bytes in all. */
INLINE void buffer_pack(const struct buffer *buffer, int first, int blocks, void *packed)
{
    if (LIKELY(buffer->dense))
        copy_bytes(packed, buffer->base + first * buffer->bytes, (size_t)(blocks * buffer->bytes));
    else
        buffer_convert(buffer, first, blocks, packed, true);
}

INLINE void buffer_unpack(const struct buffer *buffer, int first, int blocks, const void *packed)
{
    if (LIKELY(buffer->dense))
        copy_bytes(buffer->base + first * buffer->bytes, packed, (size_t)(blocks * buffer->bytes));
    else
        buffer_convert(buffer, first, blocks, (void *)packed, false);
}

/* Points `buffer` at new room for `count` elements. Gives the memory to free, or NULL. */
void *buffer_allocate(struct buffer *buffer, MPI_Count count);

/* Fills only the first `bytes` of a block. Returns false if memory is short. */
bool buffer_unpack_part(const struct buffer *buffer, int block, const void *packed, size_t bytes);

#endif
