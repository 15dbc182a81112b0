/* The engine as a tree of 2,048 nodes. It is compiled with ENGINE_RANKS to match. */
#include "script.h"
#include "tests/tap.h"

enum { NODES = 2048, ADDITIONS = 8, REQUESTS = NODES * ADDITIONS };

static void test_functions(struct script *s)
{
    static const struct step steps[] = {
        {.function = BARRIER},
        {.function = ANY, .seed = 1},
        {.function = ALL, .seed = 2},
        {.function = COUNT, .seed = 3},
        {.function = FIRST, .seed = 4},
        {BCAST, PAPERS_U64, 0, 9, 5},
        {REDUCE, PAPERS_I64, PAPERS_SUM, 1, 6},
        {REDUCE, PAPERS_I32, PAPERS_MINLOC, 1, 7},
        {SCAN, PAPERS_U32, PAPERS_SUM, 1, 8},
        {EXSCAN, PAPERS_I16, PAPERS_MAX, 1, 9},
    };

    for (int i = 0; i < LENGTH(steps); i++)
        script_step(s, s->job, steps[i]);
    check(script_succeeds(s), "barriers, flags, broadcasts, reductions and scans are right");

    int members[PROTOCOL_TABLE_MEMBERS];
    for (int i = 0; i < LENGTH(members); i++)
        members[i] = i * 1021 % NODES;
    struct team *team = script_team(s, members, LENGTH(members), 1);
    script_all(s, team, DO_OPEN);
    for (enum function function = WAITVEC; function < FUNCTIONS; function++)
        script_step(s, team, (struct step){function, PAPERS_I64, PAPERS_SUM, 1, function});
    check(script_succeeds(s), "every function is right on a scattered group of 256");

    script_step(s, s->job, (struct step){GATHER, PAPERS_U8, 0, 1, 1});
    check(script_succeeds(s), "and so is a gather of more members than any table holds");
}

static void test_hot_spot(struct script *s)
{
    static struct task *tasks[REQUESTS];
    static bool seen[REQUESTS];
    const struct engine *root = &s->cluster->boards[0]->engine;
    int distinct = 0;

    script_operation(s, s->job, 0,
                     (struct operation){.kind = OPERATION_CELLS_ALLOC, .cells = {.count = 1}});
    script_run(s);
    uint32_t before = root->cell_requests;
    for (int i = 0; i < REQUESTS; i++)
        tasks[i] = script_cell(s, i % NODES, PAPERS_FETCH_ADD, 0, 1);
    s->turns = 0;
    script_run(s);
    for (int i = 0; i < REQUESTS; i++) {
        uint64_t ticket = tasks[i]->operation.result;
        if (tasks[i]->status == 0 && ticket < REQUESTS && !seen[ticket]) {
            seen[ticket] = true;
            distinct++;
        }
    }
    check(distinct == REQUESTS, "a hot spot hands out each of %d tickets once", REQUESTS);

    uint32_t reached = root->cell_requests - before;
    check(reached < REQUESTS / 10, "and %u of those requests reach the root", reached);
    check(s->turns < 40 * ADDITIONS, "each in %d cable crossings", s->turns / ADDITIONS);
}

int main(void)
{
    struct cluster *c = cluster_new(NODES, 1);
    struct script *s = script_new(c, NODES, false);

    s->percent = 100; /* every node and cable moves once a turn */
    check(script_succeeds(s), "%d nodes on %d boxes take their ranks from the cabling", NODES,
          c->board_count);
    test_functions(s);
    test_hot_spot(s);
    script_free(s);
    cluster_settle(c);
    check(!c->boards[0]->engine.running, "the job ends when all have left");
    cluster_free(c);
    return done_testing();
}
