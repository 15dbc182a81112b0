/* The handles behind papers.h, and what the library's files ask of each other. */
#ifndef LIBPAPERS_INTERNAL_H
#define LIBPAPERS_INTERNAL_H

#include "clock_estimate.h"
#include "driver/driver.h"
#include "driver/os/clock.h"
#include "driver/os/inline.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#define NO_TIMEOUT INT64_MAX

/* Operations that run one after another. Guarded by the job's lock. */
struct queue {
    papers_request_t *head, *tail;
    atomic_bool busy; /* may be read without the lock; false means that no other thread is in it */
};

struct papers_request {
    struct operation operation;
    papers_t *group;
    struct queue *queue;
    papers_request_t *next;       /* in its queue, or among the spare ones */
    papers_request_t *next_owned; /* among all that the job has allocated */
    int64_t *old;                 /* where a cell's former value goes, or NULL */
    int32_t word;                 /* a flag or a vote, which the caller passed by value */
    bool started, posted;
    bool impatient;    /* a signal that fails rather than wait for room */
    atomic_int status; /* PAPERS_PENDING until it has ended */
    struct {
        int64_t began, awaited; /* -1 until then */
        int slot;               /* in the recorder, once it has begun */
    } trace;
    struct fault fault;
};

enum { HANDLERS_MAX = 64 };

struct signal_state {
    pthread_mutex_t lock;          /* recursive, and held while a handler runs */
    atomic_bool handling;          /* a handler has been set at some time */
    _Atomic uint64_t acknowledged; /* every signal before this one is taken */
    _Atomic uint64_t offered;      /* every signal before this one is taken or has no handler */
    _Atomic uint64_t sent;         /* one past this node's latest signal */
    atomic_uint empty_polls;
    uint64_t taken[PAPERS_MASK_WORDS(SIGNAL_WINDOW_MAX)]; /* by sequence, modulo the window */
    struct handler {
        uint32_t first, last;
        papers_handler_fn *function;
        void *context;
    } handlers[HANDLERS_MAX];
    int handler_count;
};

struct common_clock {
    atomic_bool followed; /* the program has used it, so other calls take readings */
    pthread_mutex_t lock; /* guards the rest */
    struct clock_estimate estimate;
    struct operation operation;
    bool asking;        /* `operation` is in flight */
    int64_t rest_until; /* the local time until which nobody waits for a box that did not answer */
    int64_t shown;      /* the latest time given out */
    int64_t looked_at;  /* the emulated time of the latest look */
    int repeats;        /* of looks at that time */
};

/* This node's part in a job. It lives as long as any of its groups. */
struct job {
    const struct driver *driver;
    struct box *box;
    struct box_group *everyone;
    char *box_name;
    papers_progress_fn *progress;
    void *progress_context;
    struct recorder *recorder; /* NULL unless tracing */
    bool interruptible, never_sleeps;
    atomic_bool has_chores; /* it has had signal handlers, or followed the clock */
    pid_t process;
    struct job *next_in_process;

    pthread_mutex_t lock; /* guards what follows, up to the signals */
    papers_t *groups;
    int subgroup_count;
    uint32_t groups_made;
    struct queue cell_queue, signal_queue, flush_queue;
    atomic_int queued; /* in all queues, the groups' included */
    papers_request_t *spare_requests, *owned_requests;
    struct orphan *orphans;

    struct signal_state signals;
    struct common_clock clock;
};

struct papers_group {
    struct job *job;
    struct box_group *link;
    const struct fast_paths *fast_paths; /* all NULL once it has failed, or if it is traced */
    int rank, size;
    int *members;      /* job ranks; NULL for the job itself */
    uint64_t identity; /* the same on every member, and unlike any other group's */
    int64_t timeout;
    papers_t *next;
    papers_cells_t *cells;
    struct queue queue;
    papers_request_t **post_to; /* from papers_post_if_slow() */
    papers_request_t *unused;   /* one that request_hand_over() did not need, to save a lock */
    papers_request_t **paused_post_to; /* during BLOCKING() */
    bool left;
    bool barrier_stands;  /* `barrier` timed out, and is to be resumed */
    struct fault failure; /* why the group is finished; its code is 0 until then */
    papers_request_t barrier;
};

static inline void posting_pause(papers_t *group)
{
    group->paused_post_to = group->post_to;
    group->post_to = NULL;
}

static inline int posting_resume(papers_t *group, int status)
{
    group->post_to = group->paused_post_to;
    return status;
}

/* The library's own aggregate functions must wait, whatever papers_post_if_slow() has asked. */
#define BLOCKING(group, call) (posting_pause(group), posting_resume(group, call))

/* request.c */
void request_prepare(papers_request_t *request, papers_t *group, operation_kind kind);
int request_begin(papers_request_t *request, bool may_spin);
int request_take_over(papers_request_t *request, int status);
int request_wait(papers_request_t *request, int64_t timeout);
int request_wait_pending(papers_request_t *request);
int request_run(papers_request_t *request);
int request_post(const papers_request_t *prepared, papers_request_t **posted);
int request_hand_over(papers_t *group, const struct aggregate *call, bool started, int status);
void requests_advance(struct job *job);
void requests_drop(papers_t *group);
void requests_free(struct job *job);

/* wait.c */
struct wait {
    papers_t *group;
    int (*condition)(void *context); /* PAPERS_PENDING, or the wait's result */
    void *context;
    int64_t timeout;
    const struct operation *operation; /* what it is for, if the driver can tell */
    bool must_poll;                    /* the box will not announce the change */
    const int64_t *wake_at;            /* when to test again at the latest, by clock_now() */
};
int wait_for(const struct wait *wait);
void wait_check_liveness(papers_t *group);
int timeout_from_seconds(double seconds, int64_t *timeout);

/* group.c */
papers_t *group_new(struct job *job, int64_t timeout);
void group_adopt(papers_t *group, struct box_group *link);
void group_fail(papers_t *group, const struct fault *cause);
void group_leave(papers_t *group);
void group_free(papers_t *group);

/*
 * For a step of a collective call that is not itself collective. It gives `status`, and after a
 * timeout or a cancellation leaves the group, or this node's next call would meet the others' step.
 */
int group_give_up(papers_t *group, int status);

/* forks.c */
void forks_add_job(struct job *job);
void forks_remove_job(struct job *job);
bool forks_inherited(const struct job *job); /* true in a child of the process that opened it */

/* cells.c */
void cells_drop(papers_t *group);
int cells_give_back(papers_t *group, int first, int count); /* collective */

/* orphans.c */
void orphans_add(papers_t *group, int first, int count, bool surely_taken);
int orphans_reclaim(papers_t *group, bool *reclaimed); /* collective */
void orphans_free(struct job *job);

/* common_clock.c */
void common_clock_init(struct common_clock *clock);
void common_clock_free(struct job *job);
void common_clock_tend(struct job *job, bool only_if_stale); /* takes readings, without waiting */

/* tracing.c */
int tracing_start(struct job *job);
void tracing_note_start(papers_request_t *request);
void tracing_note_wait(papers_request_t *request);
void tracing_note_end(const papers_request_t *request, int status);

/* signals.c */
void signals_init(struct signal_state *signals);
bool signals_serve(struct job *job); /* runs the handlers that are due; true if there were any */
bool signals_fill_window(struct job *job);
int signals_flush(papers_t *group, bool living_only);

static inline bool queue_is_busy(struct queue *queue)
{
    /* Pairs with the release in unlink_request(): another thread may have ended the last one. */
    return atomic_load_explicit(&queue->busy, memory_order_acquire);
}

static inline bool job_has_handlers(struct job *job)
{
    return UNLIKELY(atomic_load_explicit(&job->signals.handling, memory_order_relaxed));
}

static inline bool job_has_chores(struct job *job)
{
    return UNLIKELY(atomic_load_explicit(&job->has_chores, memory_order_relaxed));
}

static inline int64_t job_clock(const struct job *job)
{
    return job->driver->emulated_time ? job->driver->emulated_time(job->box) : clock_now();
}

static inline int group_job_rank(const papers_t *group, int rank)
{
    return group->members ? group->members[rank] : rank;
}

static inline bool wait_was_ended(int status)
{
    return status == PAPERS_ETIMEDOUT || status == PAPERS_ECANCELED;
}

#define fault_null(argument) fault_set(PAPERS_EINVAL, "the argument `%s` is NULL", argument)

static inline int check_member(const papers_t *group, int rank, const char *role)
{
    if (!group)
        return fault_null("group");
    if (rank < 0 || rank >= group->size)
        return fault_set(PAPERS_EINVAL, "%s %d is outside the group's ranks, 0 to %d", role, rank,
                         group->size - 1);
    return 0;
}

#endif
