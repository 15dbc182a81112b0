/* The messages between a node and its box, and between boxes. docs/protocol.md explains them. */
#ifndef ENGINE_PROTOCOL_H
#define ENGINE_PROTOCOL_H

#include "cell_ops.h"
#include "thumb.h"

#define PROTOCOL_VERSION 3

/* The largest job. Every departure is news to all, so the queues grow by 100 bytes a node. */
#ifndef ENGINE_RANKS
#define ENGINE_RANKS 256
#endif

#define ENGINE_MESSAGE_MAX 58 /* as a port carries it */
#define ENGINE_STATUS_MAX 160

enum {
    PROTOCOL_LONG_MAX = 2576,   /* a message that goes in fragments */
    PROTOCOL_PIECE_MAX = 48,    /* one member's share of a vector in one round */
    PROTOCOL_TABLE_BYTES = 320, /* a table of this size always finds room */
    PROTOCOL_TABLE_MAX = 2560,
    PROTOCOL_TABLE_MEMBERS = 256,
    PROTOCOL_ALLTOALL_MEMBERS = 16, /* more than these exchange pair by pair */
    PROTOCOL_CELLS = 1024,
    PROTOCOL_CELL_TAGS = 4,
    PROTOCOL_SIGNAL_WINDOW = 64,
    PROTOCOL_SILENCE_MS = 2000,
    NO_RANK = 0xffff,
    JOB_HANDLE = 0,
    NO_HANDLE = 0xff,
};

/* A message with no struct below, and no fields named here, is its type alone. */
enum message_type {
    /* A round: the group's handle comes next. */
    MSG_ANY_FALSE = 0x01,
    MSG_ANY_TRUE,
    MSG_ALL_FALSE,
    MSG_ALL_TRUE,
    MSG_BARRIER,
    MSG_CALL,    /* up: a descriptor and a part */
    MSG_NO_ROOM, /* up: a descriptor alone, from one that has no room for the round's table */
    MSG_ERROR,   /* a round_error */
    MSG_RESULT,  /* down, as are the next three */
    MSG_FALSE,
    MSG_TRUE,
    MSG_RELEASE,

    MSG_HELLO = 0x20, /* up: start afresh */
    MSG_WELCOME,      /* down: ignore everything until the one with your nonce */
    MSG_PART,         /* up to 57 bytes of a longer message */
    MSG_LAST,         /* its last ones */
    MSG_RESET,        /* down: before START, say HELLO again; after it, the job is lost */

    MSG_JOIN,       /* up */
    MSG_WAIT,       /* down: not yet; a RESET will follow */
    MSG_REFUSE,     /* down: the job cannot form */
    MSG_MEMBERSHIP, /* up, bare: who has joined? */
    MSG_START,      /* down */
    MSG_LEAVE,      /* up */
    MSG_GONE,       /* down, or up from a box */

    MSG_OPEN,      /* up */
    MSG_OPENED,    /* down */
    MSG_READY,     /* down: every member has opened the group */
    MSG_SCATTERED, /* up from a box: some branch's members are not consecutive */
    MSG_LINEAR,    /* down: each subtree's members are consecutive */
    MSG_CHECK,     /* up, before READY, on hearing that a member has gone */
    MSG_CLOSE,     /* up; then ignore the handle until an OPENED gives it again */
    MSG_QUIT,      /* up from a box, in place of CLOSE; it breaks the group */
    MSG_BROKEN,    /* down: the round in progress fails, as do all later ones */
    MSG_FREE,      /* down to a box: all members are done with the group */
    MSG_WHO,       /* who has not opened it, or entered? It also goes down each late branch */
    MSG_PRESENCE,  /* answers come until their counts reach the group's size */

    MSG_CELL,  /* up */
    MSG_VALUE, /* down: the cell's old value */

    MSG_SIGNAL, /* down, or up from a box in place of RAISE */
    MSG_BUSY,   /* down: the RAISE is refused, since the window is full */
    MSG_ACK,    /* up: this node has taken that many signals, modulo 65,536 */
    MSG_ACKED,  /* down, or up from a box in place of ACK */
    MSG_WATCH,  /* up: send ACKED now, and on each change until all signals so far are taken */
    MSG_SENT,   /* stands for a SIGNAL on its way back to the node that sent it */
    MSG_RAISE,
    MSG_ACK_NEXT, /* up: it has taken one more */
    MSG_TYPES
};

/* The one byte of RESET and WAIT, and the first of REFUSE and ERROR. */
enum reason {
    REASON_RESTART = 1, /* the job has ended, or must form again */
    REASON_UPLINK,      /* a box has lost its parent */
    REASON_NONSENSE,
    REASON_OVERFLOW, /* the port did not take its messages */
    REASON_SILENCE,
    REASON_OCCUPIED,    /* another job is running */
    REASON_VERSION,     /* a box has version `one`, and its parent `other` */
    REASON_SIZES,       /* `one` and `other` */
    REASON_DUPLICATE,   /* two nodes are rank `one` */
    REASON_MIXED_RANKS, /* only some nodes gave ranks */
    REASON_TOO_MANY,    /* `one` nodes, for a limit of `other` */
    REASON_MISMATCH,
    REASON_NO_ROOM,
};

/* What has become of a node, or of the member that broke a group. */
enum member_status { MEMBER_ALIVE, MEMBER_LEFT, MEMBER_DEAD, MEMBER_NO_ROOM };

enum { HELLO_BOX = 1 }; /* the sender is a box */

/* Of `operand` zeroed cells in a row. ALLOCATE gives the first, or -1; RELEASE starts at `cell`. */
enum { CELL_ALLOCATE = CELL_OPS, CELL_RELEASE };

/* Every number is little-endian, and nothing is aligned. */
#define PACKED __attribute__((packed, may_alias))

/* HELLO and WELCOME. Their first six bytes are the same in every version. */
struct PACKED msg_hello {
    uint8_t type, version;
    uint32_t nonce;
    uint8_t flags;
};

/* RESET, WAIT, and the messages that only name a group. */
struct PACKED msg_byte {
    uint8_t type, value;
};

/* BUSY, which names a rank, and ACK, which gives a count. */
struct PACKED msg_number {
    uint8_t type;
    uint16_t value;
};

/* With NO_RANK, the rank comes from the cabling. */
struct PACKED msg_join {
    uint8_t type;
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

/* The ranks on this port; for a node the count is 1. */
struct PACKED msg_start {
    uint8_t type;
    uint16_t first, count;
};

/* These ranks have gone, having taken `acknowledged` signals. */
struct PACKED msg_gone {
    uint8_t type, status;
    uint16_t first, count, acknowledged;
};

/* `rank` is the sender's in the job, `member` its place in the group, and `tag` is echoed. */
struct PACKED msg_open {
    uint8_t type;
    uint16_t rank, tag, size, member;
    uint64_t key;
};

/* With a status it has failed: the handle is NO_HANDLE, and needs no CLOSE. */
struct PACKED msg_opened {
    uint8_t type;
    uint16_t rank, tag, size, member;
    uint8_t handle, status;
    uint16_t failed_member;
};

/* CHECK and BROKEN; QUIT also counts the members that are done with the group. */
struct PACKED msg_broken {
    uint8_t type, handle, status;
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

/* What the members' calls must agree on. */
struct PACKED descriptor {
    uint32_t signature, count;
};

/* It goes as one word, with the count in the top bits; COUNT_FOLLOWS there means in the next. */
enum { ROUND_HEAD = 2, COUNT_SHIFT = 25, COUNT_FOLLOWS = 127, DESCRIPTOR_MAX = 8 };

/* Gives its length. */
static inline unsigned descriptor_write(uint32_t *words, struct descriptor call)
{
    bool fits = call.count < COUNT_FOLLOWS;

    words[0] = call.signature | (fits ? call.count : COUNT_FOLLOWS) << COUNT_SHIFT;
    words[1] = call.count;
    return fits ? 4 : 8;
}

static inline unsigned descriptor_length(const uint32_t *words)
{
    return words[0] >> COUNT_SHIFT == COUNT_FOLLOWS ? 8 : 4;
}

static inline struct descriptor descriptor_read(const uint32_t *words)
{
    return (struct descriptor){words[0] & ((1U << COUNT_SHIFT) - 1),
                               descriptor_length(words) == 8 ? words[1] : words[0] >> COUNT_SHIFT};
}

/* The body of ERROR. For a mismatch, two members whose calls differ. */
struct PACKED round_error {
    uint8_t reason;
    uint16_t member[2];
    struct descriptor call[2];
};

/* A compare-and-swap goes whole. Any other ends with its operand, trimmed. */
struct PACKED msg_cell {
    uint8_t type, tag_and_op; /* tag << 4 | op; cell_ops.h numbers the operations */
    uint16_t cell;
    uint64_t operand, expected;
};

struct PACKED msg_value {
    uint8_t type, tag;
    uint64_t value; /* trimmed */
};

/* A trimmed number is its low 2, 4 or 8 bytes; the rest repeat its sign. */
static inline unsigned trimmed_length(uint64_t number)
{
    int32_t low = (int32_t)number;
    return (int32_t)(number >> 32) != low >> 31 ? 8 : (int16_t)low != low ? 4 : 2;
}

static inline uint64_t trimmed_value(const uint8_t *bytes, unsigned length)
{
    if (length < 2)
        return 0;

    int32_t low = (int8_t)bytes[1] * 256 | bytes[0];
    if (length >= 4)
        low = (int32_t)((uint16_t)low | (uint32_t)(bytes[3] << 8 | bytes[2]) << 16);
    if (length < 8)
        return (uint64_t)low;
    return (uint32_t)low | (uint64_t)(bytes[7] << 8 | bytes[6]) << 48 |
           (uint64_t)(bytes[5] << 8 | bytes[4]) << 32;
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
    uint8_t light, kind; /* engine.h numbers the lights */
    uint16_t first_rank, nodes;
    uint32_t received, sent, retries, faults;
    uint8_t awaited; /* the ports that it is waiting for */
};

enum { PORT_KIND_NONE, PORT_KIND_NODE, PORT_KIND_BOX, PORT_KIND_UPLINK };
enum { STATUS_ROOT = 1, STATUS_CONNECTED = 2, STATUS_RUNNING = 4 };

/* One status_port for each port follows. */
struct PACKED status {
    uint8_t version, flags, ports, groups;
    uint16_t size, nodes;
    uint32_t jobs, signals, cell_requests, cell_requests_passed;
    char release[12]; /* the firmware's version, padded with zeros */
    uint8_t asker;    /* the port that this record goes to */
};

#endif
