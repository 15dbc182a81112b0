/* MPI as a driver: nodes on any machines that mpiexec reaches, with no box between them. */
#include "mpibox.h"

#define locked(statement)                                                                          \
    do {                                                                                           \
        pthread_mutex_lock(&mpibox_lock);                                                          \
        statement;                                                                                 \
        pthread_mutex_unlock(&mpibox_lock);                                                        \
    } while (0)

static struct mpibox_group *group_of(struct box_group *group)
{
    return (struct mpibox_group *)group;
}

static struct mpibox *mpibox_of(struct box *base)
{
    return (struct mpibox *)base;
}

static int open_job(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    struct mpibox *box;
    int status = mpibox_open(arguments, spec, &box);
    if (status)
        return status;
    struct mpibox_group *group;
    status =
        mpibox_group_open(box, &(struct group_spec){.rank = box->rank, .size = box->size}, &group);
    if (status)
        mpibox_close(box);
    else
        *job = &group->base;
    return status;
}

static int mpi_open(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    if (mpibox_is_inherited())
        return fault_set(PAPERS_ESTATE, "a forked child cannot use its parent's MPI");
    int status;
    locked(status = open_job(arguments, spec, job));
    return status;
}

static void mpi_close(struct box_group *job)
{
    locked(mpibox_close(mpibox_of(job->box)));
}

static int mpi_open_group(struct box *base, const struct group_spec *spec,
                          struct box_group **opened)
{
    struct mpibox_group *group;
    int status;
    locked(status = mpibox_group_open(mpibox_of(base), spec, &group));
    if (status == 0)
        *opened = &group->base;
    return status;
}

static void mpi_leave(struct box_group *group)
{
    locked(mpibox_group_leave(group_of(group)));
}

static void mpi_free_group(struct box_group *group)
{
    locked(mpibox_group_free(group_of(group)));
}

static int look(struct mpibox_group *group, struct operation *operation)
{
    if (operation->kind == OPERATION_AGGREGATE)
        return mpibox_exchange_test(group, &operation->aggregate);
    if (operation->kind == OPERATION_JOIN)
        return mpibox_group_await(group, OPERATION_JOIN);
    return mpibox_request_test(group->box, operation);
}

/* Looks after every message, since asking MPI for one more would delay the result. */
static int advance(struct mpibox_group *group, struct operation *operation, bool may_spin)
{
    enum { SPIN_POLLS = 64, MESSAGES_MAX = 1024 };
    struct mpibox *box = group->box;
    int polls = may_spin && pace_has_own_core(&box->pace) ? SPIN_POLLS : 1;
    int status = look(group, operation);
    for (int budget = MESSAGES_MAX; status == PAPERS_PENDING && polls > 0 && budget > 0; budget--) {
        if (!mpibox_receive(box))
            polls--;
        else if ((status = look(group, operation)) == PAPERS_PENDING &&
                 operation->kind == OPERATION_SIGNAL_FLUSH)
            break; /* it has just been asked again, at a pace that the wait loop should set */
    }
    if (status != PAPERS_PENDING || !box->failure.code)
        return status;
    mpibox_request_forget(box, operation);
    return fault_restore(&box->failure);
}

static int begin(struct mpibox_group *group, struct operation *operation, bool may_spin)
{
    if (operation->kind == OPERATION_AGGREGATE) {
        mpibox_exchange_start(group, &operation->aggregate);
    } else if (operation->kind != OPERATION_JOIN) {
        /* The server's own requests end at once, and must not shut out everybody else's. */
        if (group->box->server)
            mpibox_drain(group->box);
        mpibox_request_send(group->box, operation);
    }
    return advance(group, operation, may_spin);
}

static int mpi_begin(struct box_group *group, struct operation *operation, bool may_spin)
{
    int status;
    locked(status = begin(group_of(group), operation, may_spin));
    return status;
}

static int mpi_advance(struct box_group *group, struct operation *operation, bool may_spin)
{
    int status;
    locked(status = advance(group_of(group), operation, may_spin));
    return status;
}

static void mpi_forget(struct box_group *job, struct operation *operation)
{
    locked(mpibox_request_forget(mpibox_of(job->box), operation));
}

static void blame(struct mpibox_group *group, const struct operation *operation)
{
    if (!operation_is_collective(operation)) {
        mpibox_request_blame(group->box, operation);
        return;
    }
    for (int i = 0; i < group->base.size; i++)
        if (!mpibox_group_has_heard(group, operation->kind, i))
            fault_blame(group->members[i].job_rank);
}

static void mpi_blame_missing(struct box_group *group, const struct operation *operation)
{
    locked(blame(group_of(group), operation));
}

static void mpi_idle(struct box_group *group, struct idle *idle)
{
    enum { ACTIVITY, STALLED_AT }; /* what idle->scratch holds */
    struct mpibox *box = mpibox_of(group->box);
    locked(mpibox_drain(box); mpibox_probe(box));

    uint64_t activity = box->activity;
    bool was_active = activity != idle->scratch[ACTIVITY];
    if (was_active || idle->waited < (int64_t)idle->scratch[STALLED_AT]) {
        idle->scratch[ACTIVITY] = activity;
        idle->scratch[STALLED_AT] = (uint64_t)idle->waited;
    }
    /* What has just come may end the wait. A bare poll has no history, and must still yield. */
    if (was_active && idle->limit > 0)
        return;
    int64_t age = idle->waited - (int64_t)idle->scratch[STALLED_AT];
    if (!pace_pause(&box->pace, age) && idle->limit > 0)
        clock_sleep(clock_min(mpibox_nap(age), idle->limit));
}

static int peek(struct mpibox *box, uint64_t sequence, papers_signal_t *signal)
{
    if (sequence >= box->signal_count)
        mpibox_drain(box);
    if (sequence >= box->signal_count)
        return box->failure.code ? fault_restore(&box->failure) : PAPERS_PENDING;
    *signal = box->signals[sequence % MPIBOX_WINDOW];
    return signal->sequence == sequence ? 0 : PAPERS_PENDING;
}

static int mpi_signal_peek(struct box *base, uint64_t sequence, papers_signal_t *signal)
{
    int status;
    locked(status = peek(mpibox_of(base), sequence, signal));
    return status;
}

static void mpi_signal_acknowledge(struct box *base, uint64_t count)
{
    struct message head = {.kind = MESSAGE_ACKNOWLEDGE, .acknowledged = count};
    locked(mpibox_send(mpibox_of(base), MPIBOX_SERVER, head, NULL, 0));
}

/* A node counts as gone only once the signals that it sent have come. */
static int departure_of(const struct mpibox *box, int job_rank)
{
    const struct mpibox_peer *peer = &box->peers[job_rank];
    return peer->last_signals <= box->signal_count ? peer->departure : 0;
}

static int mpi_node_status(struct box *base, int job_rank)
{
    int status;
    locked(mpibox_receive(mpibox_of(base)); status = departure_of(mpibox_of(base), job_rank));
    return status;
}

const struct driver mpi_driver = {.name = "mpi",
                                  .open = mpi_open,
                                  .close = mpi_close,
                                  .group_open = mpi_open_group,
                                  .leave = mpi_leave,
                                  .group_free = mpi_free_group,
                                  .start = mpi_begin,
                                  .test = mpi_advance,
                                  .cancel = mpi_forget,
                                  .blame_missing = mpi_blame_missing,
                                  .idle = mpi_idle,
                                  .signal_peek = mpi_signal_peek,
                                  .signal_acknowledge = mpi_signal_acknowledge,
                                  .node_status = mpi_node_status};
