/* The messages between a node and its box, and between boxes. docs/protocol.md explains them. */
#ifndef ENGINE_PROTOCOL_H
#define ENGINE_PROTOCOL_H

#include "cell_ops.h"

#define PROTOCOL_VERSION 3

/* The largest job. The queues grow with it, since every node's departure is news to all. */
#ifndef ENGINE_RANKS
#define ENGINE_RANKS 256
#endif

#define ENGINE_MESSAGE_MAX 60 /* as a port carries it */
#define ENGINE_STATUS_MAX 160

enum {
    PROTOCOL_LONG_MAX = 2576,   /* a message that goes in fragments */
    PROTOCOL_PIECE_MAX = 48,    /* one member's share of a vector in one round */
    PROTOCOL_TABLE_BYTES = 320, /* a table of this size always finds room */
    PROTOCOL_TABLE_MAX = 2560,
    PROTOCOL_TABLE_MEMBERS = 256,
    PROTOCOL_ALLTOALL_MEMBERS = 16, /* more than these exchange pair by pair */
    PROTOCOL_RECALLS = 3,
    PROTOCOL_CELLS = 1024,
    PROTOCOL_CELL_TAGS = 4,
    PROTOCOL_SIGNAL_WINDOW = 64,
    PROTOCOL_SILENCE_MS = 2000,
    NO_RANK = 0xffff,
    JOB_HANDLE = 0,
    NO_HANDLE = 0xff,
};

enum message_type {
    /* A round of the job's group; with MSG_IN_GROUP, of the group whose handle comes next. */
    MSG_ANY_FALSE = 0x01,
    MSG_ANY_TRUE,
    MSG_ALL_FALSE,
    MSG_ALL_TRUE,
    MSG_BARRIER,
    MSG_FALSE,
    MSG_TRUE,
    MSG_AGAIN,
    MSG_CALL,
    MSG_RESULT,
    MSG_SPOILED,
    MSG_PICK, /* to 0x0f: an AGAIN whose first byte, 0 to 3, is added to the type */
    MSG_IN_GROUP = 0x10,

    MSG_HELLO = 0x20,
    MSG_WELCOME,
    MSG_PART,
    MSG_LAST,
    MSG_STATUS,
    MSG_ECHO,
    MSG_BEAT,
    MSG_RESET,

    MSG_JOIN,
    MSG_WAIT,
    MSG_REFUSE,
    MSG_MEMBERSHIP,
    MSG_START,
    MSG_LEAVE,
    MSG_GONE,
    MSG_ARM,
    MSG_DISARM,

    MSG_OPEN,
    MSG_OPENED,
    MSG_READY,
    MSG_SCATTERED,
    MSG_LINEAR,
    MSG_CHECK,
    MSG_CLOSE,
    MSG_QUIT,
    MSG_BROKEN,
    MSG_FREE,
    MSG_WHO,
    MSG_PRESENCE,

    MSG_CELL,
    MSG_VALUE,

    MSG_SIGNAL,
    MSG_BUSY,
    MSG_ACK,
    MSG_ACKED,
    MSG_WATCH,
    MSG_SENT, /* stands for a SIGNAL on its way back to the node that sent it */
    MSG_RAISE,
    MSG_ACK_NEXT,

    MSG_RELEASES,
    MSG_RECALL, /* the job's call before last; the next types go further back */
    MSG_TYPES = MSG_RECALL + PROTOCOL_RECALLS
};

/* The one byte of RESET and WAIT, and the first of REFUSE and SPOILED. */
enum reason {
    REASON_RESTART = 1, /* the job has ended, or must form again */
    REASON_UPLINK,      /* a box has lost its parent */
    REASON_NONSENSE,
    REASON_OVERFLOW, /* the port did not take its messages */
    REASON_SILENCE,
    REASON_OCCUPIED, /* another job is running */
    REASON_VERSION,
    REASON_SIZES,
    REASON_DUPLICATE,
    REASON_MIXED_RANKS,
    REASON_TOO_MANY,
    REASON_MISMATCH,
    REASON_NO_ROOM,
};

/* What has become of a node, or of the member that broke a group. */
enum fate { FATE_ALIVE, FATE_LEFT, FATE_DEAD, FATE_NO_ROOM };

enum { HELLO_BOX = 1 };
enum { JOIN_WIRE = 1 };
enum { CELL_ALLOCATE = CELL_OPS, CELL_RELEASE };

/* Every number is little-endian, and nothing is aligned. */
#define PACKED __attribute__((packed, may_alias))

/* HELLO and WELCOME. Their first six bytes are the same in every version. */
struct PACKED msg_hello {
    uint8_t type, version;
    uint32_t nonce;
    uint8_t flags;
};

/* RESET, WAIT, BEAT, and the messages that only name a group. */
struct PACKED msg_byte {
    uint8_t type, value;
};

/* BUSY, which names a rank, and ACK, which gives a count. */
struct PACKED msg_number {
    uint8_t type;
    uint16_t value;
};

struct PACKED msg_join {
    uint8_t type, flags;
    uint16_t size, rank;
};

struct PACKED msg_refuse {
    uint8_t type, reason;
    uint16_t one, other;
};

/* A bit for each rank follows, all 1 if none were given; then a uint16_t count for each port. */
struct PACKED msg_membership {
    uint8_t type;
    uint16_t joined;
};

struct PACKED msg_start {
    uint8_t type;
    uint16_t first, count;
};

struct PACKED msg_gone {
    uint8_t type, fate;
    uint16_t first, count, acknowledged;
};

struct PACKED msg_open {
    uint8_t type;
    uint16_t rank, tag, size, member;
    uint64_t key;
};

struct PACKED msg_opened {
    uint8_t type;
    uint16_t rank, tag, size, member;
    uint8_t handle, fate;
    uint16_t culprit;
};

/* CHECK and BROKEN; QUIT also counts the members that are done with the group. */
struct PACKED msg_broken {
    uint8_t type, handle, fate;
    uint16_t member;
};

struct PACKED msg_quit {
    struct msg_broken cause;
    uint16_t count;
};

struct PACKED msg_who {
    uint8_t type;
    uint16_t rank;
    uint8_t tag, handle;
    uint16_t signals; /* with NO_HANDLE, it asks who has taken fewer than these */
};

struct PACKED msg_presence {
    uint8_t type;
    uint16_t rank;
    uint8_t tag, missing;
    uint16_t member, count;
};

/* Going down, `releases` is how many the wire barrier has given in this job. */
struct PACKED msg_releases {
    uint8_t type;
    uint16_t rank;
    uint32_t releases;
};

/* What a CALL starts with. */
struct PACKED descriptor {
    uint32_t signature, count;
};

/* The body of SPOILED. For a mismatch, two members whose calls differ. */
struct PACKED spoilage {
    uint8_t reason;
    uint16_t member[2];
    struct descriptor call[2];
};

/* A compare-and-swap goes whole. Any other ends with its operand, trimmed. */
struct PACKED msg_cell {
    uint8_t type, tag_and_op;
    uint16_t cell;
    uint64_t operand, expected;
};

struct PACKED msg_value {
    uint8_t type, tag;
    uint64_t value; /* trimmed */
};

/* A trimmed number is its low bytes, 0 to 8 of them; the rest repeat its sign. */
static inline unsigned trimmed_length(uint64_t number)
{
    uint32_t high = (uint32_t)(number >> 32);
    uint32_t sign = 0U - (high >> 31);
    uint32_t top = high != sign ? high ^ sign : (uint32_t)number ^ sign;
    unsigned length = high != sign ? 5 : 1;

    for (top >>= 7; top != 0; top >>= 8)
        length++;
    return length;
}

static inline uint64_t trimmed_value(const uint8_t *bytes, unsigned length)
{
    uint32_t high = length > 0 && bytes[length - 1] & 0x80 ? UINT32_MAX : 0;
    uint32_t low = high;

    for (; length > 4; length--)
        high = high << 8 | bytes[length - 1];
    while (length-- > 0)
        low = low << 8 | bytes[length];
    return (uint64_t)high << 32 | low;
}

enum {
    CELL_HEAD = offsetof(struct msg_cell, operand),
    VALUE_HEAD = offsetof(struct msg_value, value)
};

static inline unsigned cell_message_length(unsigned op, uint64_t operand)
{
    return op == CELL_COMPARE_SWAP ? sizeof(struct msg_cell) : CELL_HEAD + trimmed_length(operand);
}

struct PACKED msg_signal {
    uint8_t type;
    uint16_t rank;
    uint32_t code;
    uint64_t value; /* trimmed */
};

/* A node's own signal. Its box adds the rank. */
struct PACKED msg_raise {
    uint8_t type;
    uint32_t code;
    uint64_t value; /* trimmed */
};

enum {
    SIGNAL_HEAD = offsetof(struct msg_signal, value),
    RAISE_HEAD = offsetof(struct msg_raise, value)
};

/* The fewest signals that a node has taken; which node, if only one; and the fewest of the rest. */
struct PACKED msg_acked {
    uint8_t type;
    uint16_t least, holder, second;
};

struct PACKED status_port {
    uint8_t light, kind;
    uint16_t first_rank, nodes;
    uint32_t received, sent, retries, faults;
    uint8_t awaited; /* the ports that it is waiting for */
};

enum { PORT_KIND_NONE, PORT_KIND_NODE, PORT_KIND_BOX, PORT_KIND_UPLINK };
enum { STATUS_ROOT = 1, STATUS_CONNECTED = 2, STATUS_RUNNING = 4, STATUS_ARMED = 8 };

/* One status_port for each port follows. */
struct PACKED status {
    uint8_t version, flags, ports, groups;
    uint16_t size, nodes;
    uint32_t jobs, signals, cell_requests, cell_requests_passed;
    char release[12]; /* the firmware's version, padded with zeros */
    uint8_t asker;    /* the port that this record goes to */
};

#endif
