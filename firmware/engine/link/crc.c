/* The CRC for a host. The box has its DMA do this. */
#include "frame.h"

/* The table is linear in its index, and for this polynomial each entry is three shifted copies. */
#define FOLDED(byte) ((byte) ^ (byte) >> 4)
#define ENTRY(byte) (uint16_t)(FOLDED(byte) << 12 ^ FOLDED(byte) << 5 ^ FOLDED(byte))
#define ENTRIES_4(n) ENTRY(n), ENTRY((n) + 1), ENTRY((n) + 2), ENTRY((n) + 3)
#define ENTRIES_16(n) ENTRIES_4(n), ENTRIES_4((n) + 4), ENTRIES_4((n) + 8), ENTRIES_4((n) + 12)
#define ENTRIES_64(n)                                                                              \
    ENTRIES_16(n), ENTRIES_16((n) + 16), ENTRIES_16((n) + 32), ENTRIES_16((n) + 48)

unsigned link_crc(unsigned seed, const void *bytes, unsigned count)
{
    static const uint16_t table[] = {ENTRIES_64(0), ENTRIES_64(64), ENTRIES_64(128),
                                     ENTRIES_64(192)};
    const uint8_t *at = bytes;
    unsigned crc = seed;

    for (const uint8_t *end = at + count; at != end; at++)
        crc = crc << 8 ^ table[(crc >> 8 ^ *at) & 0xff];
    return crc & 0xffff;
}
