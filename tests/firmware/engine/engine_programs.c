/* Seeded random programs on trees of engines, with messages delayed at random. */
#include "script.h"
#include "tests/driver/conformance/checked_call.h"
#include "tests/tap.h"

#include <stdlib.h>

enum { NODES_MAX = 40, TEAMS = 4, STEPS = 24 };

static const struct step barrier = {.function = BARRIER};

static struct step next_step(struct script *s, struct step previous)
{
    struct cluster *c = s->cluster;
    struct step step = random_step(mix(c->random++, 7));

    if (cluster_random(c, 4) == 0)
        return barrier;
    if (cluster_random(c, 3) == 0) { /* the same call again, as in a loop */
        previous.seed = step.seed;
        return previous;
    }
    if (cluster_random(c, 8) == 0 && s->size < 12)
        step.count = 20 + cluster_random(c, 100);
    return step;
}

static struct team *random_team(struct script *s)
{
    int members[NODES_MAX];
    int size = 0;
    bool in_order = cluster_random(s->cluster, 2);

    for (int rank = 0; rank < s->size; rank++) {
        if (cluster_random(s->cluster, 3) == 0 && (size > 0 || rank < s->size - 1))
            continue;
        int place = in_order ? size : (int)cluster_random(s->cluster, (unsigned)size + 1);
        members[size] = rank;
        members[size++] = members[place];
        members[place] = rank;
    }
    struct team *team = script_team(s, members, size, s->cluster->random);
    script_all(s, team, DO_OPEN);
    return team;
}

static void add_program(struct script *s)
{
    struct team *teams[TEAMS] = {s->job};
    struct step step = barrier;

    for (int i = 1; i < TEAMS; i++)
        teams[i] = random_team(s);
    for (int i = 0, which = 0; i < STEPS; i++) {
        if (cluster_random(s->cluster, 3) == 0)
            which = (int)cluster_random(s->cluster, TEAMS);
        script_step(s, teams[which], step = next_step(s, step));
        if (which > 0 && cluster_random(s->cluster, 6) == 0) {
            script_all(s, teams[which], DO_CLOSE);
            teams[which] = random_team(s);
        }
    }
    for (int i = 1; i < TEAMS; i++)
        script_all(s, teams[i], DO_CLOSE);
}

static unsigned groups_in_use(const struct cluster *c)
{
    unsigned groups = 0;
    for (int i = 0; i < c->board_count; i++) {
        uint8_t record[ENGINE_STATUS_MAX];
        engine_status(&c->boards[i]->engine, record);
        groups += ((const struct status *)record)->groups;
    }
    return groups;
}

static bool functions_agree(struct script *s)
{
    add_program(s);
    return script_succeeds(s) && groups_in_use(s->cluster) == 0;
}

static struct team *any_team(struct script *s)
{
    struct team *team = cluster_random(s->cluster, 2) ? s->job : random_team(s);
    script_step(s, team, barrier);
    return team;
}

static bool mismatches_fail_all(struct script *s)
{
    struct team *team = any_team(s);
    struct step usual = next_step(s, barrier);
    struct step odd = usual;
    struct task *tasks[NODES_MAX];
    int size = team->size;
    int odd_one = (int)cluster_random(s->cluster, (unsigned)team->size);

    if (usual.function >= BCAST && cluster_random(s->cluster, 2))
        odd.count++;
    while (odd.function == usual.function && odd.count == usual.count)
        odd = next_step(s, barrier), odd.count = odd.function == usual.function ? usual.count : 1;
    script_step(s, team, cluster_random(s->cluster, 2) ? usual : odd);
    for (int member = 0; member < size; member++)
        tasks[member] = script_call(s, team, member, member == odd_one ? odd : usual);
    script_step(s, team, usual);
    script_step(s, team, barrier);
    script_step(s, team, barrier);
    script_run(s);
    for (int member = 0; member < size && size > 1; member++) {
        bool blames_odd_one = tasks[member]->first_blamed == team->members[odd_one];
        if (tasks[member]->status != PAPERS_EMISMATCH || blames_odd_one == (member == odd_one))
            return false;
        tasks[member]->status = 0;
    }
    return script_succeeds(s);
}

static bool departures_fail_only_the_rest(struct script *s)
{
    static const enum action ways[] = {DO_DIE, DO_LEAVE, DO_CLOSE};
    struct team *team = any_team(s);
    enum action way = ways[cluster_random(s->cluster, team == s->job ? 2 : 3)];
    int goer = (int)cluster_random(s->cluster, (unsigned)team->size);
    struct step last = {cluster_random(s->cluster, 2) ? BARRIER : REDUCE, PAPERS_I32, 0, 1, 5};
    struct task *failing[NODES_MAX];
    int survivors[NODES_MAX];
    int count = 0;

    script_run(s);
    for (int member = 0; member < team->size; member++) {
        script_call(s, team, member, last)->posted = member == goer;
        if (member == goer)
            continue;
        failing[count] = script_call(s, team, member, next_step(s, last));
        survivors[count++] = team->members[member];
    }
    script_add(s, team, goer, way);
    if (count > 0) {
        struct team *rest = script_team(s, survivors, count, 1);
        script_all(s, rest, DO_OPEN);
        script_step(s, rest, next_step(s, last));
    }
    script_run(s);
    for (int i = 0; i < count; i++) {
        if (failing[i]->status != (way == DO_DIE ? PAPERS_EDEAD : PAPERS_ELEFT) ||
            failing[i]->blamed_count != 1 || failing[i]->first_blamed != team->members[goer])
            return false;
        failing[i]->status = 0;
    }
    return script_succeeds(s);
}

static bool additions_form_one_order(struct script *s)
{
    enum { CELLS = 6, EACH = 12 };
    struct task *tasks[NODES_MAX * EACH];
    struct operation take = {.kind = OPERATION_CELLS_ALLOC, .cells = {.count = CELLS}};
    int count = 0;

    script_operation(s, s->job, 0, take);
    script_step(s, s->job, barrier);
    for (; count < s->size * EACH; count++)
        tasks[count] = script_cell(s, count % s->size, PAPERS_FETCH_ADD,
                                   (int)cluster_random(s->cluster, CELLS),
                                   1 + (mix(suite.seed, (uint64_t)count) >> (12 + count % 50)));
    if (!script_succeeds(s))
        return false;

    /* Starting from 0, each request must have found what the one before it left. */
    uint64_t value[CELLS] = {0};
    for (int i = 0; i < count; i++) {
        const struct operation *operation = &tasks[i]->operation;
        if (operation->result == value[operation->cell.index]) {
            value[operation->cell.index] += operation->cell.operand;
            tasks[i] = tasks[--count];
            i = -1;
        }
    }
    return count == 0;
}

static bool signals_have_one_order(struct script *s)
{
    static struct task *sent[PROTOCOL_SIGNAL_WINDOW];
    static struct task *taken[NODES_MAX][PROTOCOL_SIGNAL_WINDOW];

    for (uint64_t lap = 0; lap < 2; lap++) {
        int count = 1 + (int)cluster_random(s->cluster, PROTOCOL_SIGNAL_WINDOW);
        for (int i = 0; i < count; i++)
            sent[i] = script_operation(
                s, s->job, (int)cluster_random(s->cluster, (unsigned)s->size),
                (struct operation){.kind = OPERATION_SIGNAL, .signal = {(uint32_t)i, ~lap}});
        for (int i = 0; i < count * s->size; i++)
            taken[i % s->size][i / s->size] = script_add(s, s->job, i % s->size, DO_TAKE_SIGNAL);
        uint64_t total = s->actors[0].signals_taken + (uint64_t)count;
        for (int rank = 0; rank < s->size; rank++)
            script_operation(s, s->job, rank,
                             (struct operation){OPERATION_SIGNAL_FLUSH, .acknowledged = total});
        script_step(s, s->job, barrier);
        if (!script_succeeds(s))
            return false;
        for (int i = 0; i < count * s->size; i++) {
            const papers_signal_t *signal = &taken[i % s->size][i / s->size]->signal;
            const struct task *source = sent[signal->code];
            if (signal->sequence != source->operation.result || signal->sender != source->member ||
                signal->value != ~lap)
                return false;
        }
    }
    return true;
}

/* A cable is pulled, or a box reset, at some point in a program. */
static bool damage_never_hangs(struct script *s)
{
    struct cluster *c = s->cluster;
    struct board *victim = c->boards[cluster_random(c, (unsigned)c->board_count)];
    struct step step = barrier;

    if (!script_succeeds(s))
        return false;
    for (int i = 0; i < 8; i++)
        script_step(s, s->job, step = next_step(s, step));
    script_run_for(s, (int)cluster_random(c, 60));
    bool pulled = victim->parent && cluster_random(c, 2);
    if (pulled)
        cluster_plug(victim, false);
    else
        cluster_reset(victim);
    int unfinished = script_run(s);
    if (pulled)
        cluster_plug(victim, true);
    return unfinished == 0;
}

/* Each cluster runs several jobs in a row, the next starting before the last has drained. */
static bool holds(bool (*property)(struct script *), int seeds)
{
    static const int sizes[] = {1, 2, 3, 4, 4, 5, 7, 9, 13, 18, NODES_MAX};
    bool held = true;

    for (int seed = 0; seed < seeds && held; seed++) {
        int nodes = sizes[seed % LENGTH(sizes)];
        struct cluster *c = cluster_new(nodes, suite.seed = (uint64_t)seed);
        for (int job = 0; job < 3 && held; job++) {
            struct script *s = script_new(c, job == 1 ? nodes - nodes / 4 : nodes, job == 2);
            s->percent = 15 + cluster_random(c, 85);
            held = property(s);
            script_free(s);
        }
        if (!held)
            printf("# it fails with seed %d\n", seed);
        cluster_free(c);
    }
    return held;
}

/* Nodes beneath a box two levels down have entered exchanges, and then that box reads nothing. */
static void test_slow_box(void)
{
    enum { NODES = 40, GROUPS = 3, SIZE = 7 };
    struct step step = {ALLTOALL, PAPERS_I64, PAPERS_SUM, 6, 1};
    struct team *teams[GROUPS];
    struct cluster *cluster = cluster_new(NODES, 1);
    struct script *script = script_new(cluster, NODES, false);

    for (int i = 0; i < GROUPS; i++) {
        int members[SIZE] = {i};
        for (int member = 1; member < SIZE; member++)
            members[member] = NODES - member;
        script_all(script, teams[i] = script_team(script, members, SIZE, 1), DO_OPEN);
    }
    for (int i = 0; i < GROUPS; i++) {
        script_call(script, teams[i], 0, step);
        script_run(script);
    }

    struct board *slow = cluster->cables[0].board->parent;
    slow->plugged = false; /* neither end is told */
    for (int i = 0; i < GROUPS; i++) {
        for (int member = 1; member < SIZE; member++)
            script_call(script, teams[i], member, step);
        script_run(script);
    }
    slow->plugged = true;
    script_step(script, script->job, (struct step){.function = BARRIER});
    check(slow->parent->parent && script_succeeds(script),
          "tables that a box has yet to read never evict it");
    script_free(script);
    cluster_free(cluster);
}

int main(int argc, char **argv)
{
    int seeds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 44;

    check(holds(functions_agree, seeds), "every function matches the model, on any group");
    check(holds(mismatches_fail_all, 2 * seeds), "a mismatch fails all, and the group goes on");
    check(holds(departures_fail_only_the_rest, 2 * seeds),
          "a member that goes fails only what it had not entered");
    check(holds(additions_form_one_order, seeds), "combined additions form one order");
    check(holds(signals_have_one_order, seeds), "signals reach all in one order");
    check(holds(damage_never_hangs, 2 * seeds),
          "after a pulled cable or a reset, no call hangs or lies, and the next job works");
    test_slow_box();
    return done_testing();
}
