/* What the box's processor, a Cortex-M0+, needs in order to be quick. A host needs none of it. */
#ifndef ENGINE_THUMB_H
#define ENGINE_THUMB_H

#include <stdint.h>

#define OUT_OF_THE_WAY __attribute__((noinline))

#ifdef __ARM_ARCH_6M__

/* Hides where a pointer came from, or GCC works out each field's address from the beginning. */
#define PINNED(pointer)                                                                            \
    __extension__({                                                                                \
        __typeof__(&*(pointer)) pinned_ = (pointer);                                               \
        __asm__("" : "+l"(pinned_));                                                               \
        pinned_;                                                                                   \
    })

/* It multiplies in one cycle, but GCC would shift and add if it knew the factor. */
static inline __attribute__((always_inline)) uint32_t times(uint32_t number, uint32_t factor)
{
    __asm__("" : "+l"(factor));
    return number * factor;
}

/* It has no unaligned loads, so whatever is folded or copied by words is kept aligned. */
#define ALIGNMENT_OF(T) (sizeof(T) < 4 ? sizeof(T) : 4)

/* Both places are aligned and padded to four bytes. A call to memcpy would cost more than this. */
static inline __attribute__((always_inline)) void copy_aligned(void *to, const void *from,
                                                               unsigned count)
{
    typedef uint32_t __attribute__((may_alias)) word;

    for (int at = (int)(count - 1) & ~3; at >= 0; at -= 4)
        *(word *)((char *)to + at) = *(const word *)((const char *)from + at);
}

/* Both lie as in a frame. The two bytes before the message are overwritten. */
#define copy_message(to, from, length)                                                             \
    copy_aligned((char *)(to)-2, (const char *)(from)-2, (length) + 2)

#else

#define PINNED(pointer) (pointer)
#define times(number, factor) ((uint32_t)(number) * (uint32_t)(factor))
#define ALIGNMENT_OF(T) 1
#define copy_aligned __builtin_memcpy
#define copy_message __builtin_memcpy

#endif

/* &array[index], likewise. */
#define ELEMENT(array, index)                                                                      \
    PINNED((__typeof__(&*(array)))((char *)(array) + times(index, sizeof *(array))))

#endif
