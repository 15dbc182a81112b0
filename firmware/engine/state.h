/*
 * The engine's state. It holds no pointer, so it can live in memory that processes share. What
 * every message touches comes first in each structure, where the Cortex-M0+ reaches it cheaply.
 */
#ifndef ENGINE_STATE_H
#define ENGINE_STATE_H

#include "fragments.h"
#include "plan.h"
#include "tombstones.h"

#define ENGINE_PORTS 5 /* four link ports, then USB */
#define ENGINE_USB_PORT 4
#define ENGINE_NO_PORT 0xffU

enum {
    ENGINE_QUEUE_BYTES = 2176 + 20 * ENGINE_RANKS,
    ENGINE_GROUPS = 136,
    ENGINE_LARGE_TABLES = 3,
    NO_TABLE = 0xff,         /* some box or node has no room for the round's table */
    ENGINE_WORK_BYTES = 512, /* for a bit a rank, or for any result that is worked out */
};

_Static_assert(ENGINE_RANKS <= PAPERS_MAX_NODES, "a signature has 12 bits for its root");

struct engine_counters {
    uint32_t received, sent; /* messages */
    uint32_t retries, faults;
};

enum port_role {
    ROLE_DOWN,
    ROLE_UNKNOWN, /* only HELLO counts */
    ROLE_GREETED,
    ROLE_WAITING, /* it asked to join, and is reset when it may */
    ROLE_JOINED,
    ROLE_RUNNING,
};

struct engine_port {
    uint32_t head, tail; /* of its queue; the tail is 0 only when that is empty */
    struct engine_counters counters;
    uint8_t role;
    bool beats, asleep, faulted;
    uint16_t nodes; /* beneath it: those that have joined, less those that have gone */
    uint16_t first_rank;
    uint16_t silent_ms;
    uint32_t received_at_tick;
    struct msg_acked acked;
};

enum group_state {
    GROUP_FREE,
    GROUP_FORMING,
    GROUP_READY,
    GROUP_ASKED, /* this box has entered its parent's round */
    GROUP_BROKEN,
};

/* A branch is a port with members of the group beneath it. */
struct engine_group {
    uint8_t awaited; /* the branches yet to enter this round */
    uint8_t branches;
    uint8_t entry;   /* the message type that began this round; 0 before the first */
    uint8_t flag;    /* of any and all, so far; in a broadcast, the port of its node */
    uint8_t leaving; /* branches that have gone, but whose last entry still counts */
    uint8_t state, handle;
    uint8_t folded; /* parts that have been replaced by the fold up to there */
    struct plan plan;
    uint8_t elements;            /* in each part, if they are folded */
    uint8_t stored;              /* a bit for each part that came before its turn */
    uint8_t place[ENGINE_PORTS]; /* of each branch in `order`, and so of its part */
    uint8_t branch_count;
    uint8_t large_table; /* 1 + the index of the one in use, NO_TABLE or 0 */
    bool fresh, scattered, linear;
    uint8_t status;
    uint8_t died;                /* those of `leaving` that did not go by choice */
    uint16_t length;             /* of each part in this round */
    uint32_t call[2];            /* its descriptor, as it came */
    uint8_t order[ENGINE_PORTS]; /* the branches, by their lowest member */
    uint16_t filled;             /* parts in the table */
    uint16_t size, failed_member;
    uint16_t opened, closed; /* counted on the root */
    uint16_t first[ENGINE_PORTS], last[ENGINE_PORTS];
    uint16_t members[ENGINE_PORTS], unclosed[ENGINE_PORTS];
    uint64_t key, serial;
    union {
        uint64_t openers[PAPERS_MASK_WORDS(ENGINE_RANKS)];
        uint8_t part[ENGINE_PORTS][PROTOCOL_PIECE_MAX];
        uint8_t table[PROTOCOL_TABLE_BYTES];
        struct round_error error;
    };
};

/* A message that waits to be sent. It lies as in a frame. A length of 0 leads to the start. */
struct __attribute__((may_alias)) queued {
    _Alignas(4) uint8_t length;
    uint8_t unused;
    uint8_t message[ENGINE_MESSAGE_MAX];
};

static inline unsigned queued_size(unsigned length)
{
    return (offsetof(struct queued, message) + length + 3) & ~3U;
}

/* Where a message went into a queue, so that it can be taken back. */
struct queue_mark {
    uint32_t tail_before, start, sent;
};

enum request_state { REQUEST_NONE, REQUEST_HELD, REQUEST_PASSED };

struct cell_request {
    uint8_t state, op;
    uint8_t passed_as; /* the tag on the uplink */
    uint16_t cell;
    uint64_t operand, expected;
};

struct engine {
    uint8_t pending;    /* masks of ports, as are the next three */
    uint8_t overflowed; /* to be evicted before the engine returns */
    uint8_t in_job;     /* in the running job */
    uint8_t boxes;
    uint8_t uplink;
    bool connected; /* to the parent; always, on the root */
    bool running;
    uint8_t parent_version;
    uint8_t group_top; /* handles from here up are free */
    uint8_t large_tables_taken;
    uint32_t cell_requests, cell_requests_passed;
    struct engine_port port[ENGINE_PORTS];

    bool ranks_given;
    uint16_t size, nodes;
    uint32_t nonce, jobs;
    uint64_t groups_made;

    uint32_t signals;
    bool watched;
    uint16_t watched_until;
    struct msg_acked acked; /* as last reported */

    uint8_t tags_passed, next_request;
    uint16_t cell_passed[PROTOCOL_CELL_TAGS];
    struct {
        uint8_t tag, op;
        struct queue_mark mark;
    } last_passed;
    struct cell_request request[ENGINE_PORTS * PROTOCOL_CELL_TAGS];

    struct engine_group group[ENGINE_GROUPS];
    uint64_t cell[PROTOCOL_CELLS];
    uint64_t cells_taken[PAPERS_MASK_WORDS(PROTOCOL_CELLS)];
    uint64_t work[ENGINE_WORK_BYTES / 8];
    uint8_t large_table[ENGINE_LARGE_TABLES][PROTOCOL_TABLE_MAX];
    uint8_t route[ENGINE_RANKS];  /* the port that leads to each live rank beneath this box */
    struct tombstones tombstones; /* on the root */
    struct queued discard;
    struct assembly assembly[ENGINE_PORTS];
    /* Each entry is as much of a struct queued as it needs, in whole words. */
    _Alignas(4) uint8_t queue[ENGINE_PORTS][ENGINE_QUEUE_BYTES];
};

#endif
