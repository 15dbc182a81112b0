/* What can happen to a group. Each node makes every choice, whether it takes part or not. */
#include "scenario.h"

#include <papers_models.h>

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { PROMISED_CELLS = 1024, SHM_CELLS = 4096, ABSENCE_US = 100000 };

static int count_of(uint64_t nodes)
{
    return __builtin_popcountll(nodes);
}

void episode_call(struct group *group)
{
    struct step step = choose_step();
    if (group->handle)
        call_check(group->handle, step);
}

/* An exchange of whole words, which from seven members up outgrows a group's own table. */
static struct step choose_exchange(void)
{
    struct step step = choose_step();
    if (choose(3))
        step = (struct step){ALLTOALL, PAPERS_I64, PAPERS_SUM, 1 + (size_t)choose(2), step.seed};
    return step;
}

/*
 * One node enters a call on each of its groups, and so takes whatever room they need. The rest come
 * to each call only when they have finished the later ones. In one, a member may do something else.
 */
void episode_crowd(struct group *group)
{
    struct step steps[GROUPS];
    struct call *calls[GROUPS] = {NULL};
    bool eager = choose_node(group->members) == suite.rank;
    struct group *last = &scenario.groups[GROUPS - 1];
    int odd_one = choose(2) && count_of(last->members) > 1 ? choose_node(last->members) : -1;
    struct step odd = choose_step();

    for (int i = 0; i < GROUPS; i++) {
        steps[i] = choose_exchange();
        if (eager && scenario.groups[i].handle && i < GROUPS - 1)
            calls[i] = call_begin(scenario.groups[i].handle, steps[i], true);
    }
    meet();
    if (odd.function == steps[GROUPS - 1].function)
        odd.function = BARRIER;
    if (last->handle && odd_one >= 0)
        RESULT(PAPERS_EMISMATCH, 0,
               call_result(last->handle, suite.rank == odd_one ? odd : steps[GROUPS - 1]));
    for (int i = GROUPS; i-- > 0;) {
        if (calls[i])
            call_end(calls[i]);
        else if (scenario.groups[i].handle)
            call_check(scenario.groups[i].handle, steps[i]);
    }
}

/* The job has a barrier of its own, on the wire, and is the parent of every late subset. */
static struct group job_or(const struct group *group)
{
    bool whole = count_of(scenario.alive) == suite.size;
    return whole && choose(2) ? (struct group){scenario.alive, suite.job} : *group;
}

void episode_split(struct group *group)
{
    struct group parent = job_or(group);
    uint64_t chosen = scenario.subsets[choose(MASKS)].members & parent.members;
    int others = choose(2) ? 1 : PAPERS_NO_COLOUR;
    int key = choose(2) ? 0 : -suite.rank;
    papers_t *part = NULL;

    if (parent.handle)
        RESULT(PAPERS_OK, 0,
               papers_split(parent.handle, is_among(chosen) ? 0 : others, key, &part));
    if (part)
        require_usable(part);
    if (!is_among(chosen)) {
        papers_close(part);
        part = NULL;
    }
    close_group(group);
    *group = (struct group){chosen, part};
}

/* Collective. Allocates a model and frees it. */
static void use_model(papers_t *group, int which)
{
    papers_shared_t *shared = NULL;
    papers_mailbox_t *mailbox = NULL;
    papers_control_t *control = NULL;
    papers_lock_t *lock = NULL;

    OK(which == 0   ? papers_shared_alloc(group, 8, &shared)
       : which == 1 ? papers_mailbox_alloc(group, NULL, NULL, &mailbox)
       : which == 2 ? papers_control_alloc(group, &control)
                    : papers_lock_alloc(group, &lock));
    RESULT(PAPERS_OK, 0, papers_shared_free(shared));
    RESULT(PAPERS_OK, 0, papers_mailbox_free(mailbox));
    RESULT(PAPERS_OK, 0, papers_control_free(control));
    RESULT(PAPERS_OK, 0, papers_lock_free(lock));
}

/* Some members poll a barrier and give up. They resume it only after other calls. */
void episode_late_barrier(struct group *group)
{
    struct group chosen = job_or(group);
    group = &chosen;
    uint64_t late = choose_nodes(group->members);
    bool early = is_among(group->members & ~late);
    int polls = 1 + choose(3), between = choose(6);
    struct step step = choose_step();
    papers_t *part = NULL;

    meet();
    if (early)
        RESULT(PAPERS_ETIMEDOUT, 0, papers_barrier_timeout(group->handle, 0));
    meet();
    for (int i = 0; early && i < polls; i++)
        RESULT(PAPERS_ETIMEDOUT, late, papers_barrier_timeout(group->handle, 0));
    meet();
    if (!group->handle)
        return;
    if (!early)
        RESULT(PAPERS_OK, 0, papers_barrier(group->handle));
    if (between == 5)
        RESULT(PAPERS_OK, 0, papers_split(group->handle, 0, 0, &part));
    else if (between < 4)
        use_model(group->handle, between);
    papers_close(part);
    call_check(group->handle, step);
    if (early)
        RESULT(PAPERS_OK, 0, papers_barrier(group->handle));
    require_usable(group->handle);
}

enum late_call { LATE_SUM, LATE_SPLIT, LATE_ALLOC, LATE_FREE, LATE_SHARED_FREE, LATE_CALLS };

struct holdings {
    papers_cells_t *cells;
    papers_shared_t *shared;
};

static int make_late_call(papers_t *group, enum late_call call, struct holdings *held)
{
    papers_t *part;
    int sum = 1;

    switch (call) {
    case LATE_SUM:
        return papers_reduce_one(group, &sum, PAPERS_SUM);
    case LATE_SPLIT:
        return papers_split(group, papers_rank(group) % 2, 0, &part);
    case LATE_ALLOC:
        return papers_cells_alloc(group, 3, &held->cells);
    case LATE_FREE:
        return papers_cells_free(held->cells);
    default:
        return papers_shared_free(held->shared);
    }
}

/* One member gives a blocking call up, and so leaves the group. No other may wait for it. */
void episode_late_call(struct group *group)
{
    enum late_call call = (enum late_call)choose(LATE_CALLS);
    int early = choose_node(group->members);
    struct holdings held = {0};

    if (count_of(group->members) == 1)
        return;
    if (group->handle && call == LATE_FREE)
        OK(papers_cells_alloc(group->handle, 5, &held.cells));
    if (group->handle && call == LATE_SHARED_FREE)
        OK(papers_shared_alloc(group->handle, 8, &held.shared));
    meet();
    if (suite.rank == early) {
        OK(papers_set_timeout(group->handle, 0));
        RESULT(PAPERS_ETIMEDOUT, group->members & ~node_bit(early),
               make_late_call(group->handle, call, &held));
        RESULT(PAPERS_ESTATE, 0, papers_barrier(group->handle));
    }
    meet();
    if (suite.rank != early && group->handle) {
        /* Only a sum is short enough to end without the member that entered it. */
        RESULT(call == LATE_SUM ? PAPERS_OK : PAPERS_ELEFT, 0,
               make_late_call(group->handle, call, &held));
        RESULT(PAPERS_ELEFT, node_bit(early), papers_barrier(group->handle));
    }
    meet();
    close_group(group);
}

static void require_all_cells(void)
{
    papers_cells_t *cells;
    size_t count = strcmp(papers_box(suite.job), "shm") == 0 ? SHM_CELLS : PROMISED_CELLS;

    RESULT(PAPERS_OK, 0, papers_cells_alloc(scenario.survivors, count, &cells));
    RESULT(PAPERS_OK, 0, papers_cells_free(cells));
}

static int is_gone(void *rank)
{
    return papers_node_status(suite.job, *(int *)rank) ? 0 : PAPERS_PENDING;
}

/* A member dies while it shares cells with the others, and while they have calls in flight. */
void episode_kill(struct group *group)
{
    int victim = choose_node(group->members);
    bool held_cells = group->handle && count_of(group->members) > 1;
    papers_request_t *requests[GROUPS] = {NULL};
    papers_cells_t *cells = NULL;

    /* The victim may be the last to know of some that could not be freed. */
    require_all_cells();
    if (held_cells)
        OK(papers_cells_alloc(group->handle, 7, &cells));
    for (int i = 0; i < GROUPS && suite.rank != victim; i++)
        if (scenario.groups[i].handle)
            OK(papers_barrier_post(scenario.groups[i].handle, &requests[i]));
    meet();
    if (suite.rank == victim) {
        report_passed();
        raise(SIGKILL);
    }
    scenario.alive &= ~node_bit(victim);
    OK(papers_wait_until(suite.job, is_gone, &victim));
    for (int i = 0; i < GROUPS; i++) {
        uint64_t dead = requests[i] ? scenario.groups[i].members & node_bit(victim) : 0;
        RESULT(dead ? PAPERS_EDEAD : PAPERS_OK, dead, papers_wait(&requests[i]));
    }
    if (held_cells)
        RESULT(PAPERS_EDEAD, node_bit(victim), papers_cells_free(cells));
    for (int i = 0; i < GROUPS; i++)
        if (scenario.groups[i].members & node_bit(victim))
            close_group(&scenario.groups[i]);

    /* The survivors ask for the whole job again, and not in step. */
    for (int i = 0; i < scenario.repeats; i++)
        try_alone(&scenario.subsets[0], choose_node(scenario.alive));
}

/* One node enters an exchange on every group and then computes, so that its results pile up. */
static void flood(papers_t **groups, int count)
{
    struct call *calls[PAPERS_MAX_GROUPS];
    struct step step = {choose(2) ? GATHER : ALLTOALL, PAPERS_I64, PAPERS_SUM, 6, suite.seed};
    bool absent = choose_node(scenario.alive) == suite.rank;

    for (int i = 0; i < count; i++, step.seed++)
        calls[i] = call_begin(groups[i], step, true);
    if (absent)
        usleep(ABSENCE_US);
    for (int i = 0; i < count; i++)
        call_end(calls[i]);
}

void require_all_room(void)
{
    papers_t *groups[PAPERS_MAX_GROUPS - 1];

    require_all_cells();
    for (int i = 0; i < LENGTH(groups); i++)
        RESULT(PAPERS_OK, 0, papers_split(scenario.survivors, 0, 0, &groups[i]));
    flood(groups, LENGTH(groups));
    for (int i = 0; i < LENGTH(groups); i++)
        papers_close(groups[i]);
    meet();
}
