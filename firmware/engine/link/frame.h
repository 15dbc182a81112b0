/*
 * What goes over a link, either way, and over USB. docs/link.md explains it.
 *
 *     count   control   message   0, if the message's length is odd   CRC, high byte first
 *
 * `count` is how many bytes follow it. Its top bit is 0, and it is never 0: that is how the box's
 * state machines tell a frame from a token, whose first bit is 1, and from a read.
 */
#ifndef ENGINE_LINK_FRAME_H
#define ENGINE_LINK_FRAME_H

#include "engine/protocol.h"
#include "port.h"

#define LINK_VERSION 3

enum {
    FRAME_HEAD = 2,
    FRAME_MIN = FRAME_HEAD + 2,
    FRAME_MAX = FRAME_MIN + ENGINE_MESSAGE_MAX,

    /* The least clock periods: the box samples at 200 MHz, and its answer has to come back. */
    LINK_UP_PERIOD_NS = 32,
    LINK_DOWN_PERIOD_NS = 48,
    LINK_PERIOD_MAX_NS = 40000,
};

/* The control byte. The numbers count messages, and only their low three bits are sent. */
enum {
    FRAME_NUMBER = 0x07,      /* of this message; in an empty frame, of the oldest unacknowledged */
    FRAME_ACK_SHIFT = 3,      /* the number of the message that the sender expects next */
    FRAME_RETRY = 0x40,       /* "send again whatever I have not acknowledged, and answer" */
    FRAME_ODD_SHIFT = 7,      /* the message is one byte shorter than the count suggests */
    LINK_WINDOW = 4,          /* messages that may be unacknowledged */
    LINK_NOTICE_SEED = 0x1d0f /* of a notice's CRC; any other starts from its frame's full number */
};

/*
 * A message of one of these types is a notice: it is for the link itself, has no number, needs no
 * session, and may be lost or repeated.
 */
enum link_notice {
    NOTICE_OPEN = 0xf8, /* a struct notice_open, which comes back with the box's version */
    NOTICE_CLOSE,       /* up, with the nonce; down, bare: the port has no session */
    NOTICE_BEAT,        /* up: whether the host's ranks are asleep */
    NOTICE_STATUS,      /* up: a piece's index; down: the same, and that piece of the record */
    NOTICE_TIME,
};

enum { STATUS_PIECE = ENGINE_MESSAGE_MAX - 2 };

/* Its first two bytes are the same in every version. The rest of the frame tests the clock rate. */
struct PACKED notice_open {
    uint8_t type, version;
    uint32_t nonce; /* the first numbers: up in the high half, and down in the low */
    uint8_t bare;   /* the job's barriers go unchecked */
};

static inline unsigned frame_size(unsigned message_length)
{
    return FRAME_MIN + message_length + (message_length & 1);
}

/*
 * The job's barrier goes as a token in place of its first frame: a 1, then 16 bits that only the
 * two ends can foresee, or none if it is bare. Its release comes as a change of RELEASE, and 16
 * more bits to read. `counts` is how many messages have gone each way, laid out as the nonce.
 */
enum { ARRIVAL_BYTES = 3, BARE_ARRIVAL_BYTES = 1, RELEASE_BYTES = 2, TOKEN_BITS = 16 };

static inline uint32_t arrival_token(uint32_t counts)
{
    return counts * 0x9e3779b1U >> TOKEN_BITS;
}

static inline uint32_t release_token(uint32_t counts)
{
    return counts * 0x9e3779b1U & 0xffff;
}

/* CRC-16/CCITT, polynomial 0x1021. It is 0 over a whole frame. The box's DMA computes the same. */
unsigned link_crc(unsigned seed, const uint8_t *bytes, unsigned count);

#endif
