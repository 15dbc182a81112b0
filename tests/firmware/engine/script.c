#include "script.h"

#include "engine/mask.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The conformance suite's model needs these two. */
struct suite suite;

void report_failed(const char *file, int line, const char *message)
{
    printf("Bail out! %s:%d, seed %llu: %s\n", file, line, (unsigned long long)suite.seed, message);
    fflush(stdout);
    abort();
}

static struct team *new_team(int size)
{
    struct team *team = allocate(sizeof *team);
    team->size = size;
    team->members = allocate((size_t)size * sizeof *team->members);
    team->links = allocate((size_t)size * sizeof *team->links);
    return team;
}

struct team *script_team(struct script *s, const int *members, int size, uint64_t key)
{
    struct team *team = new_team(size);
    memcpy(team->members, members, (size_t)size * sizeof *members);
    team->key = key;
    team->next = s->job->next;
    s->job->next = team;
    return team;
}

struct script *script_new(struct cluster *c, int size, bool shuffled)
{
    struct script *s = allocate(sizeof *s);

    *s = (struct script){.cluster = c, .size = size, .job = new_team(size), .percent = 50};
    s->actors = allocate((size_t)size * sizeof *s->actors);
    for (int rank = 0; rank < size; rank++) {
        int other = shuffled ? (int)cluster_random(c, (unsigned)rank + 1) : rank;
        s->actors[rank].cable = s->actors[other].cable;
        s->actors[other].cable = rank;
        s->job->members[rank] = rank;
    }
    for (int rank = 0; rank < size; rank++)
        script_add(s, s->job, rank, DO_CONNECT)->spec =
            (struct job_spec){.rank = shuffled ? rank : -1, .size = size};
    return s;
}

static void close_link(struct team *team, int member)
{
    if (team->links[member]) {
        client_leave(team->links[member]);
        client_group_free(team->links[member]);
        team->links[member] = NULL;
    }
}

static void leave_job(struct script *s, int rank)
{
    for (struct team *team = s->job->next; team; team = team->next)
        for (int member = 0; member < team->size; member++)
            if (team->members[member] == rank)
                close_link(team, member);
    if (s->job->links[rank]) {
        client_leave(s->job->links[rank]);
        client_close(s->job->links[rank]);
        s->job->links[rank] = NULL;
    }
}

void script_free(struct script *s)
{
    for (int rank = 0; rank < s->size; rank++) {
        leave_job(s, rank);
        for (struct task *task = s->actors[rank].first, *next; task; task = next) {
            next = task->next;
            free(task->in);
            free(task->out);
            free(task);
        }
    }
    for (struct team *team = s->job, *next; team; team = next) {
        next = team->next;
        free(team->members);
        free(team->links);
        free(team);
    }
    free(s->actors);
    free(s);
}

struct task *script_add(struct script *s, struct team *team, int member, enum action action)
{
    struct actor *actor = &s->actors[team->members[member]];
    struct task *task = allocate(sizeof *task);

    *task = (struct task){.action = action, .team = team, .member = member};
    task->status = PAPERS_PENDING;
    *(actor->last ? &actor->last->next : &actor->first) = task;
    actor->last = task;
    if (!actor->current)
        actor->current = task;
    return task;
}

void script_all(struct script *s, struct team *team, enum action action)
{
    for (int member = 0; member < team->size; member++)
        script_add(s, team, member, action);
}

struct task *script_operation(struct script *s, struct team *team, int member,
                              struct operation operation)
{
    struct task *task = script_add(s, team, member, DO_OPERATION);
    task->operation = operation;
    return task;
}

struct task *script_cell(struct script *s, int rank, int op, int index, uint64_t operand)
{
    return script_operation(
        s, s->job, rank,
        (struct operation){.kind = OPERATION_CELL, .cell = {op, index, operand, 0}});
}

struct task *script_call(struct script *s, struct team *team, int member, struct step step)
{
    static const aggregate_kind kinds[FUNCTIONS] = {
        AGGREGATE_BARRIER, AGGREGATE_ANY,      AGGREGATE_ALL,   AGGREGATE_COUNT,   AGGREGATE_FIRST,
        AGGREGATE_WAITVEC, AGGREGATE_VOTE,     AGGREGATE_BCAST, AGGREGATE_SCATTER, AGGREGATE_PUTGET,
        AGGREGATE_GATHER,  AGGREGATE_ALLTOALL, AGGREGATE_ORDER, AGGREGATE_MATCH,   AGGREGATE_REDUCE,
        AGGREGATE_SCAN,    AGGREGATE_EXSCAN};
    struct task *task = script_add(s, team, member, DO_OPERATION);
    int argument = model_argument(&step, member, team->size);
    struct aggregate call = {.kind = kinds[step.function], .type = PAPERS_I32, .count = 1};

    task->step = step;
    task->modelled = true;
    call.in = task->in = allocate(model_in_bytes(&step, team->size) + sizeof argument);
    call.out = task->out = allocate(model_out_bytes(&step, team->size));
    if (step.function >= BCAST) {
        call.type = step.type;
        call.op = step.function >= REDUCE ? step.op : PAPERS_SUM;
        call.peer = step.function <= PUTGET ? argument : 0;
        call.count = step.count;
        model_input(&step, member, team->size, task->in);
    } else {
        if (step.function == FIRST)
            argument = argument ? member : team->size;
        else if (step.function != VOTE)
            argument = argument != 0;
        call.op = (papers_op_t)function_of(call.kind)->op;
        memcpy(task->in, &argument, sizeof argument);
    }
    if (step.function == BCAST || step.function == ALLTOALL)
        call.in = memcpy(task->out, task->in, model_in_bytes(&step, team->size));
    task->operation = (struct operation){.kind = OPERATION_AGGREGATE, .aggregate = call};
    return task;
}

void script_step(struct script *s, struct team *team, struct step step)
{
    struct task *first = script_call(s, team, 0, step);

    first->peer = first;
    for (int member = 1; member < team->size; member++) {
        struct task *task = script_call(s, team, member, step);
        task->peer = first->peer;
        first->peer = task;
    }
}

/* ---- Running ---- */

static void compare_with_model(const struct task *task)
{
    /* The model goes through every member for each, so of a huge group it checks a sample. */
    if (task->team->size >= PROTOCOL_TABLE_MEMBERS && (task->member + task->step.seed) % 23 != 0)
        return;

    for (const struct task *peer = task->peer;
         task->step.function == BARRIER && peer && peer != task; peer = peer->peer)
        if (!peer->started)
            FAIL("member %d has left a barrier before member %d entered", task->member,
                 peer->member);

    size_t bytes = model_out_bytes(&task->step, task->team->size);
    unsigned char *wanted = allocate(bytes);
    model_output(&task->step, task->member, task->team->size, wanted);
    model_normalise(&task->step, task->out);
    if (memcmp(wanted, task->out, bytes) != 0)
        FAIL("function %d, type %d, operator %d, count %zu: member %d of %d has a wrong result",
             task->step.function, task->step.type, task->step.op, task->step.count, task->member,
             task->team->size);
    free(wanted);
}

static int begin(struct script *s, struct task *task, int rank)
{
    struct team *team = task->team;
    struct box_group **link = &team->links[task->member];
    int status = 0;

    if (task->action == DO_CONNECT)
        status = client_open(cluster_connect(s->cluster, s->actors[rank].cable), &task->spec, link);
    if (task->action == DO_OPEN)
        status = client_group_open(
            s->job->links[rank]->box,
            &(struct group_spec){team->key, team->members, task->member, team->size}, link);
    return status ? status : client_start(*link, &task->operation, false);
}

static int take_signal(struct script *s, struct task *task, int rank)
{
    struct box *box = s->job->links[rank]->box;
    int status = client_signal_peek(box, s->actors[rank].signals_taken, &task->signal);

    if (status == 0)
        client_signal_acknowledge(box, ++s->actors[rank].signals_taken);
    return status;
}

static int perform(struct script *s, struct task *task, int rank)
{
    if (task->action == DO_DIE)
        cluster_cut(s->cluster, s->actors[rank].cable);
    if (task->action == DO_DIE || task->action == DO_LEAVE)
        leave_job(s, rank);
    else if (task->action == DO_CLOSE)
        close_link(task->team, task->member);
    else if (task->action == DO_TAKE_SIGNAL)
        return take_signal(s, task, rank);
    else if (task->started)
        return client_test(task->team->links[task->member], &task->operation, false);
    else
        return begin(s, task, rank);
    return 0;
}

static void note_fault(struct task *task)
{
    const struct fault *fault = fault_latest();

    snprintf(task->message, sizeof task->message, "%.150s", fault->message);
    task->blamed_count = mask_count(fault->blamed, PAPERS_MAX_NODES);
    while (task->blamed_count > 0 && !mask_has(fault->blamed, task->first_blamed))
        task->first_blamed++;
}

static void move(struct script *s, int rank)
{
    struct actor *actor = &s->actors[rank];
    struct task *task = actor->current;

    if (!task)
        return;
    task->status = perform(s, task, rank);
    s->cluster->activity += !task->started;
    task->started = true;
    if (task->posted && task->status == PAPERS_PENDING)
        task->status = 0;
    else if (task->status == 0 && task->modelled && !s->unchecked)
        compare_with_model(task);
    if (task->status == PAPERS_PENDING)
        return;
    if (task->status < 0)
        note_fault(task);
    if (task->status == 0 && task->action == DO_CONNECT && !s->unchecked)
        EQUAL(s->job->links[rank]->rank, rank);
    /* A node that could not join has nothing to go on with. */
    bool shut_out = task->status < 0 && task->action == DO_CONNECT;
    actor->current = shut_out ? NULL : task->next;
    s->cluster->activity++;
}

static bool take_turn(struct script *s, unsigned percent)
{
    uint64_t before = s->cluster->activity;

    s->turns++;
    for (int rank = 0; rank < s->size; rank++)
        if (cluster_random(s->cluster, 100) < percent)
            move(s, rank);
    cluster_step(s->cluster, percent);
    return s->cluster->activity != before;
}

void script_run_for(struct script *s, int turns)
{
    while (turns-- > 0)
        take_turn(s, s->percent);
}

int script_run(struct script *s)
{
    int unfinished = 0;

    while (take_turn(s, s->percent) || take_turn(s, 100) || take_turn(s, 100))
        continue;
    for (int rank = 0; rank < s->size; rank++)
        for (const struct task *task = s->actors[rank].current; task; task = task->next)
            unfinished++;
    return unfinished;
}

bool script_succeeds(struct script *s)
{
    script_run(s);
    return script_has_succeeded(s);
}

bool script_has_succeeded(const struct script *s)
{
    for (int rank = 0; rank < s->size; rank++) {
        for (const struct task *task = s->actors[rank].first; task; task = task->next) {
            if (task->status != 0) {
                printf("# seed %llu, rank %d of %d, action %d, function %d: status %d %s\n",
                       (unsigned long long)suite.seed, rank, s->size, task->action,
                       task->step.function, task->status, task->message);
                return false;
            }
        }
    }
    return true;
}
