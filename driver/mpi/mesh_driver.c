/* MPI as a driver: nodes on any machines that mpiexec reaches, with no box between them. */
#include "mesh.h"

#define locked(statement)                                                                          \
    do {                                                                                           \
        pthread_mutex_lock(&mesh_lock);                                                            \
        statement;                                                                                 \
        pthread_mutex_unlock(&mesh_lock);                                                          \
    } while (0)

static struct mesh_group *group_of(struct box_group *group)
{
    return (struct mesh_group *)group;
}

static struct mesh *mesh_of(struct box *box)
{
    return (struct mesh *)box;
}

static int open_job(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    struct mesh *mesh;
    int status = mesh_open(arguments, spec, &mesh);
    if (status)
        return status;
    struct mesh_group *group;
    status =
        mesh_group_open(mesh, &(struct group_spec){.rank = mesh->rank, .size = mesh->size}, &group);
    if (status)
        mesh_close(mesh);
    else
        *job = &group->base;
    return status;
}

static int mpi_open(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    if (mesh_is_inherited())
        return fault_set(PAPERS_ESTATE, "a forked child cannot use its parent's MPI");
    int status;
    locked(status = open_job(arguments, spec, job));
    return status;
}

static void mpi_close(struct box_group *job)
{
    locked(mesh_close(mesh_of(job->box)));
}

static int mpi_open_group(struct box *box, const struct group_spec *spec, struct box_group **opened)
{
    struct mesh_group *group;
    int status;
    locked(status = mesh_group_open(mesh_of(box), spec, &group));
    if (status == 0)
        *opened = &group->base;
    return status;
}

static void mpi_leave(struct box_group *group)
{
    locked(mesh_group_leave(group_of(group)));
}

static void mpi_free_group(struct box_group *group)
{
    locked(mesh_group_free(group_of(group)));
}

static int look(struct mesh_group *group, struct operation *operation)
{
    if (operation->kind == OPERATION_AGGREGATE)
        return mesh_exchange_test(group, &operation->aggregate);
    if (operation->kind == OPERATION_JOIN)
        return mesh_group_await(group, OPERATION_JOIN);
    return mesh_question_test(group->mesh, operation);
}

/* Looks after every message, since asking MPI for one more would delay the result. */
static int advance(struct mesh_group *group, struct operation *operation, bool may_spin)
{
    enum { SPIN_POLLS = 64, MESSAGES_MAX = 1024 };
    struct mesh *mesh = group->mesh;
    int polls = may_spin && pace_has_own_core(&mesh->pace) ? SPIN_POLLS : 1;
    int status = look(group, operation);
    for (int budget = MESSAGES_MAX; status == PAPERS_PENDING && polls > 0 && budget > 0; budget--) {
        if (!mesh_receive(mesh))
            polls--;
        else if ((status = look(group, operation)) == PAPERS_PENDING &&
                 operation->kind == OPERATION_SIGNAL_FLUSH)
            break; /* it has just been asked again, at a pace that the wait loop should set */
    }
    if (status != PAPERS_PENDING || !mesh->failure.code)
        return status;
    mesh_question_forget(mesh, operation);
    return fault_restore(&mesh->failure);
}

static int begin(struct mesh_group *group, struct operation *operation, bool may_spin)
{
    if (operation->kind == OPERATION_AGGREGATE) {
        mesh_exchange_start(group, &operation->aggregate);
    } else if (operation->kind != OPERATION_JOIN) {
        /* The home's own questions end at once, and must not shut out everybody else's. */
        if (group->mesh->home)
            mesh_drain(group->mesh);
        mesh_ask(group->mesh, operation);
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
    locked(mesh_question_forget(mesh_of(job->box), operation));
}

static void blame(struct mesh_group *group, const struct operation *operation)
{
    if (!operation_is_collective(operation)) {
        mesh_question_blame(group->mesh, operation);
        return;
    }
    for (int i = 0; i < group->base.size; i++)
        if (!mesh_group_has_heard(group, operation->kind, i))
            fault_blame(group->members[i].job_rank);
}

static void mpi_blame_missing(struct box_group *group, const struct operation *operation)
{
    locked(blame(group_of(group), operation));
}

static void mpi_idle(struct box_group *group, struct idle *idle)
{
    enum { ACTIVITY, STALLED_AT }; /* what idle->scratch holds */
    struct mesh *mesh = mesh_of(group->box);
    locked(mesh_drain(mesh); mesh_probe(mesh));

    uint64_t activity = mesh->activity;
    bool was_active = activity != idle->scratch[ACTIVITY];
    if (was_active || idle->waited < (int64_t)idle->scratch[STALLED_AT]) {
        idle->scratch[ACTIVITY] = activity;
        idle->scratch[STALLED_AT] = (uint64_t)idle->waited;
    }
    /* What has just come may end the wait. A bare poll has no history, and must still yield. */
    if (was_active && idle->limit > 0)
        return;
    int64_t age = idle->waited - (int64_t)idle->scratch[STALLED_AT];
    if (!pace_pause(&mesh->pace, age) && idle->limit > 0)
        clock_sleep(clock_min(mesh_nap(age), idle->limit));
}

static int peek(struct mesh *mesh, uint64_t sequence, papers_signal_t *signal)
{
    if (sequence >= mesh->signal_count)
        mesh_drain(mesh);
    if (sequence >= mesh->signal_count)
        return mesh->failure.code ? fault_restore(&mesh->failure) : PAPERS_PENDING;
    *signal = mesh->signals[sequence % MESH_WINDOW];
    return signal->sequence == sequence ? 0 : PAPERS_PENDING;
}

static int mpi_signal_peek(struct box *box, uint64_t sequence, papers_signal_t *signal)
{
    int status;
    locked(status = peek(mesh_of(box), sequence, signal));
    return status;
}

static void mpi_signal_acknowledge(struct box *box, uint64_t count)
{
    struct message head = {.kind = MESSAGE_ACKNOWLEDGE, .acknowledged = count};
    locked(mesh_send(mesh_of(box), MESH_HOME, head, NULL, 0));
}

/* A node counts as gone only once the signals that it sent have come. */
static int departure_of(const struct mesh *mesh, int job_rank)
{
    const struct mesh_peer *peer = &mesh->peers[job_rank];
    return peer->last_signals <= mesh->signal_count ? peer->departure : 0;
}

static int mpi_node_status(struct box *box, int job_rank)
{
    int status;
    locked(mesh_receive(mesh_of(box)); status = departure_of(mesh_of(box), job_rank));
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
