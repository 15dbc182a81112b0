/*
 * What libpapers asks of a way to reach a box. A new driver is one `struct driver` and one line in
 * registry.c.
 *
 * The library checks every argument, queues posted requests, and owns the wait loop with its
 * timeouts, callbacks and signal handlers. So only idle() may block for long. A failure returns the
 * result of one of fault.h's calls.
 *
 * Threads: a group has one operation in flight, driven by one thread at a time. Different groups,
 * one-sided operations and the remaining calls may come from several threads at once. idle() must
 * hold no lock while it blocks.
 */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include "engine/aggregate.h"
#include "engine/cell_ops.h"
#include "engine/mask.h"
#include "fault.h"

enum { JOB_NAME_MAX = 64, SIGNAL_WINDOW_MIN = 64, SIGNAL_WINDOW_MAX = 256 };

struct job_spec {
    char name[JOB_NAME_MAX + 1]; /* tells jobs apart on one host; it may differ between hosts */
    int rank;                    /* -1 if nobody gave one */
    int size;                    /* 0 if nobody gave one */
    int local_size;              /* the nodes on this host; 0 if the launcher does not say */
    bool several_hosts;          /* the launcher says that the job spans hosts */
    bool spin;                   /* never sleep */
};

/* One node's connection. A driver's own state starts with this. */
struct box {
    int signal_window;        /* SIGNAL_WINDOW_MIN to _MAX; set by open() */
    struct box_group *groups; /* oldest first: see box_group.h */
    bool keeps_clock;         /* the box's clock is this node's local time: it needs no readings */
};

/* One node's view of a group. A driver's own state starts with this. */
struct box_group {
    struct box *box;
    int rank, size; /* for the job's group, final once OPERATION_JOIN has ended */
    int refusal;    /* PAPERS_ELIMIT or _ENOMEM makes all members close it after one tiny reduce */

    /* How far the call in flight has come. */
    struct aggregate_piece piece;
    enum { STAGE_WHOLE, STAGE_SHARE, STAGE_GATHER } stage; /* see steps.h */

    const int *members; /* job ranks, until group_free(); NULL for the job */
    uint64_t key;
    bool left, freed; /* for a driver that keeps a group until the other members are done with it */
    struct box_group *next;
};

/*
 * Only a group's members open it. The k-th time that each opens a given key, they mean the same
 * group. The key already depends on the members and their order.
 */
struct group_spec {
    uint64_t key;
    const int *members; /* job ranks, in group order; it lasts until group_free() */
    int rank, size;
};

typedef enum {
    /* Collective. */
    OPERATION_JOIN,      /* the first on every group: ends once all members have opened it */
    OPERATION_AGGREGATE, /* a barrier or an aggregate function */
    /* One-sided: these come with the job's group, and several may be in flight. */
    OPERATION_CELL,        /* result: the old value */
    OPERATION_CELLS_ALLOC, /* zeroes `count` cells in a row; result: the first; else _ELIMIT */
    OPERATION_CELLS_FREE,
    OPERATION_CLOCK,  /* fills in `reading`; one at a time */
    OPERATION_SIGNAL, /* result: its sequence number; a bare PAPERS_EBUSY if there is no room */
    OPERATION_SIGNAL_FLUSH /* ends once every other node has acknowledged `acknowledged` signals */
} operation_kind;

/*
 * The box's clock showed `box_ns` at some instant between two local times. Local time is
 * clock_raw(), or emulated_time() if the driver has it. Both ends must be sure, and `latest` is
 * taken when the reply is first seen, whichever call sees it.
 */
struct clock_reading {
    int64_t box_ns;
    int64_t error; /* how far box_ns may be from the root box's clock, either way */
    int64_t earliest, latest;
};

/* It stays at one address from start() until it ends, is cancelled or its group is closed. */
struct operation {
    operation_kind kind;
    union {
        struct aggregate aggregate;
        struct {
            int op; /* see engine/cell_ops.h */
            int index;
            uint64_t operand, expected;
        } cell;
        struct {
            int first, count;
        } cells;
        struct {
            uint32_t code;
            uint64_t value;
        } signal;
        struct clock_reading reading;
        struct {
            uint64_t acknowledged;
            bool living_only; /* a node that has gone does not fail the flush */
        };
    };
    uint64_t result;
    uint64_t scratch[2]; /* the driver's; not initialised */
};

static inline bool operation_is_collective(const struct operation *operation)
{
    return operation->kind <= OPERATION_AGGREGATE;
}

/* One wait, over its calls to idle(). Times are real nanoseconds, from clock.h. */
struct idle {
    const struct operation *operation; /* NULL if the wait is for something else */
    int64_t waited;                    /* since the wait began or last saw activity */
    int64_t limit;                     /* come back within this; 0 forbids sleeping */
    bool wants_signals;                /* come back when a signal arrives */
    bool is_sleep;                     /* it is only for a time, so spinning gains nothing */
    uint64_t scratch[2];               /* the driver's; 0 at first */
};

typedef int driver_start_fn(struct box_group *group, struct operation *operation, bool may_spin);

/*
 * Ways past start(), by function, for a blocking call. Each may spin, and keeps
 * no pointer to the call. After PAPERS_PENDING, test() carries on with an operation that holds the
 * same call.
 */
typedef int fast_path_fn(struct box_group *group, const struct aggregate *call);
enum { FOR_VECTORS = AGGREGATE_KINDS }; /* added to the function, unless its count is 1 */
struct fast_paths {
    fast_path_fn *of[FOR_VECTORS + AGGREGATE_KINDS];
};

struct driver {
    const char *name;

    /*
     * Connects, without waiting for other nodes, and gives the job's group. `arguments` is what
     * follows the colon in the box's name, or "".
     */
    int (*open)(const char *arguments, const struct job_spec *spec, struct box_group **job);

    /* Leaves the job and frees its group, which has had leave() and is the last one. */
    void (*close)(struct box_group *job);

    int (*group_open)(struct box *box, const struct group_spec *spec, struct box_group **group);

    /*
     * Leaves a group, and forgets its operation in flight. The others get PAPERS_ELEFT for what
     * this node had not entered. Called once for each group. The job's group still serves one-sided
     * operations after that.
     */
    void (*leave)(struct box_group *group);

    /* Frees a group from group_open(), after leave(). */
    void (*group_free)(struct box_group *group);

    /*
     * Both return PAPERS_PENDING or the operation's result. With `may_spin`, the caller has nothing
     * else to do, and the driver may poll for some microseconds. Once a collective operation has
     * failed with anything but PAPERS_EMISMATCH, the library starts no other on that group.
     */
    driver_start_fn *start, *test;

    const struct fast_paths *fast_paths; /* it, or any entry, may be NULL */

    /* Forgets a pending one-sided operation. NULL if the driver keeps no pointer to them. */
    void (*cancel)(struct box_group *job, struct operation *operation);

    /* Names, with fault_blame(), the nodes that a pending operation is waiting for. */
    void (*blame_missing)(struct box_group *group, const struct operation *operation);

    /*
     * Passes time between two tests: spins, yields or sleeps until something may have changed. It
     * is also where a driver looks for dead nodes, so a poll that finds nothing calls it now and
     * then with a limit of 0.
     */
    void (*idle)(struct box_group *group, struct idle *idle);

    /*
     * Copies out signal number `sequence`, or returns PAPERS_PENDING if it has not come, or the
     * box's fault. An acknowledged one may be gone, which counts as not come.
     */
    int (*signal_peek)(struct box *box, uint64_t sequence, papers_signal_t *signal);

    /* This node has taken the job's first `count` signals. Calls never overlap. */
    void (*signal_acknowledge)(struct box *box, uint64_t count);

    /* 0, PAPERS_EDEAD or PAPERS_ELEFT, as a bare code. */
    int (*node_status)(struct box *box, int job_rank);

    /* Emulated nanoseconds. NULL on a real box. */
    int64_t (*emulated_time)(struct box *box);

    /*
     * Lets emulated_time() reach `until`, and go no further. It may come back early, and does so
     * within about 0.1 s of real time. NULL on a real box.
     */
    void (*emulated_sleep)(struct box *box, int64_t until);

    /* Frees what killed jobs left on this host. NULL if they leave nothing. */
    void (*sweep)(void);
};

/* Finds the driver for a box's name, such as "usb:E66038", and points at its arguments. */
int driver_find(const char *box, const struct driver **driver, const char **arguments);

void driver_sweep(void);

#endif
