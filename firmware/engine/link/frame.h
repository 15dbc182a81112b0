/*
 * The link's wires and frames, as both ends see them. docs/link.md explains them.
 *
 * A message is held as the engine holds it: a length byte, then that many bytes.
 */
#ifndef LINK_FRAME_H
#define LINK_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "engine/protocol.h"

#define LINK_VERSION 2

/* The three wires that go up to the box, and the three that come down. */
enum { LINK_DATA = 1, LINK_STROBE = 2, LINK_ARRIVE = 4 };
enum { LINK_REPLY = 1, LINK_ATTN = 2, LINK_RELEASE = 4 };

/* What REPLY and ATTN show between transfers, unless they show the barrier. */
enum { LINK_BUSY = LINK_ATTN, LINK_OFFER = LINK_ATTN | LINK_REPLY };

enum {
    LINK_FRAME_MAX = ENGINE_MESSAGE_MAX + 4,
    LINK_WINDOW = 3, /* messages that the box may send before one is acknowledged */
    LINK_SLOTS = 4,
    LINK_SLOT_BYTES = 64,
};

/*
 * An upward header: a 0 bit, a five-bit code, and the messages that the node has finished with,
 * modulo 4. POLL and SYNC do not count as messages. A CRC ends each frame, low byte first, except
 * that a message of one byte has link_vote_check() in its place.
 */
enum link_code {
    /* A break reads as code 19 or 0, which are never valid, or ends as a spoilt POLL. */
    LINK_UP_LONG = 1, /* then a length, 1 to 60, and the message */
    LINK_UP_POLL = 3,
    LINK_UP_SYNC = 4, /* then a struct link_sync */
    LINK_UP_PARKED = 5,
    /* From here on the code stands for a message's first byte and length: see link_forms. */
    LINK_UP_SHORT = 8,
    LINK_UP_VOTE = LINK_UP_SHORT, /* four: any and all, false and true */
    LINK_UP_BARRIER = 12,
    LINK_UP_AGAIN,
    LINK_UP_AGAIN_WORD,
    LINK_UP_AGAIN_PAIR,
    LINK_UP_GROUP_BARRIER,
    LINK_UP_RECALL,    /* two, and the third is LINK_UP_RECALL_LAST */
    LINK_UP_PICK = 20, /* four */
    LINK_UP_CELL = 24,
    LINK_UP_RECALL_LAST,
    LINK_UP_RECALL_WORD, /* three */
    LINK_UP_RECALL_PAIR = LINK_UP_RECALL_WORD + PROTOCOL_RECALLS,
    LINK_UP_CODES = 32,
};

struct link_form {
    uint8_t size;  /* of the frame; 0 if the code is not valid */
    uint8_t first; /* of the message */
};

extern const struct link_form link_forms[LINK_UP_CODES];

/*
 * Downward headers. The first five are whole frames with no CRC, so they were picked such that no
 * fault on one wire, and no slip of the clock, turns any header into one of them. Where there are
 * two, they tell the parity of the messages that the box has accepted.
 *
 * FALSE and TRUE are those messages, and ACK accepts the one in flight; they are sent only when
 * nothing before them is in doubt. A node takes FALSE or TRUE as spoilt if RELEASE changed between
 * the offer and the last symbol. WORD and PAIR are a RESULT: 4 or 8 bytes and a CRC follow.
 */
enum {
    LINK_DOWN_FALSE_EVEN = 0xec,
    LINK_DOWN_FALSE_ODD = 0xd9,
    LINK_DOWN_TRUE_EVEN = 0x4d,
    LINK_DOWN_TRUE_ODD = 0x83,
    LINK_DOWN_ACK = 0x90,
    LINK_DOWN_WORD_EVEN = 0x72,
    LINK_DOWN_WORD_ODD = 0x8e,
    LINK_DOWN_PAIR_EVEN = 0x1e,
    LINK_DOWN_PAIR_ODD = 0x6b,
    LINK_DOWN_LONG = 0xb7,
    LINK_DOWN_LOST = 0x00,
};

/* The second byte of LINK_DOWN_LONG. The message and a CRC follow; length 0 answers a POLL. */
enum { LINK_LONG_LENGTH = 0x3f, LINK_LONG_ODD = 0x40, LINK_LONG_PHASE = 0x80 };

/* The sizes of frames for a message of one byte, of one and a word, and of one and two words. */
enum { LINK_VOTE_SIZE = 2, LINK_WORD_SIZE = 7, LINK_PAIR_SIZE = 11 };

/* The body of a SYNC and of its answer. Its layout is the same in every version. */
struct PACKED link_sync {
    uint8_t version;
    uint8_t what;     /* an intent going up, a verdict coming down */
    uint8_t received; /* messages so far, modulo 256 */
    uint32_t session;
};

enum link_intent { LINK_OPEN, LINK_RESUME, LINK_CLOSE, LINK_TEST };
enum link_verdict { LINK_WELCOME, LINK_STRANGER, LINK_OTHER_VERSION };

/*
 * The wire test: what the box shows for each state of the upward wires. Each stuck wire, swap or
 * short changes this table in its own way, even with one fault in each direction.
 */
extern const uint8_t link_test_pattern[8];

/*
 * CRC-16/X-25. A frame's sequence number is not sent: it is XORed into the CRC's first value, so a
 * frame out of order fails the check. SYNC has a number that no other frame can have.
 */
enum { LINK_SYNC_SEQUENCE = 0x5a00 };

#define LINK_CRC_FOLD(i) (((i) ^ (i) << 4) & 0xff)
#define LINK_CRC_ENTRY(i) (LINK_CRC_FOLD(i) << 8 ^ LINK_CRC_FOLD(i) << 3 ^ LINK_CRC_FOLD(i) >> 4)

extern const uint16_t link_crc_table[256];

/* For the few calls whose cycles count, where the arguments are constants. */
#define LINK_UNROLLED static inline __attribute__((always_inline))

LINK_UNROLLED unsigned link_crc_byte(unsigned crc, unsigned byte)
{
    return crc >> 8 ^ link_crc_table[(uint8_t)(crc ^ byte)];
}

unsigned link_crc(unsigned sequence, const uint8_t *bytes, unsigned count);

/* The same for a header and then `count` words, low byte first. */
LINK_UNROLLED unsigned link_crc_words(unsigned sequence, unsigned header, const uint32_t *words,
                                      unsigned count)
{
    unsigned crc = link_crc_byte(0xffff ^ sequence, header);

    for (unsigned i = 0; i < count; i++) {
        crc ^= words[i];
        crc = link_crc_byte(link_crc_byte(link_crc_byte(link_crc_byte(crc, 0), 0), 0), 0);
    }
    return crc ^ 0xffff;
}

/* Appends the CRC to `count` bytes, and gives the frame's size. */
static inline unsigned link_seal(unsigned sequence, uint8_t *frame, unsigned count)
{
    unsigned crc = link_crc(sequence, frame, count);

    frame[count] = (uint8_t)crc;
    frame[count + 1] = (uint8_t)(crc >> 8);
    return count + 2;
}

static inline bool link_intact(unsigned sequence, const uint8_t *frame, unsigned size)
{
    return link_crc(sequence, frame, size - 2) ==
           (frame[size - 2] | (unsigned)frame[size - 1] << 8);
}

/* The second byte of a one-byte message's frame. No single fault maps one such frame to another. */
static inline uint8_t link_vote_check(unsigned sequence, unsigned header)
{
    return (uint8_t)(link_crc_table[(header | (sequence & 1)) ^ 0xff] >> 8);
}

static inline uint8_t link_up_header(unsigned code, unsigned acknowledged)
{
    return (uint8_t)(code << 1 | acknowledged << 6);
}

static inline unsigned link_up_code(unsigned header)
{
    return header >> 1 & 31;
}

/*
 * How many bytes the upward frame needs, given the `have` (at least 1) that have come. A frame that
 * cannot be valid needs no more than it has.
 */
static inline unsigned link_up_size(const uint8_t *frame, unsigned have)
{
    unsigned code = link_up_code(frame[0]);

    if (code != LINK_UP_LONG)
        return link_forms[code].size;
    return have < 2 || frame[1] - 1U >= ENGINE_MESSAGE_MAX ? 2 : frame[1] + 4U;
}

/* Frames a message for the box, or PARKED for an empty one. Gives the size. */
unsigned link_up_encode(uint8_t *frame, const uint8_t *message, unsigned sequence,
                        unsigned acknowledged);

/* As link_up_size(), for a downward frame. */
unsigned link_down_size(const uint8_t *frame, unsigned have);

/* Messages are short and unaligned, where a call to memcpy costs more than it saves. */
static inline void link_copy(uint8_t *to, const uint8_t *from, unsigned count)
{
    for (int i = (int)count - 1; i >= 0; i--)
        to[i] = from[i];
}

#endif
