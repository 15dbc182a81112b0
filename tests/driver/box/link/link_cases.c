/* The link in chosen situations, on the model of a box's ports. */
#include "driver/os/clock.h"
#include "tests/tap.h"
#include "wired_cluster.h"

#include <errno.h>
#include <string.h>

static const struct step barrier = {.function = BARRIER};
static const struct step sum = {REDUCE, PAPERS_I64, PAPERS_SUM, 1, 1};

static struct wired_cluster *wired;
static struct script *script;
static struct wired_link *first; /* the cable that things happen to */

static void end(void)
{
    if (wired) {
        script_free(script);
        wired_cluster_free(wired);
    }
}

static void begin(int nodes, uint64_t seed)
{
    end();
    wired = wired_cluster_new(nodes, suite.seed = seed);
    script = script_new(wired->cluster, nodes, false);
    script->percent = 100;
    first = &wired->links[0];
}

static bool succeeds(void)
{
    return wired_cluster_run(wired, script, NULL) && script_has_succeeded(script);
}

static void add_rounds(int rounds)
{
    for (int i = 0; i < rounds; i++)
        script_step(script, script->job, i % 2 ? barrier : sum);
}

static bool survives(int rounds)
{
    add_rounds(rounds);
    return succeeds();
}

static void begin_running(int nodes, uint64_t seed)
{
    begin(nodes, seed);
    REQUIRE(survives(2));
}

/* Whether all have come to an end, and this rank's last task to that one. */
static bool ends_with(int rank, int code, const char *words)
{
    const struct task *task = script->actors[rank].last;

    if (wired_cluster_run(wired, script, NULL) && task->status == code &&
        strstr(task->message, words))
        return true;
    printf("# rank %d has status %d: %s\n", rank, task->status, task->message);
    return false;
}

static void stick(unsigned wires, unsigned levels, int64_t ns)
{
    noisy_cable_strike(&first->cable, (struct noise){NOISE_STICK, wires, levels, .lasts = ns}, 1);
}

static void test_clean_cables(void)
{
    for (int bare = 0; bare < 2; bare++) {
        begin(4, 1);
        wired->bare = bare;
        REQUIRE(survives(2));
        uint64_t before = first->cable.transfers;
        for (int i = 0; i < 100; i++)
            script_step(script, script->job, barrier);
        check(succeeds() && first->cable.transfers - before == (bare ? 100 : 200),
              bare ? "a bare barrier is one write" : "a checked barrier is one write and one read");
    }

    begin(7, 2);
    bool right = survives(100);
    for (int i = 0; i < wired->count; i++)
        right &= wired->links[i].initiator.retries == 0;
    check(right, "a clean tree needs no retry");

    begin_running(1, 3);
    check(survives(66000) && first->initiator.retries == 0, "nor do numbers that pass 65,536");
}

static void test_full_windows(void)
{
    begin_running(2, 4);
    for (int i = 0; i < PROTOCOL_SIGNAL_WINDOW; i++)
        script_operation(script, script->job, 1, (struct operation){.kind = OPERATION_SIGNAL});
    check(succeeds() && link_window_unacknowledged(&first->responder.window) <= LINK_WINDOW &&
              engine_pending(&first->board->engine) & 1,
          "a box keeps what a node has yet to read");

    /* The acknowledgements of that many are behind messages that this node is not ready for. */
    for (int i = 0; i < PROTOCOL_SIGNAL_WINDOW; i++)
        script_add(script, script->job, 0, DO_TAKE_SIGNAL);
    script_step(script, script->job, (struct step){ALLTOALL, PAPERS_I64, PAPERS_SUM, 60, 1});
    check(succeeds() && first->initiator.retries == 0,
          "and the node then takes it all, with no error");

    begin(13, 5);
    script_step(script, script->job, (struct step){ALLTOALL, PAPERS_I64, PAPERS_SUM, 6, 1});
    check(succeeds(), "messages longer than the window go both ways");
}

static bool periods_are(unsigned up, unsigned down, unsigned slack_percent)
{
    const struct link_rate *rate = first->initiator.rate;

    printf("# the periods are %d and %d ns\n", rate[LINK_UP].period, rate[LINK_DOWN].period);
    return rate[LINK_UP].period >= up && rate[LINK_UP].period <= up + up * slack_percent / 100 &&
           rate[LINK_DOWN].period >= down &&
           rate[LINK_DOWN].period <= down + down * slack_percent / 100;
}

static void limit_periods(unsigned up, unsigned down)
{
    first->cable.least_period[LINK_UP] = up;
    first->cable.least_period[LINK_DOWN] = down;
}

static void test_rates(void)
{
    enum { UP = LINK_UP_PERIOD_NS, DOWN = LINK_DOWN_PERIOD_NS };

    begin_running(2, 6);
    check(periods_are(UP, DOWN, 0), "a good cable runs at the fastest rates");
    noisy_cable_strike(
        &first->cable,
        (struct noise){NOISE_GARBAGE, WIRES_UP | WIRES_DOWN, .lasts = 5000, .gap = 50}, 40);
    check(survives(4000) && first->initiator.retries > 0 && periods_are(UP, DOWN, 0),
          "a burst does not slow it for long");
    limit_periods(UP + 1, DOWN + 1);
    check(survives(200) && periods_are(UP + 1, DOWN + 1, 100), "one that gets worse is slowed");
    limit_periods(0, 0);
    check(survives(8000) && periods_are(UP, DOWN, 0), "and speeds up again once it is better");
    limit_periods(2000, 2000);
    check(survives(200), "a job outlives a cable that gets fifty times worse");

    begin(2, 7);
    limit_periods(0, 90);
    check(survives(20) && periods_are(UP, 90, 60), "the opening finds the rate down");
    begin(2, 8);
    limit_periods(90, 0);
    check(survives(20) && periods_are(90, DOWN, 60), "and the rate up");
    begin(2, 9);
    limit_periods(10000, 10000);
    check(survives(20), "even of a cable that needs 10 us a bit");
}

/* A slower clock is no help here: a frame that lasts longer than the gap never gets through. */
static void test_bursts(void)
{
    static const unsigned wires[] = {WIRES_UP, WIRES_DOWN, WIRES_UP | WIRES_DOWN};

    for (int every = 120; every <= 1000; every *= 8) {
        bool right = true;
        unsigned slowest = 0;
        for (uint64_t seed = 0; seed < 12 && right; seed++) {
            begin_running(2, seed);
            noisy_cable_strike(&first->cable,
                               (struct noise){NOISE_GARBAGE, wires[seed % 3], .lasts = 5000,
                                              .gap = 100, .every = every * MICROSECOND},
                               1);
            add_rounds(1000);
            script_step(script, script->job, (struct step){GATHER, PAPERS_I64, PAPERS_SUM, 60, 1});
            right = succeeds();
            for (int way = LINK_UP; way <= LINK_DOWN; way++)
                if (slowest < first->initiator.rate[way].period)
                    slowest = first->initiator.rate[way].period;
        }
        check(right && slowest < 1000,
              "5 us of garbage every %d us costs retries, and a period of %u ns at worst", every,
              slowest);
    }

    bool right = true;
    for (unsigned wire = 1; wire <= WIRE_CS; wire *= 2) {
        for (int level = 0; level < 2; level++) {
            begin_running(2, wire);
            stick(wire, level ? wire : 0, 100 * MILLISECOND);
            right &= survives(20);
        }
    }
    check(right, "any wire may stick for 0.1 s");
}

static void test_dead_wires(void)
{
    static const char *const names[] = {"ATTN", "RELEASE", "MISO", "MOSI", "SCLK", "CS"};

    for (int i = 0; i < LENGTH(names); i++) {
        unsigned wire = 1U << i;
        bool right = true;
        for (int level = 0; level < 2; level++) {
            begin_running(1, wire);
            stick(wire, level ? wire : 0, 1000 * SECOND);
            add_rounds(6);
            bool harmless = wire == WIRE_RELEASE || (wire == WIRE_ATTN && level);
            right &= harmless ? succeeds() : ends_with(0, PAPERS_EBOX, "papers doctor");
        }
        check(right,
              wire == WIRE_RELEASE
                  ? "with %s stuck for good, frames bring the releases"
                  : "with %s stuck for good, calls are right, or point to the doctor",
              names[i]);
    }

    begin(1, 1);
    stick(WIRES_UP | WIRES_DOWN, WIRES_AT_REST, 1000 * SECOND);
    check(ends_with(0, PAPERS_EBOX, "no box answers"), "an empty cable is no box");

    begin_running(1, 1);
    first->cable.error = -EIO;
    add_rounds(1);
    check(ends_with(0, PAPERS_EBOX, strerror(EIO)), "a port's own error is passed on");
}

static void test_resets(void)
{
    for (int in_barrier = 0; in_barrier < 2; in_barrier++) {
        begin_running(2, 1);
        script_call(script, script->job, 0, in_barrier ? barrier : sum);
        script_run_for(script, 5);
        wired_cluster_reset(wired, first->board);
        script_call(script, script->job, 1, in_barrier ? barrier : sum);
        check(ends_with(0, PAPERS_EBOX, "was reset") && ends_with(1, PAPERS_EBOX, "was reset"),
              "a reset fails a %s, whether it came before or after",
              in_barrier ? "barrier" : "sum");
    }

    begin_running(5, 1);
    wired_cluster_reset(wired, first->board);
    add_rounds(1);
    check(ends_with(0, PAPERS_EBOX, "was reset") && ends_with(4, PAPERS_EDEAD, "ranks 0, 1"),
          "a child's reset cuts off only its own nodes");

    begin_running(5, 1);
    wired_cluster_reset(wired, first->board->parent);
    add_rounds(1);
    check(ends_with(0, PAPERS_EBOX, "parent"), "the root's is passed down");
    script_free(script);
    script = script_new(wired->cluster, 5, false);
    check(survives(4), "and the next job works");
}

static void test_leaving(void)
{
    bool right = true;

    for (unsigned delay = 1; delay < 300 && right; delay += 7) {
        begin_running(2, delay);
        noisy_cable_strike(&first->cable, (struct noise){NOISE_INVERT, WIRE_MOSI, .lasts = 100},
                           delay);
        script_add(script, script->job, 0, DO_LEAVE);
        script_call(script, script->job, 1, barrier);
        right = ends_with(1, PAPERS_ELEFT, "rank 0");
    }
    check(right, "noise does not make a death of a node's leaving");
}

static void answer_as_later_version(struct noisy_cable *cable, bool must)
{
    struct frame frame = {.message = {NOTICE_OPEN, LINK_VERSION + 1}};

    (void)must;
    if (cable->pio.tail == cable->pio.head)
        return;
    cable->pio.tail = cable->pio.head;
    frame_set_length(&frame, 2);
    frame_seal(&frame, LINK_NOTICE_SEED);
    if (pio_model_is_read(&cable->pio))
        pio_model_offer(&cable->pio, &frame, frame_size(&frame), true);
}

static void test_versions(void)
{
    begin(1, 1);
    first->cable.serve = answer_as_later_version;
    check(ends_with(0, PAPERS_EBOX, "link version 4 and this library version 3"),
          "a node names both versions of the link");

    struct frame frame = {.message = {NOTICE_OPEN, LINK_VERSION + 1}};
    unsigned seed;
    begin_running(2, 1);
    uint32_t counts = first->responder.window.counts;
    frame_set_length(&frame, sizeof(struct notice_open));
    link_responder_take(&first->responder, &first->board->engine, &frame);
    check(link_responder_next(&first->responder, &first->board->engine, &seed)->message[1] ==
                  LINK_VERSION &&
              first->responder.window.counts == counts && survives(2),
          "a box tells another version its own, and keeps the session that it has");
}

int main(void)
{
    test_clean_cables();
    test_full_windows();
    test_rates();
    test_bursts();
    test_dead_wires();
    test_resets();
    test_leaving();
    test_versions();
    end();
    return done_testing();
}
