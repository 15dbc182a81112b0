/* Limits, refusals and faults, each set up by hand on engines in memory. */
#include "script.h"
#include "tests/tap.h"

#include <string.h>

static const struct step barrier = {.function = BARRIER};
static const struct step sum = {REDUCE, PAPERS_I32, PAPERS_SUM, 1, 1};

static struct cluster *cluster;
static struct script *script;

static void end(void)
{
    if (script)
        script_free(script);
    if (cluster)
        cluster_free(cluster);
    script = NULL;
    cluster = NULL;
}

static void begin(int nodes)
{
    end();
    cluster = cluster_new(nodes, 1);
    script = script_new(cluster, nodes, false);
}

static struct engine *root(void)
{
    return &cluster->boards[0]->engine;
}

static struct task *connecting(int rank)
{
    return script->actors[rank].first;
}

static bool failed(const struct task *task, int code, const char *words)
{
    bool as_expected = task->status == code && strstr(task->message, words);
    if (!as_expected)
        printf("# status %d: %s\n", task->status, task->message);
    return as_expected;
}

/* What a timeout of this task would say. */
static const char *timeout_text(const struct task *task)
{
    fault_record(PAPERS_ETIMEDOUT, "timed out");
    bool collective = operation_is_collective(&task->operation);
    client_blame_missing(collective ? task->team->links[task->member]
                                    : script->job->links[task->team->members[task->member]],
                         &task->operation);
    fault_name_ranks(" waiting for ");
    return fault_latest()->message;
}

static void check_timeout(const struct task *task, const char *wanted, const char *name)
{
    script_run(script);
    const char *text = timeout_text(task);
    if (!check(task->status == PAPERS_PENDING && strstr(text, wanted), "%s", name))
        printf("# %s\n", text);
}

static void give_ranks(void)
{
    for (int rank = 0; rank < script->size; rank++)
        connecting(rank)->spec.rank = rank;
}

static void test_refusals(void)
{
    begin(2);
    connecting(1)->spec.size = 3;
    script_run(script);
    check(failed(connecting(0), PAPERS_ECONFIG, "size") &&
              failed(connecting(1), PAPERS_ECONFIG, "size"),
          "sizes that disagree fail both nodes");

    begin(9);
    give_ranks();
    connecting(8)->spec.rank = 1;
    script_run(script);
    check(failed(connecting(1), PAPERS_ECONFIG, "rank 1") &&
              failed(connecting(8), PAPERS_ECONFIG, "rank 1"),
          "a duplicate rank on another box is named to both");

    begin(2);
    connecting(0)->spec.rank = 0;
    script_run(script);
    check(failed(connecting(1), PAPERS_ECONFIG, "PAPERS_RANK"), "ranks are all given, or none");

    begin(2);
    connecting(0)->spec.size = ENGINE_RANKS + 1;
    connecting(1)->spec.size = 0;
    script_run(script);
    check(failed(connecting(0), PAPERS_ELIMIT, "takes 256"), "a job too large is told the limit");
    check(failed(connecting(1), PAPERS_ECONFIG, "PAPERS_SIZE"), "a job needs its size");
}

static void drop_messages(struct engine *e, unsigned port)
{
    while (engine_pending(e) >> port & 1)
        engine_pop(e, port);
}

static void test_versions(void)
{
    begin(1);
    script->percent = 100;
    script_run_for(script, 1);
    ((struct queued *)engine_peek(root(), 0))->message[1] = 9;
    script_run(script);
    check(failed(connecting(0), PAPERS_EBOX, "version 9 and this library version 3"),
          "a node names both protocol versions");

    begin(5);
    struct board *child = cluster->boards[1];
    struct msg_hello welcome = {MSG_WELCOME, 9, child->engine.nonce, 0};
    drop_messages(&child->engine, 0);
    engine_receive(&child->engine, 0, (const uint8_t *)&welcome, sizeof welcome);
    script_run(script);
    check(failed(connecting(0), PAPERS_EBOX, "version 9 and this library version 3"),
          "so does a box whose parent differs");
}

static void hold_back(int rank)
{
    script->actors[rank].current = NULL;
}

static void test_joining(void)
{
    begin(9);
    give_ranks();
    hold_back(4);
    hold_back(8);
    check_timeout(connecting(0), "ranks 4, 8", "a timeout in opening names the missing ranks");

    begin(9);
    hold_back(4);
    check_timeout(connecting(0), "only 8 of 9", "or counts the nodes, if they gave no ranks");
    cluster_cut(cluster, 2);
    script_run(script);
    check_timeout(connecting(0), "only 7 of 9", "a node that dies while joining is counted out");

    begin(9);
    cluster_plug(cluster->boards[1], false);
    check_timeout(connecting(0), "no parent", "a box with a loose uplink says so");
    cluster_plug(cluster->boards[1], true);
    check(script_succeeds(script), "and the job starts once it is plugged in");

    end();
    cluster = cluster_new(9, 1);
    struct script *earlier = script_new(cluster, 2, false);
    script_run(earlier);
    script = script_new(cluster, 2, false);
    script->actors[0].cable = 2;
    script->actors[1].cable = 8;
    check_timeout(connecting(1), "another job", "a second job waits for the box");
    script_free(earlier);
    check(script_succeeds(script), "and starts when the first has ended");
}

static void test_missing(void)
{
    static const int members[] = {8, 0, 5, 3};

    for (int bare = 0; bare < 2; bare++) {
        begin(9);
        script_run(script);
        struct task *task = NULL;
        for (int rank = 0; rank < 9; rank++)
            if (rank != 1 && rank != 7)
                task = script_call(script, script->job, rank, bare ? barrier : sum);
        check_timeout(task, "ranks 1, 7",
                      bare ? "a barrier knows who is missing" : "so does a reduction");
    }
    check(engine_light(root(), 3) == ENGINE_LIGHT_RUNNING &&
              engine_light(root(), 1) == ENGINE_LIGHT_WAITING &&
              engine_light(root(), ENGINE_USB_PORT) == ENGINE_LIGHT_ABSENT,
          "the lights show which ports wait");

    begin(9);
    struct team *team = script_team(script, members, LENGTH(members), 1);
    script_add(script, team, 0, DO_OPEN);
    struct task *opening = script_add(script, team, 3, DO_OPEN);
    check_timeout(opening, "ranks 0, 5", "a group that is forming knows who has not opened it");
    script_add(script, script->job, 5, DO_DIE);
    script_run(script);
    check(failed(opening, PAPERS_EDEAD, "rank 5"), "and fails if one of those dies");
}

static struct task *add_signal(int rank)
{
    return script_operation(script, script->job, rank,
                            (struct operation){.kind = OPERATION_SIGNAL});
}

static struct task *add_flush(int rank, uint64_t count)
{
    return script_operation(script, script->job, rank,
                            (struct operation){OPERATION_SIGNAL_FLUSH, .acknowledged = count});
}

static void test_signals(void)
{
    begin(9);
    for (int i = 0; i < PROTOCOL_SIGNAL_WINDOW; i++)
        add_signal(0);
    check(script_succeeds(script), "the window holds %d signals", PROTOCOL_SIGNAL_WINDOW);
    struct task *extra = add_signal(4);
    for (int rank = 1; rank < 8; rank++)
        script_add(script, script->job, rank, DO_TAKE_SIGNAL);
    struct task *flush = add_flush(0, 1);
    check_timeout(flush, "for rank 8", "a flush waits for the node that has not taken the signal");
    check(extra->status == PAPERS_EBUSY, "one signal more is refused");
    script_add(script, script->job, 8, DO_TAKE_SIGNAL);
    script_run(script);
    check(flush->status == 0, "a flush does not wait for its own node");
    flush = add_flush(0, 2);
    script_add(script, script->job, 8, DO_DIE);
    script_run(script);
    check(failed(flush, PAPERS_EDEAD, "rank 8"), "a flush fails if a node dies without the signal");

    begin(5);
    for (int i = 0; i < 66000; i++) {
        add_signal(i % 5);
        for (int rank = 0; rank < 5; rank++)
            script_add(script, script->job, rank, DO_TAKE_SIGNAL);
        if (i % 32 == 0)
            script_step(script, script->job, barrier);
    }
    add_flush(0, 66000);
    script->percent = 100;
    check(script_succeeds(script), "signal counts go on past 65,536");
}

/* A board may release the job's barriers by itself only while that would change nothing. */
static void test_barrier_ports(void)
{
    begin(3);
    check(engine_barrier_ports(root()) == 0, "no barrier bypasses the engine before a job");
    script_step(script, script->job, barrier);
    script_run(script);
    check(engine_barrier_ports(root()) == 7, "between rounds, one may");
    script_call(script, script->job, 0, sum);
    script_run(script);
    check(engine_barrier_ports(root()) == 0, "but not while a round is under way");
    script_call(script, script->job, 1, sum);
    script_call(script, script->job, 2, sum);
    script_run(script);
    script_add(script, script->job, 2, DO_LEAVE);
    script_run(script);
    check(engine_barrier_ports(root()) == 0, "nor once a node has left");
}

static void test_group_room(void)
{
    static const int pair[] = {0, 4};
    enum { ROOM = ENGINE_GROUPS - 1 };
    struct team *team = NULL;

    begin(5);
    for (int i = 0; i < ROOM; i++)
        script_all(script, team = script_team(script, pair, 2, 7), DO_OPEN);
    check(script_succeeds(script), "a box holds %d groups, even with one key", ROOM);

    struct team *refused = script_team(script, pair, 2, 7);
    struct task *early = script_add(script, refused, 0, DO_OPEN);
    script_add(script, refused, 0, DO_CLOSE);
    script_run(script);
    script_all(script, team, DO_CLOSE);
    script_run(script);
    struct task *late = script_add(script, refused, 1, DO_OPEN);
    script_add(script, refused, 1, DO_CLOSE);
    script_run(script);
    check(failed(early, PAPERS_ELIMIT, "groups") && failed(late, PAPERS_ELIMIT, "groups"),
          "one more is refused on all its members, even if room comes meanwhile");
    early->status = late->status = 0;
    script_all(script, team = script_team(script, pair, 2, 7), DO_OPEN);
    script_step(script, team, sum);
    check(script_succeeds(script), "and that room can then be used");
}

/* The first member opens the key and gives up, `times` times. */
static void give_up_opening(const int *pair, uint64_t key, int times)
{
    while (times-- > 0) {
        struct team *team = script_team(script, pair, 2, key);
        script_add(script, team, 0, DO_OPEN)->posted = true;
        script_add(script, team, 0, DO_CLOSE);
        script_add(script, script->job, pair[0], DO_OPERATION)->operation =
            (struct operation){.kind = OPERATION_CELL, .cell.op = CELL_LOAD};
    }
    script_run(script);
}

static void test_tombstones(void)
{
    static const int pair[] = {0, 4};
    enum { TRIES = 3 * ENGINE_GROUPS };
    int told = 0;

    begin(5);
    give_up_opening(pair, 7, TRIES);
    for (uint64_t key = 100; key < 100 + TOMBSTONES_MAX - 2; key++)
        give_up_opening(pair, key, 1);
    for (int i = 0; i < TRIES; i++) {
        struct team *team = script_team(script, pair, 2, 7);
        struct task *late = script_add(script, team, 1, DO_OPEN);
        script_add(script, team, 1, DO_CLOSE);
        script_run(script);
        told += failed(late, PAPERS_ELEFT, "rank 0");
        late->status = 0;
    }
    check(told == TRIES, "a late member fails each opening that the other gave up");

    for (uint64_t key = 1000; key < 1000 + TRIES; key++)
        give_up_opening(pair, key, 1);
    struct team *team = script_team(script, pair, 2, 7);
    script_all(script, team, DO_OPEN);
    script_step(script, team, sum);
    check(script_succeeds(script), "then they are in step, however many other keys were given up");
}

/* The first members of some groups take every large table, and the rest never come. */
static void test_no_table(int size, struct step step, const char *name)
{
    enum { MOST = 40 };
    int members[MOST];
    struct step shortest = step;

    shortest.count = 1;
    begin(size);
    for (int member = 0; member < size; member++)
        members[member] = 3 * member % size;
    for (int i = 0; i < ENGINE_LARGE_TABLES; i++) {
        struct team *team = script_team(script, members, size, 1);
        script_all(script, team, DO_OPEN);
        /* A whole subtree, so that the root's tables go too. */
        for (int member = 0; member < size; member++)
            if (members[member] <= size / 2)
                script_call(script, team, member, shortest)->posted = true;
    }
    script_run(script);

    struct team *team = script_team(script, members, size, 1);
    struct step other = step;
    struct task *odd = NULL;
    bool full = root()->large_tables_taken == (1U << ENGINE_LARGE_TABLES) - 1;
    script_all(script, team, DO_OPEN);
    script_step(script, team, shortest);
    script_step(script, team, step);
    for (int i = 0; i < 2; i++) {
        script_step(script, script->job, step);
        script_step(script, script->job, sum);
    }
    check(full && script_succeeds(script), "%s of %d is right with no table free", name, size);

    other.count++;
    for (int member = 0; member < size; member++)
        odd = script_call(script, team, member, member == size - 1 ? other : step);
    script_run(script);
    check(odd->status == PAPERS_EMISMATCH, "and its calls are still compared");
}

/* One node has entered an exchange on each of its groups, and reads nothing until the rest have. */
static void test_unread_results(int size, int absent, const char *where)
{
    static const int members[] = {0, 1, 2, 3, 4, 5};
    struct step step = {GATHER, PAPERS_I64, PAPERS_SUM, 6, 1};
    struct team *teams[PAPERS_MAX_GROUPS];

    begin(size);
    for (int i = 0; i < LENGTH(teams); i++)
        script_all(script, teams[i] = script_team(script, members, size, 1), DO_OPEN);
    for (int member = 0; member < size; member++) {
        script_run(script);
        for (int i = 0; i < LENGTH(teams); i++)
            script_call(script, teams[i], (absent + member) % size, step)->posted = true;
    }
    script_run(script);
    script_step(script, script->job, sum);
    check(script_succeeds(script), "results that a node %s has yet to read never evict it", where);
}

/* These are a little too large for a group's own table. */
static void test_large_tables(void)
{
    enum { TEAMS = ENGINE_LARGE_TABLES, SIZE = 9 };

    begin(TEAMS * SIZE);
    for (int first = 0; first < TEAMS; first++) {
        int members[SIZE];
        for (int member = 0; member < SIZE; member++)
            members[member] = first + TEAMS * member;

        struct team *team = script_team(script, members, SIZE, (uint64_t)first + 1);
        script_all(script, team, DO_OPEN);
        for (int round = 0; round < 8; round++)
            script_step(script, team,
                        (struct step){ALLTOALL, PAPERS_U32, PAPERS_SUM, 1, mix(team->key, round)});
    }
    check(script_succeeds(script), "groups that exchange at once keep their large tables apart");
}

static void test_evictions(void)
{
    begin(4);
    script_run(script);
    engine_receive(root(), 2, (const uint8_t[]){0xee, 1, 2}, 3);
    struct task *victim = script_call(script, script->job, 2, sum);
    struct task *other = script_call(script, script->job, 0, sum);
    script_run(script);
    check(failed(victim, PAPERS_EBOX, "sense") && failed(other, PAPERS_EDEAD, "rank 2") &&
              engine_light(root(), 2) == ENGINE_LIGHT_FAULT && root()->port[2].counters.faults == 1,
          "nonsense evicts its port, and the others learn which rank that was");

    begin(4);
    script_run(script);
    for (int i = 0; i < ENGINE_QUEUE_BYTES && root()->port[1].counters.faults == 0; i++)
        engine_receive(root(), 1, (const uint8_t[CELL_HEAD]){MSG_CELL, CELL_LOAD}, CELL_HEAD);
    victim = script_call(script, script->job, 1, sum);
    script_run(script);
    check(failed(victim, PAPERS_EBOX, "room"), "so does a queue that is never read");

    begin(4);
    script_run(script);
    for (int ms = 0; ms < 3 * PROTOCOL_SILENCE_MS; ms += 100) {
        engine_tick(root(), 100);
        if (ms % 500 == 0)
            engine_beat(root(), 3, true);
    }
    check(engine_light(root(), 3) == ENGINE_LIGHT_ASLEEP, "a host that only beats is alive");
    other = script_call(script, script->job, 0, sum);
    engine_tick(root(), PROTOCOL_SILENCE_MS);
    script_run(script);
    check(failed(other, PAPERS_EDEAD, "rank 3"), "one that stops beating is dead");
}

static void test_cells(void)
{
    begin(5);
    struct operation all = {.kind = OPERATION_CELLS_ALLOC, .cells = {.count = PROTOCOL_CELLS}};
    struct operation one = {.kind = OPERATION_CELLS_ALLOC, .cells = {.count = 1}};
    script_operation(script, script->job, 0, all);
    struct task *refused = script_operation(script, script->job, 0, one);
    bool same = true;
    for (int bit = 0; bit < 64; bit++) {
        for (uint64_t i = 0; i < 4; i++) {
            uint64_t value = ((UINT64_C(1) << bit) - i % 2) ^ -(i / 2);
            script_cell(script, 0, PAPERS_FETCH_SWAP, 1023, value);
            struct task *load = script_cell(script, 0, CELL_LOAD, 1023, 0);
            script_run(script);
            same &= load->status == 0 && load->operation.result == value;
        }
    }
    check(failed(refused, PAPERS_ELIMIT, "1024"), "a box has 1,024 cells");
    check(same, "values of every length and sign survive trimming");
}

int main(void)
{
    test_refusals();
    test_versions();
    test_joining();
    test_missing();
    test_signals();
    test_barrier_ports();
    test_group_room();
    test_tombstones();
    test_large_tables();
    test_unread_results(4, 0, "on the root");
    test_unread_results(6, 0, "on a child box");
    test_no_table(7, (struct step){ALLTOALL, PAPERS_I64, PAPERS_SUM, 9, 1}, "an all-to-all");
    test_no_table(34, (struct step){ALLTOALL, PAPERS_I64, PAPERS_SUM, 1, 2}, "an all-to-all");
    test_no_table(40, (struct step){MATCH, PAPERS_F64, PAPERS_SUM, 8, 3}, "a match");
    test_no_table(40, (struct step){SCAN, PAPERS_F64, PAPERS_MAXLOC, 4, 4}, "a scan");
    test_evictions();
    test_cells();
    end();
    return done_testing();
}
