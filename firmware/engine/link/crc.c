/* The CRC for a host. The box has its DMA do this. */
#include "frame.h"

/* The table is linear in its index, and for this polynomial each entry is three shifted copies. */
#define FOLDED(byte) ((byte) ^ (byte) >> 4)
#define ENTRY(byte) (uint16_t)(FOLDED(byte) << 12 ^ FOLDED(byte) << 5 ^ FOLDED(byte))

/* The same a byte later, summed from the entries of single bits. */
#define BIT_ENTRY(n) BIT_##n = (uint16_t)(ENTRY(1 << (n)) << 8 ^ ENTRY(ENTRY(1 << (n)) >> 8))
enum { BIT_ENTRY(0), BIT_ENTRY(1), BIT_ENTRY(2), BIT_ENTRY(3) };
enum { BIT_ENTRY(4), BIT_ENTRY(5), BIT_ENTRY(6), BIT_ENTRY(7) };
#define TERM(byte, n) (((byte) >> (n)&1) * BIT_##n)
#define LATER(b)                                                                                   \
    (TERM(b, 0) ^ TERM(b, 1) ^ TERM(b, 2) ^ TERM(b, 3) ^ TERM(b, 4) ^ TERM(b, 5) ^ TERM(b, 6) ^    \
     TERM(b, 7))

#define OF_4(F, n)                                                                                 \
    __builtin_bswap16(F(n)), __builtin_bswap16(F((n) + 1)), __builtin_bswap16(F((n) + 2)),         \
        __builtin_bswap16(F((n) + 3))
#define OF_16(F, n) OF_4(F, n), OF_4(F, (n) + 4), OF_4(F, (n) + 8), OF_4(F, (n) + 12)
#define OF_64(F, n) OF_16(F, n), OF_16(F, (n) + 16), OF_16(F, (n) + 32), OF_16(F, (n) + 48)
#define TABLE(F)                                                                                   \
    {                                                                                              \
        OF_64(F, 0), OF_64(F, 64), OF_64(F, 128), OF_64(F, 192)                                    \
    }

/* It takes two bytes at a time. The sum is kept with its bytes swapped, as they load. */
unsigned link_crc(unsigned seed, const void *bytes, unsigned count)
{
    static const uint16_t last[] = TABLE(ENTRY), earlier[] = TABLE(LATER);
    const uint8_t *at = bytes;
    unsigned crc = __builtin_bswap16((uint16_t)seed);

    for (const uint8_t *end = at + (count & ~1U); at != end; at += 2) {
        crc ^= at[0] | (unsigned)at[1] << 8;
        crc = earlier[crc & 0xff] ^ last[crc >> 8];
    }
    if (count & 1)
        crc = crc >> 8 ^ last[(crc ^ *at) & 0xff];
    return __builtin_bswap16((uint16_t)crc);
}
