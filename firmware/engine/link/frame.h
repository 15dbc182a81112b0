/*
 * What goes over a link, either way, and over USB. docs/link.md explains it.
 *
 *     count   control   message   a byte, if its length is odd   CRC, high byte first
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
    LINK_DOWN_PERIOD_NS = 44,
    LINK_PERIOD_MAX_NS = 40000,
};

/* The control byte. The numbers count messages, and only their low three bits are sent. */
enum {
    FRAME_NUMBER = 0x07,      /* of this message; in an empty frame, of the oldest unacknowledged */
    FRAME_ACK_SHIFT = 3,      /* the number of the message that the sender expects next */
    FRAME_RETRY = 0x40,       /* "send again whatever I have not acknowledged, and answer" */
    FRAME_ODD = 0x80,         /* the message is one byte shorter than the count suggests */
    LINK_WINDOW = 4,          /* messages that may be unacknowledged */
    LINK_NOTICE_SEED = 0x1d0f /* of a notice's CRC; any other starts from frame_seed() */
};

/*
 * A message of one of these types is a notice: it is for the link itself, has no number, needs no
 * session, and may be lost or repeated.
 */
enum link_notice {
    NOTICE_OPEN = 0xf8, /* a struct notice_open, which comes back with the box's version */
    NOTICE_CLOSE,       /* up, laid out as OPEN; down, bare: the port has no session */
    NOTICE_BEAT,        /* up: whether the host's ranks are asleep */
    NOTICE_STATUS,      /* up: a piece's index; down: the same, and that piece of the record */
    NOTICE_TIME,        /* up: a tag; down: a struct notice_time */
};

enum { STATUS_PIECE = ENGINE_MESSAGE_MAX - 2 };

_Static_assert(LINK_NOTICE_SEED &FRAME_NUMBER, "no numbered frame may pass for a notice");

/* Its first two bytes are the same in every version. The rest of the frame tests the clock rate. */
struct PACKED notice_open {
    uint8_t type, version;
    uint32_t nonce; /* the first numbers: up in the high half, and down in the low */
    uint8_t bare;   /* the job's barriers go unchecked */
};

/* The root box's time since it started, at the instant that ATTN rose for this frame. */
struct PACKED notice_time {
    uint8_t type, tag;
    uint64_t ns;
    uint32_t error_ns; /* either way */
};

#define LINK_TIME_DELAY_NS 4500 /* that comes at least this long after the request */
#define TIME_UNKNOWN UINT32_MAX /* a child has yet to read its parent's clock */

static inline unsigned status_piece_length(unsigned piece)
{
    unsigned rest = ENGINE_STATUS_MAX - piece * STATUS_PIECE;
    return rest < STATUS_PIECE ? rest : STATUS_PIECE;
}

/* What follows a round's type and handle is aligned, so the box moves and folds it as words. */
struct __attribute__((may_alias)) frame {
    _Alignas(4) uint8_t count;
    uint8_t control;
    uint8_t message[LINK_TRANSFER_MAX - FRAME_HEAD];
};

/* With the CRC. */
static inline unsigned frame_size(const struct frame *frame)
{
    return frame->count + 1U;
}

static inline bool frame_count_is_valid(unsigned count)
{
    return count & 1 && count - (FRAME_MIN - 1) <= FRAME_MAX - FRAME_MIN;
}

static inline bool frame_is_empty(const struct frame *frame)
{
    return frame_size(frame) == FRAME_MIN;
}

/* Of the message, if there is one. */
static inline unsigned frame_length(const struct frame *frame)
{
    return frame_size(frame) - FRAME_MIN - frame->control / FRAME_ODD;
}

static inline void frame_set_length(struct frame *frame, unsigned length)
{
    frame->count = (uint8_t)(FRAME_MIN - 1 + length + (length & 1));
    frame->control = (uint8_t)(length * FRAME_ODD);
}

static inline bool frame_is_notice(const struct frame *frame)
{
    return frame->message[0] >= NOTICE_OPEN && !frame_is_empty(frame);
}

/* The job's BARRIER or RELEASE. */
static inline void frame_set_barrier(struct frame *frame, unsigned type)
{
    uint32_t word = (FRAME_MIN - 1 + ROUND_HEAD) | type << 16 | JOB_HANDLE << 24;
    __builtin_memcpy(__builtin_assume_aligned(frame, 4), &word, sizeof word);
}

/*
 * The job's barrier goes as a token in place of its first frame: a 1, then 16 bits that only the
 * two ends can foresee, or none if it is bare. Its release comes as a change of RELEASE, and 16
 * more bits to read. `counts` is how many messages have gone each way, laid out as the nonce.
 */
enum { ARRIVAL_BYTES = 3, BARE_ARRIVAL_BYTES = 1, RELEASE_BYTES = 2, TOKEN_BITS = 16 };

static inline uint32_t arrival_token(uint32_t counts)
{
    return times(counts, 0x9e3779b1U) >> TOKEN_BITS;
}

static inline uint32_t release_token(uint32_t counts)
{
    return times(counts, 0x9e3779b1U) & 0xffff;
}

/* CRC-16/CCITT, polynomial 0x1021. It is 0 over a whole frame. The box's DMA computes the same. */
unsigned link_crc(unsigned seed, const void *bytes, unsigned count);

/*
 * The bits of the two numbers that are not sent. So a frame of another session, or one that a
 * stopped process sends late, is as bad as noise. A seed acts as an error in the first two bytes,
 * so a carry out of either number must not look like a change in the control byte alone.
 */
static inline unsigned frame_seed(unsigned number, unsigned acknowledgement)
{
    return (uint16_t)(number >> 3 << 3) ^ __builtin_bswap16((uint16_t)(acknowledgement >> 3 << 3));
}

static inline void frame_put_crc(uint8_t *to, unsigned crc)
{
    to[0] = (uint8_t)(crc >> 8);
    to[1] = (uint8_t)crc;
}

static inline void frame_seal(struct frame *frame, unsigned seed)
{
    unsigned covered = frame_size(frame) - 2;
    frame_put_crc((uint8_t *)frame + covered, link_crc(seed, frame, covered));
}

#endif
