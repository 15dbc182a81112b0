/* The virtual box as a driver: processes on one host, with no server between them. */
#include "shm.h"

#include <stdlib.h>

static int check_spec(const char *arguments, const struct job_spec *spec)
{
    if (*arguments)
        return fault_set(PAPERS_ECONFIG, "the box shm takes no arguments, but got \"%.64s\"",
                         arguments);
    if (spec->several_hosts)
        return fault_set(PAPERS_ECONFIG, "the launcher spread this job over several hosts, but shm "
                                         "works on one host: set PAPERS_BOX to another box");
    if (spec->size > SHM_MAX_NODES)
        return fault_set(PAPERS_ELIMIT, "shm takes at most %d nodes, but the job's size is %d",
                         SHM_MAX_NODES, spec->size);
    if (spec->rank < 0 && spec->size > 1)
        return fault_set(PAPERS_ECONFIG, "the job's size is %d, but PAPERS_RANK is not set",
                         spec->size);
    if (spec->rank >= 0 && spec->size == 0)
        return fault_set(PAPERS_ECONFIG, "this node's rank is %d, but PAPERS_SIZE is not set",
                         spec->rank);
    return 0;
}

static void box_free(struct shm_box *box)
{
    if (box->file.descriptor >= 0)
        presence_leave(box);
    pthread_mutex_destroy(&box->lock);
    free(box);
}

static int shm_box_open(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    int status = check_spec(arguments, spec);
    if (status)
        return status;
    struct shm_box *box = calloc(1, sizeof *box);
    if (!box)
        return fault_no_memory();
    box->base.signal_window = SHM_SIGNALS;
    box->base.keeps_clock = true;
    box->file.descriptor = -1;
    box->rank = spec->rank < 0 ? 0 : spec->rank;
    box->size = spec->size == 0 ? 1 : spec->size;
    box->pace.never_sleep = spec->spin;
    /* Until all have said which cores they have, assume that they share them. */
    atomic_init(&box->pace.nodes_per_core, 2);
    pthread_mutex_init(&box->lock, NULL);

    struct shm_group *group = NULL;
    status = presence_join(box, spec);
    if (status == 0)
        status = slots_open_job(box, &group);
    if (status)
        box_free(box);
    else
        *job = &group->base;
    return status;
}

static void shm_box_close(struct box_group *job)
{
    struct shm_box *box = (struct shm_box *)job->box;
    slots_free_all((struct shm_group *)job);
    box_free(box);
}

static bool is_whole_job(const struct shm_group *group)
{
    return group->channel == CHANNEL_JOB;
}

static int test_start(struct shm_group *job)
{
    int status = presence_test_start(job->box);
    if (status == 0)
        slots_list_neighbours_first(job);
    return status;
}

static int shm_test(struct box_group *base, struct operation *operation, bool may_spin)
{
    struct shm_group *group = (struct shm_group *)base;
    struct shm_box *box = group->box;
    switch (operation->kind) {
    case OPERATION_AGGREGATE:
        return exchange_test(group, &operation->aggregate, may_spin);
    case OPERATION_JOIN:
        return is_whole_job(group) ? test_start(group) : forming_test(group);
    case OPERATION_SIGNAL:
        return shm_signal_send(box, operation);
    case OPERATION_SIGNAL_FLUSH:
        return shm_signal_flush(box, operation);
    default:
        return shm_allocate_cells(box, operation);
    }
}

static int shm_start(struct box_group *group, struct operation *operation, bool may_spin)
{
    if (operation->kind == OPERATION_AGGREGATE)
        return exchange_start((struct shm_group *)group, &operation->aggregate, may_spin);
    if (operation->kind != OPERATION_CELL)
        return shm_test(group, operation, may_spin);
    operation->result = shm_cell(((struct shm_group *)group)->segment, operation);
    return 0;
}

static bool has_entered(const struct shm_group *group, operation_kind kind, int member)
{
    if (kind == OPERATION_AGGREGATE)
        return exchange_has_heard(group, member);
    if (is_whole_job(group))
        return node_state(group->box->segment, member) != NODE_ABSENT;
    return forming_has_entered(group, member);
}

static void shm_blame_missing(struct box_group *base, const struct operation *operation)
{
    struct shm_group *group = (struct shm_group *)base;
    if (operation->kind == OPERATION_SIGNAL || operation->kind == OPERATION_SIGNAL_FLUSH)
        shm_signal_blame(group->box, operation);
    for (int i = 0; operation_is_collective(operation) && i < base->size; i++)
        if (!has_entered(group, operation->kind, i))
            fault_blame(group->members[i].rank);
}

static int shm_node_status(struct box *base, int job_rank)
{
    struct shm_box *box = (struct shm_box *)base;
    presence_check_liveness(box);
    enum node_state state = node_state(box->segment, job_rank);
    return state_code(state);
}

const struct driver shm_driver = {.name = "shm",
                                  .open = shm_box_open,
                                  .close = shm_box_close,
                                  .group_open = slots_open,
                                  .leave = slots_leave,
                                  .group_free = slots_free,
                                  .start = shm_start,
                                  .test = shm_test,
                                  .fast_paths = &shm_fast_paths,
                                  .blame_missing = shm_blame_missing,
                                  .idle = shm_idle,
                                  .signal_peek = shm_signal_peek,
                                  .signal_acknowledge = shm_signal_acknowledge,
                                  .node_status = shm_node_status,
                                  .sweep = segment_sweep};
