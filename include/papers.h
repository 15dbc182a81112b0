/*
 * libpapers: barriers, aggregate functions, Fetch&Add and parallel signals.
 * This header is the reference.
 *
 * A job is a set of processes, its nodes, that meet in a box. A papers_t is one node's handle on
 * a group of them: first the whole job, then any subset made from it.
 *
 * Results
 *   Unless it says otherwise, a call returns 0 or a negative PAPERS_E... code, and
 *   papers_strerror() names the cause. The library never prints and never exits. (On the "mpi"
 *   box, MPI itself ends the whole job when a node dies or the job cannot form.)
 *
 * Collective calls
 *   Every member of a group makes the same collective calls on it in the same order, with the same
 *   type, operator, count and root. Each is also a barrier. Any of them can fail with:
 *     PAPERS_EINVAL     A bad argument. This node has not taken part, and may call again.
 *     PAPERS_EMISMATCH  The members' calls differ. All get this, and the group stays usable.
 *     PAPERS_EDEAD      A member died, or closed the group, without entering the call. The group
 *     PAPERS_ELEFT        is finished; the survivors can make a new one with papers_subset().
 *     PAPERS_ETIMEDOUT  Only if a timeout is set. A barrier can be resumed: see
 *     PAPERS_ECANCELED    papers_barrier_timeout(). Any other blocking call has to let go of its
 *                         buffers, so this node leaves the group, and its later calls on it get
 *                         PAPERS_ESTATE. To wait without that risk, use the _post form.
 *     PAPERS_EBOX       The box, or the way to it, has failed.
 *   After an error, what the output buffers hold is unspecified.
 *
 * Post, test and wait
 *   Each operation has a _post form, which starts it and gives a request. Its buffers and result
 *   variables belong to the library until papers_test() or papers_wait() reports the end. The
 *   requests of one group run in the order posted, ahead of any later blocking call. The first
 *   starts at once; the rest, and long vectors, move on whenever this node tests or waits for
 *   anything. A _post call itself fails only with PAPERS_EINVAL, PAPERS_ENOMEM, or in a signal
 *   handler PAPERS_ESTATE.
 *
 * Threads
 *   One thread at a time may make collective calls on a group, and one may use a request.
 *   Different groups may be used at once. Cell, signal and query calls are safe from any thread.
 *   No lock is held while waiting. Only papers_interrupt() is async-signal-safe.
 *
 * Ending a wait
 *   Every wait, those of the models and of afapi.h too, ends at the timeout, and with
 *   PAPERS_ECANCELED by the progress callback, by papers_interrupt(), or by Ctrl-C: a SIGINT that
 *   the program handles ends papers_open(). It ends any other wait that is still going on a second
 *   later, unless the handler has SA_RESTART, as one set by signal() has. To see it, the library
 *   stands in front of the handler during long waits. No other signal ends a wait.
 *   MPI's own start on the "mpi" box cannot be ended. docs/library.md lists the other limits.
 *
 * Forks
 *   A forked child is not a node, and holds nothing of its parent's. There papers_close() does
 *   nothing, and a call that needs the box fails with PAPERS_ESTATE. It may open a job of its own.
 */
#ifndef PAPERS_H
#define PAPERS_H

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PAPERS_VERSION "0.2.0"

#define PAPERS_MAX_NODES 4096 /* on any box; "shm" takes 256 */
#define PAPERS_MAX_GROUPS 32  /* open on one node at a time, besides the job */
#define PAPERS_FOREVER (-1.0) /* as a timeout, which is otherwise in seconds */

/* A set of ranks is an array of this many uint64_t: rank i is bit i % 64 of word i / 64. */
#define PAPERS_MASK_WORDS(size) (((size) + 63) / 64)

typedef struct papers_group papers_t;
typedef struct papers_request papers_request_t;
typedef struct papers_cells papers_cells_t;

/* ---- Errors ---- */

enum {
    PAPERS_OK = 0,
    PAPERS_PENDING = 1,     /* not an error: not finished, or nothing there yet */
    PAPERS_EINVAL = -1,     /* bad argument */
    PAPERS_ECONFIG = -2,    /* bad variable or box name, duplicate rank, sizes that disagree */
    PAPERS_ENOMEM = -3,     /* out of memory, or of space in /dev/shm */
    PAPERS_ELIMIT = -4,     /* too many nodes, groups or cells */
    PAPERS_ETIMEDOUT = -5,  /* the timeout passed */
    PAPERS_EDEAD = -6,      /* a node ended without closing, or was cut off */
    PAPERS_ELEFT = -7,      /* a node closed the group */
    PAPERS_EMISMATCH = -8,  /* the nodes made different calls */
    PAPERS_EBUSY = -9,      /* too many signals are unacknowledged, or the box is in use */
    PAPERS_ECANCELED = -10, /* the wait was interrupted, or the progress callback ended it */
    PAPERS_ESTATE = -11,    /* the call is not allowed now */
    PAPERS_ENOTSUP = -12,   /* this build, or this box, cannot do that */
    PAPERS_EBOX = -13,      /* the box is absent, was reset, or speaks another protocol */
    PAPERS_ESYS = -14       /* the operating system refused something */
};

/*
 * Describes a result. For the code of this thread's latest failure, the text names that failure's
 * cause, and lasts until the thread's next failure. Never NULL.
 */
const char *papers_strerror(int code);

/*
 * The nodes behind this thread's latest failure: those that died, left, were missing at a timeout
 * or made another call. Stores up to `capacity` job ranks in rising order, and returns how many
 * there are in all.
 */
int papers_error_ranks(int *ranks, int capacity);

/* The version of the library that is running, in the form of PAPERS_VERSION. */
const char *papers_version(void);

/* ---- Joining and leaving ---- */

/*
 * Called again and again during any wait that does not end at once, on the waiting thread. It
 * returns 0 to go on, a positive number to go on without sleeping yet, or a negative one to end
 * the wait with PAPERS_ECANCELED. It must not wait in libpapers.
 */
typedef int papers_progress_fn(void *context);

/* Start from PAPERS_OPTIONS_INIT. A field left alone is taken from the environment. */
typedef struct {
    size_t struct_size; /* lets later versions add fields */
    const char *box;    /* $PAPERS_BOX, else "shm" */
    const char *job;    /* $PAPERS_JOB, else the launcher's, else "default"; at most 64 bytes */
    int rank;           /* $PAPERS_RANK, else the launcher's; -1 if not given */
    int size;           /* $PAPERS_SIZE, else the launcher's; 0 if not given */
    double timeout;     /* $PAPERS_TIMEOUT, else PAPERS_FOREVER; 0 if not given */
    int spin;           /* $PAPERS_SPIN; nonzero never sleeps, for the least skew at release */
    int untraced;       /* nonzero ignores $PAPERS_TRACE, for a layer that traces its own calls */
    papers_progress_fn *progress;
    void *progress_context;
    int uninterruptible; /* nonzero ignores SIGINT and papers_interrupt(), as MPI's calls must */
} papers_options_t;

#define PAPERS_OPTIONS_INIT                                                                        \
    {                                                                                              \
        sizeof(papers_options_t), NULL, NULL, -1, 0, 0.0, 0, 0, NULL, NULL, 0                      \
    }

/*
 * Joins the job, waits for all of its nodes, and stores a handle on the group of them all, which
 * the caller must close. On failure it stores NULL. A `box` or `options` of NULL takes everything
 * from the environment. With no rank and no size from anywhere, "shm" makes a job of one node.
 *
 * Errors: PAPERS_ECONFIG, PAPERS_ELIMIT, PAPERS_ENOMEM, PAPERS_ENOTSUP, PAPERS_ESYS, PAPERS_EBOX,
 * PAPERS_EBUSY, PAPERS_EDEAD, PAPERS_ETIMEDOUT, PAPERS_ECANCELED, PAPERS_EINVAL.
 */
int papers_open(papers_t **group, const char *box);
int papers_open_with(papers_t **group, const papers_options_t *options);

/*
 * Leaves the group without waiting, and frees its handle, its requests and its cell handles. The
 * others can still finish a short operation that this node had entered. Handles may be closed in
 * any order; the node leaves the job with the last one. NULL is ignored.
 */
void papers_close(papers_t *group);

/* Frees the shared memory that this user's killed jobs left behind. Each new job does so too. */
void papers_sweep(void);

/* ---- Queries and settings ---- */

int papers_rank(const papers_t *group); /* from 0; PAPERS_EINVAL for NULL */
int papers_size(const papers_t *group); /* PAPERS_EINVAL for NULL */

/* The rank in the whole job of this group's member `rank`, or PAPERS_EINVAL. */
int papers_job_rank(const papers_t *group, int rank);

/* 0 while member `rank` is in the job, else PAPERS_EDEAD or PAPERS_ELEFT. Does not wait. */
int papers_node_status(papers_t *group, int rank);

/* The box's name as it was opened, such as "shm". It lasts as long as the handle. */
const char *papers_box(const papers_t *group);

/* Seconds on a clock that only goes forward: the host's, or emulated time on an emulated box. */
double papers_time(const papers_t *group);
int papers_is_emulated(const papers_t *group);

/*
 * Limits every wait through this handle, in real seconds. New groups inherit it. A slow node is
 * never an error while it is PAPERS_FOREVER. Not to be called during another thread's wait on it.
 */
int papers_set_timeout(papers_t *group, double seconds);

/* Sets this node's progress callback, or removes it with NULL. Not while another thread waits. */
int papers_set_progress(papers_t *group, papers_progress_fn *progress, void *context);

/*
 * Ends every wait that this process is in with PAPERS_ECANCELED, in about 0.1 s; or if there is
 * none, the next call that has to wait. Safe in a signal handler, and from any thread.
 */
void papers_interrupt(void);

/* ---- The common clock ---- */

/*
 * The box's clock, in nanoseconds from an arbitrary start: the same on every node, and never
 * backwards on one. A node makes these calls alone, from any thread. It follows the box's offset
 * and rate by readings, which its other calls take from the first use on. If the latest are too
 * old, the call waits for new ones, and still gives the time at which it was made.
 *
 * Errors: PAPERS_EINVAL, PAPERS_EBOX, PAPERS_ETIMEDOUT, PAPERS_ECANCELED.
 */
int papers_clock(papers_t *group, int64_t *ns);

/*
 * Returns once papers_clock() has reached `ns`; at once if it has. It serves signals and requests
 * but for the last 2 ms, and spins for the last 0.3 ms. The timeout does not cut it short.
 */
int papers_sleep_until(papers_t *group, int64_t ns);

/* The node's own clock is CLOCK_MONOTONIC_RAW, or its emulated crystal. */
typedef struct {
    int64_t time;       /* as from papers_clock() */
    int64_t error;      /* `time` is within this many nanoseconds of the box's clock */
    int64_t offset;     /* the box's clock less the node's own, in nanoseconds */
    double drift;       /* the offset's rate: 1e-6 if the box gains 1 us a second */
    double drift_error; /* the true drift is within this */
} papers_clock_status_t;

int papers_clock_status(papers_t *group, papers_clock_status_t *status);

/* ---- Groups ---- */

#define PAPERS_NO_COLOUR (-1)

/*
 * Collective. Members with the same `colour` (0 or more) get a new group, ordered by `key` and then
 * by their old rank. PAPERS_NO_COLOUR gets NULL. The caller closes the new group.
 *
 * If one of its members has no room for another group, all of them get PAPERS_ELIMIT. A group's
 * room is free again once all of its members have closed it.
 */
int papers_split(papers_t *group, int colour, int key, papers_t **part);

/*
 * Makes a group of the members in `mask`, in their old order. Only they call, each with the same
 * mask of PAPERS_MASK_WORDS(size) words, so it works when other members are busy or dead. Errors
 * are those of papers_split().
 *
 * The members' k-th calls with one mask belong together. So after a member's call has timed out,
 * the others' gets PAPERS_ELEFT, and all may try again. A failed call keeps no room. A box
 * remembers any number of such tries for its latest 128 masks or so; an older one counts as never
 * made.
 */
int papers_subset(papers_t *group, const uint64_t *mask, papers_t **part);

/* ---- Requests ---- */

/*
 * Moves this node's requests on, without waiting. Returns PAPERS_PENDING, or else the operation's
 * result, in which case it frees the request and sets *request to NULL. A NULL *request gives 0.
 */
int papers_test(papers_request_t **request);

/*
 * As papers_test(), but waits for the end. After PAPERS_ETIMEDOUT or PAPERS_ECANCELED the request
 * is still running, and can be waited for again.
 */
int papers_wait(papers_request_t **request);
int papers_wait_timeout(papers_request_t **request, double seconds);

/*
 * Waits until one of `count` requests of one job has ended, stores its place in *index, and does
 * for it what papers_test() does. Of several, it takes the first. NULL entries are skipped; if all
 * are NULL it returns 0. *index is -1 then, and when the wait itself fails, which leaves every
 * request running. The shortest timeout of the requests' groups applies.
 */
int papers_wait_any(papers_request_t **requests, int count, int *index);

/*
 * For a caller that must not wait, but seldom would. Until this is called again with NULL, an
 * aggregate function on the group that does not end within some microseconds returns
 * PAPERS_PENDING, and goes on as if its _post form had stored *request. Every other call waits.
 */
int papers_post_if_slow(papers_t *group, papers_request_t **request);

/*
 * Waits until `condition` returns anything but PAPERS_PENDING, and returns that. Meanwhile it
 * serves signals and requests, and spins, yields or naps as suits the box. The condition may use
 * cells and send or poll signals. Fails with PAPERS_ETIMEDOUT or PAPERS_ECANCELED.
 */
int papers_wait_until(papers_t *group, int (*condition)(void *context), void *context);

/* ---- Barriers ---- */

/* Collective. What a member wrote to memory before it, the others on its host can read after. */
int papers_barrier(papers_t *group);

/*
 * As papers_barrier(), with a timeout of its own; 0 only looks. After PAPERS_ETIMEDOUT,
 * papers_error_ranks() lists who is missing and this node's arrival stands: its next blocking
 * barrier call on the group goes on waiting for the same barrier.
 */
int papers_barrier_timeout(papers_t *group, double seconds);

/* The split barrier: arrives now, to test or wait later. */
int papers_barrier_post(papers_t *group, papers_request_t **request);

/* ---- Aggregate functions of flags: all collective; a flag is true if it is not 0 ---- */

int papers_any(papers_t *group, int flag, int *result);   /* 1 if any flag is true, else 0 */
int papers_all(papers_t *group, int flag, int *result);   /* 1 if every flag is true, else 0 */
int papers_count(papers_t *group, int flag, int *result); /* how many are true */
int papers_first(papers_t *group, int flag, int *result); /* the lowest true rank, else the size */
int papers_waitvec(papers_t *group, int flag, uint64_t *mask); /* the set of true ranks */

/* Each member names a rank, or -1 for none, and gets the set of the members that named it. */
int papers_vote(papers_t *group, int candidate, uint64_t *mask);

int papers_any_post(papers_t *group, int flag, int *result, papers_request_t **request);
int papers_all_post(papers_t *group, int flag, int *result, papers_request_t **request);
int papers_count_post(papers_t *group, int flag, int *result, papers_request_t **request);
int papers_first_post(papers_t *group, int flag, int *result, papers_request_t **request);
int papers_waitvec_post(papers_t *group, int flag, uint64_t *mask, papers_request_t **request);
int papers_vote_post(papers_t *group, int candidate, uint64_t *mask, papers_request_t **request);

/* ---- Aggregate functions of data ---- */

typedef enum {
    PAPERS_I8,
    PAPERS_U8,
    PAPERS_I16,
    PAPERS_U16,
    PAPERS_I32,
    PAPERS_U32,
    PAPERS_I64,
    PAPERS_U64,
    PAPERS_F32,
    PAPERS_F64,
    PAPERS_BYTE = PAPERS_U8
} papers_type_t;

/*
 * Integer sums and products wrap, in two's complement. Floating point is IEEE 754, rounded to
 * nearest, and is folded in a fixed order (by rank on "shm"), so that every member gets the same
 * bits, in every run with the same box, cabling and placement. Any NaN makes the result the
 * positive quiet NaN, for MIN and MAX too, which hold -0 to be less than +0.
 */
typedef enum {
    PAPERS_SUM,
    PAPERS_PROD,
    PAPERS_MIN,
    PAPERS_MAX,
    PAPERS_AND, /* bitwise; these six take integers only */
    PAPERS_OR,
    PAPERS_XOR,
    PAPERS_LAND, /* logical: the result is 0 or 1 */
    PAPERS_LOR,
    PAPERS_LXOR,
    PAPERS_MINLOC, /* elements are PAPERS_LOC pairs; a NaN wins, and of equals the lowest index */
    PAPERS_MAXLOC
} papers_op_t;

/* The element of MINLOC and MAXLOC, as in: PAPERS_LOC(double) best = {error, rank}; */
#define PAPERS_LOC(T)                                                                              \
    struct {                                                                                       \
        alignas(sizeof(T)) T value;                                                                \
        int32_t index;                                                                             \
    }

/*
 * All of these are collective. A vector is `count` elements of `type`, of any length, 0 included,
 * and need not be aligned. `out` may be `in`, but must not overlap it in another way.
 */

/* Copies the vector of member `root` to everyone. */
int papers_bcast(papers_t *group, void *data, size_t count, papers_type_t type, int root);

/*
 * At member `root`, `in` holds a vector for each member, in rank order, and `out` may also be the
 * root's place in it. Everyone gets its own. The others' `in` is ignored.
 */
int papers_scatter(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                   int root);

/* Each member puts a vector and gets that of the member it picks. */
int papers_putget(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                  int source);

/* `out` gets everyone's vector, in rank order. `in` may also be this member's place in `out`. */
int papers_gather(papers_t *group, const void *in, void *out, size_t count, papers_type_t type);

/* `in` holds a vector for each member, and `out` gets one from each, both in rank order. */
int papers_alltoall(papers_t *group, const void *in, void *out, size_t count, papers_type_t type);

/*
 * Combine the vectors element by element: those of all members (reduce), of ranks up to this one
 * (scan), or of the ranks below it (exscan). Exscan gives rank 0 the operator's identity: the
 * type's extreme or an infinity for MIN and MAX, with the index INT32_MAX for the LOC forms.
 */
int papers_reduce(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                  papers_op_t op);
int papers_scan(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                papers_op_t op);
int papers_exscan(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                  papers_op_t op);

/*
 * The rank function: for each element, its place from 0 when the members' values are sorted, with
 * ties going by rank. Zeros are equal, and so are NaNs, which sort last. `places` holds `count`
 * numbers, and must not overlap `in`.
 */
int papers_order(papers_t *group, const void *in, int *places, size_t count, papers_type_t type);

/* The set of members, this one included, whose vector equals this one's as papers_order() sees. */
int papers_match(papers_t *group, const void *in, uint64_t *mask, size_t count, papers_type_t type);

int papers_bcast_post(papers_t *group, void *data, size_t count, papers_type_t type, int root,
                      papers_request_t **request);
int papers_scatter_post(papers_t *group, const void *in, void *out, size_t count,
                        papers_type_t type, int root, papers_request_t **request);
int papers_putget_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       int source, papers_request_t **request);
int papers_gather_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       papers_request_t **request);
int papers_alltoall_post(papers_t *group, const void *in, void *out, size_t count,
                         papers_type_t type, papers_request_t **request);
int papers_reduce_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       papers_op_t op, papers_request_t **request);
int papers_scan_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                     papers_op_t op, papers_request_t **request);
int papers_exscan_post(papers_t *group, const void *in, void *out, size_t count, papers_type_t type,
                       papers_op_t op, papers_request_t **request);
int papers_order_post(papers_t *group, const void *in, int *places, size_t count,
                      papers_type_t type, papers_request_t **request);
int papers_match_post(papers_t *group, const void *in, uint64_t *mask, size_t count,
                      papers_type_t type, papers_request_t **request);

/*
 * Scalars, with the type taken from the variable, which the result replaces:
 *     double residual = ...;
 *     int e = papers_reduce_one(group, &residual, PAPERS_MAX);
 * `x` is evaluated more than once.
 */
#define papers_bcast_one(group, x, root) papers_bcast(group, x, 1, PAPERS_TYPE_OF(x), root)
#define papers_scatter_one(group, in, x, root)                                                     \
    papers_scatter(group, in, x, 1, PAPERS_TYPE_OF(x), root)
#define papers_putget_one(group, x, source) papers_putget(group, x, x, 1, PAPERS_TYPE_OF(x), source)
#define papers_gather_one(group, x, out) papers_gather(group, x, out, 1, PAPERS_TYPE_OF(x))
#define papers_reduce_one(group, x, op) papers_reduce(group, x, x, 1, PAPERS_TYPE_OF(x), op)
#define papers_scan_one(group, x, op) papers_scan(group, x, x, 1, PAPERS_TYPE_OF(x), op)
#define papers_exscan_one(group, x, op) papers_exscan(group, x, x, 1, PAPERS_TYPE_OF(x), op)
#define papers_order_one(group, x, place) papers_order(group, x, place, 1, PAPERS_TYPE_OF(x))
#define papers_match_one(group, x, mask) papers_match(group, x, mask, 1, PAPERS_TYPE_OF(x))

/* ---- Fetch&Add ---- */

/*
 * Collective. Allocates `count` 64-bit cells in the box, all 0, and gives each member a handle on
 * them. Every box has at least 1,024 cells for a job; past that, all get PAPERS_ELIMIT.
 */
int papers_cells_alloc(papers_t *group, size_t count, papers_cells_t **cells);

/*
 * Collective, on the group that allocated them. Finishes posted cell operations, returns the cells
 * to the box, and frees the handle even if it fails. NULL is ignored. After a failure they are
 * free for an allocation by any group that holds all of the surviving members, once each has made
 * this call or closed the group. If no member survives, they stay taken until the job ends.
 */
int papers_cells_free(papers_cells_t *cells);

typedef enum {
    PAPERS_FETCH_ADD, /* wraps */
    PAPERS_FETCH_MIN,
    PAPERS_FETCH_MAX,
    PAPERS_FETCH_UMIN, /* these two compare as unsigned */
    PAPERS_FETCH_UMAX,
    PAPERS_FETCH_AND,
    PAPERS_FETCH_OR,
    PAPERS_FETCH_XOR,
    PAPERS_FETCH_SWAP
} papers_fetch_t;

/*
 * A node makes these calls alone. Each acts on cell `index` atomically, all in one order that every
 * node sees, and stores the cell's former value in `old` unless that is NULL. Compare-and-swap
 * wrote if *old == expected. They go on working when other nodes have gone.
 *
 * Errors: PAPERS_EINVAL, PAPERS_EBOX; or PAPERS_ETIMEDOUT and PAPERS_ECANCELED, after which the
 * operation may or may not have happened, but never twice.
 */
int papers_fetch_add(papers_cells_t *cells, size_t index, int64_t value, int64_t *old);
int papers_fetch_op(papers_cells_t *cells, size_t index, papers_fetch_t op, int64_t value,
                    int64_t *old);
int papers_compare_swap(papers_cells_t *cells, size_t index, int64_t expected, int64_t value,
                        int64_t *old);
int papers_load(papers_cells_t *cells, size_t index, int64_t *value);
int papers_store(papers_cells_t *cells, size_t index, int64_t value);

/* One node's cell operations take effect in the order of its calls. */
int papers_fetch_add_post(papers_cells_t *cells, size_t index, int64_t value, int64_t *old,
                          papers_request_t **request);
int papers_fetch_op_post(papers_cells_t *cells, size_t index, papers_fetch_t op, int64_t value,
                         int64_t *old, papers_request_t **request);
int papers_compare_swap_post(papers_cells_t *cells, size_t index, int64_t expected, int64_t value,
                             int64_t *old, papers_request_t **request);
int papers_load_post(papers_cells_t *cells, size_t index, int64_t *value,
                     papers_request_t **request);
int papers_store_post(papers_cells_t *cells, size_t index, int64_t value,
                      papers_request_t **request);

/* ---- Parallel signals ---- */

/*
 * A signal goes to every node of the job, the sender included, whichever group's handle is used.
 * All get every signal, in one order. One sent before its sender entered a collective call has
 * reached the other members by the end of that call.
 *
 * A node acknowledges a signal by taking it: by a poll, or when its handler returns. The box holds
 * papers_signal_window() signals, at least 64, counted from the oldest that a live node has not
 * taken. So every node must take its signals.
 */
typedef struct {
    uint64_t sequence; /* its place in the job's order, from 0 */
    uint64_t value;
    uint32_t code;
    int sender; /* a job rank */
} papers_signal_t;

/* Codes from here up belong to the library's models. With no handler, they are taken unseen. */
#define PAPERS_SIGNAL_RESERVED UINT32_C(0xC0000000)

int papers_signal_window(const papers_t *group);

/*
 * Sends a signal. While the window is full it waits, running this node's handlers. Where waiting
 * could not help, it fails with PAPERS_EBUSY and sends nothing: inside a handler, or when this
 * node's own unpolled signals fill the window. The _try form never waits for room.
 * Other errors are those of the cell operations.
 */
int papers_signal(papers_t *group, uint32_t code, uint64_t value);
int papers_signal_try(papers_t *group, uint32_t code, uint64_t value);
int papers_signal_post(papers_t *group, uint32_t code, uint64_t value, papers_request_t **request);

/*
 * Waits until every other node has acknowledged all that this node has sent, and all signals
 * before those. No group's barriers are involved. Fails with PAPERS_EDEAD or PAPERS_ELEFT if a node
 * went without doing so, and with PAPERS_ESTATE inside a handler.
 */
int papers_signal_flush(papers_t *group);
int papers_signal_flush_post(papers_t *group, papers_request_t **request);

/*
 * Runs the handlers that are due, and takes the oldest signal that has no handler. Returns
 * PAPERS_PENDING if there is none. With a NULL `signal` it only runs the handlers, and returns 0.
 */
int papers_signal_poll(papers_t *group, papers_signal_t *signal);

/*
 * Waits for a signal that has no handler, and takes it. While there is none, it fails with
 * PAPERS_EDEAD if a member of the group has died, and PAPERS_ELEFT if all the others have left.
 */
int papers_signal_wait(papers_t *group, papers_signal_t *signal);

/*
 * A handler runs inside this node's polls, tests, waits and blocking collective calls, on that
 * thread: one at a time, and in the signals' order. It may use cells and send signals. It must not
 * make collective calls (PAPERS_ESTATE), wait for signals or close a group.
 */
typedef void papers_handler_fn(const papers_signal_t *signal, void *context);

/*
 * Hands the codes `first` to `last` to a handler, including signals that have come but are not yet
 * taken. The same range again replaces it, or with NULL removes it; once that returns, the old one
 * is not running on another thread. Errors: PAPERS_EINVAL if the range cuts into another, and
 * PAPERS_ELIMIT past 64 ranges.
 */
int papers_signal_handle(papers_t *group, uint32_t first, uint32_t last, papers_handler_fn *handler,
                         void *context);

/* 1 while the calling thread is inside a signal handler, else 0. */
int papers_in_handler(void);

/* ---- PAPERS_TYPE_OF(pointer): the papers_type_t of the number it points to ---- */

#define PAPERS_INTEGER_TYPE_(T)                                                                    \
    ((papers_type_t)(((T)-1 > 0) + (sizeof(T) == 8 ? 6 : sizeof(T) == 1 ? 0 : (int)sizeof(T))))

#define PAPERS_EACH_INTEGER_(X)                                                                    \
    X(char)                                                                                        \
    X(signed char)                                                                                 \
    X(unsigned char)                                                                               \
    X(short)                                                                                       \
    X(unsigned short)                                                                              \
    X(int)                                                                                         \
    X(unsigned)                                                                                    \
    X(long)                                                                                        \
    X(unsigned long)                                                                               \
    X(long long)                                                                                   \
    X(unsigned long long)

#ifdef __cplusplus
} /* extern "C" */

extern "C++" {
#define PAPERS_OVERLOAD_(T)                                                                        \
    inline papers_type_t papers_type_of_(const T *)                                                \
    {                                                                                              \
        return PAPERS_INTEGER_TYPE_(T);                                                            \
    }
PAPERS_EACH_INTEGER_(PAPERS_OVERLOAD_)
inline papers_type_t papers_type_of_(const float *)
{
    return PAPERS_F32;
}
inline papers_type_t papers_type_of_(const double *)
{
    return PAPERS_F64;
}
}
#define PAPERS_TYPE_OF(pointer) papers_type_of_(pointer)
#else
/* NOLINTNEXTLINE(bugprone-macro-parentheses): T is a type name. */
#define PAPERS_ASSOCIATION_(T) , T : PAPERS_INTEGER_TYPE_(T)
#define PAPERS_TYPE_OF(pointer)                                                                    \
    _Generic(*(pointer), float                                                                     \
             : PAPERS_F32, double                                                                  \
             : PAPERS_F64 PAPERS_EACH_INTEGER_(PAPERS_ASSOCIATION_))
#endif

#endif
