/* "noisy_calls CALLS [FIRST-SEED]" runs jobs on noisy cables, until noise has struck that many
 * calls. */
#include "tests/tap.h"
#include "wired_cluster.h"

#include <stdlib.h>

enum { NODES_MAX = 7, STEPS = 200, OPERAND = 1000003 };

struct program {
    int additions, signals;
    struct task *addition[STEPS * NODES_MAX];
    struct task *sent[STEPS], *taken[STEPS][NODES_MAX];
};

/* What the noise has come to on each cable. */
static struct {
    uint64_t messages, strikes;
    const struct task *current, *struck;
} seen[WIRED_CABLES_MAX];

static uint64_t struck_calls, strikes[NOISE_KINDS], retries, quick_releases;
static struct damage_tally frames, tokens;

/* ---- Noise ---- */

/* Its length is in clock periods, since so much noise slows the clock. */
static struct noise random_noise(struct wired_link *l)
{
    struct noisy_cable *cable = &l->cable;
    unsigned period = l->initiator.rate[noisy_cable_random(cable, 2)].period + 2U;
    bool one_wire = noisy_cable_random(cable, 2);

    return (struct noise){
        .kind = (enum noise_kind)(noisy_cable_random(cable, 8) % NOISE_KINDS),
        .wires = one_wire ? 1U << noisy_cable_random(cable, 6) : 1 + noisy_cable_random(cable, 63),
        .levels = noisy_cable_random(cable, 64),
        .lasts = 1 + noisy_cable_random(cable, period << noisy_cable_random(cable, 9)),
        .gap = period << noisy_cable_random(cable, 3) >> 1};
}

/* A cable is struck again once a message has got through, and sometimes while it recovers. */
static void make_noise(struct wired_cluster *w, struct script *s)
{
    for (int i = 0; i < w->count; i++) {
        struct wired_link *l = &w->links[i];
        const struct task *call = seen[i].current;

        if (l->cable.strikes != seen[i].strikes) {
            strikes[l->cable.noise.kind]++;
            struck_calls += call && call->started && call != seen[i].struck;
            seen[i].struck = call;
            seen[i].strikes = l->cable.strikes;
            seen[i].messages = l->messages - (cluster_random(w->cluster, 4) == 0);
        }
        if (i < s->size)
            seen[i].current = s->actors[i].current;
        if (noisy_cable_is_clean(&l->cable) && l->messages != seen[i].messages)
            noisy_cable_strike(
                &l->cable, random_noise(l),
                1 + cluster_random(w->cluster, 16U << cluster_random(w->cluster, 7)));
    }
}

/* ---- Programs ---- */

static void add_signal(struct script *s, struct program *p)
{
    struct operation signal = {.kind = OPERATION_SIGNAL,
                               .signal = {(uint32_t)p->signals, s->cluster->random}};

    p->sent[p->signals] =
        script_operation(s, s->job, (int)cluster_random(s->cluster, (unsigned)s->size), signal);
    for (int rank = 0; rank < s->size; rank++)
        p->taken[p->signals][rank] = script_add(s, s->job, rank, DO_TAKE_SIGNAL);
    p->signals++;
}

static void add_program(struct script *s, struct program *p)
{
    static const struct step steps[] = {{.function = BARRIER},
                                        {.function = BARRIER},
                                        {.function = BARRIER},
                                        {.function = BARRIER},
                                        {.function = ANY},
                                        {.function = ALL},
                                        {REDUCE, PAPERS_I64, PAPERS_SUM, 1, 0},
                                        {REDUCE, PAPERS_U8, PAPERS_SUM, 1, 0},
                                        {BCAST, PAPERS_U64, PAPERS_SUM, 1, 0},
                                        {PUTGET, PAPERS_U32, PAPERS_SUM, 1, 0}};
    static const struct step long_table = {GATHER, PAPERS_I64, PAPERS_SUM, 6, 0};
    struct team *pair = script_team(s, (int[]){s->size - 1, 0}, 2, 1);

    script_all(s, pair, DO_OPEN);
    for (int i = 0; i < STEPS; i++) {
        unsigned choice = cluster_random(s->cluster, 32);
        struct step step =
            choice == 0 ? long_table : steps[cluster_random(s->cluster, LENGTH(steps))];

        step.seed = s->cluster->random;
        if (choice < 24)
            script_step(s, choice < 20 ? s->job : pair, step);
        else if (choice < 26)
            add_signal(s, p);
        else
            for (int rank = 0; rank < s->size; rank++)
                p->addition[p->additions++] = script_cell(s, rank, PAPERS_FETCH_ADD, 0, OPERAND);
    }
    script_step(s, s->job, steps[0]);
}

static bool additions_count_once(const struct program *p, uint64_t total)
{
    bool drawn[LENGTH(p->addition)] = {false};

    for (int i = 0; i < p->additions; i++) {
        uint64_t old = p->addition[i]->operation.result, ticket = old / OPERAND;
        if (old % OPERAND != 0 || ticket >= (uint64_t)p->additions || drawn[ticket])
            return false;
        drawn[ticket] = true;
    }
    return total == (uint64_t)p->additions * OPERAND;
}

static bool signals_come_once(const struct program *p, int size)
{
    for (int i = 0; i < p->signals * size; i++) {
        const papers_signal_t *signal = &p->taken[i / size][i % size]->signal;
        const struct task *sent = p->sent[i / size];
        if (signal->code != sent->operation.signal.code || signal->sender != sent->member ||
            signal->value != sent->operation.signal.value)
            return false;
    }
    return true;
}

static void add_up(const struct wired_cluster *w)
{
    /* The chance is over all numbers. Zero is the one whose token an idle MISO gives. */
    if (!w->wraps) {
        frames.corrupted += w->frames.corrupted;
        frames.passed += w->frames.passed;
        tokens.corrupted += w->tokens.corrupted;
        tokens.passed += w->tokens.passed;
    }
    quick_releases += w->quick_releases;
    for (int i = 0; i < w->count; i++)
        retries += w->links[i].initiator.retries;
}

/* The script itself ends the test at a wrong answer, or a barrier that ends early. */
static const char *run_job(uint64_t seed)
{
    static const int sizes[] = {2, 3, 4, 4, NODES_MAX};
    int size = sizes[seed % LENGTH(sizes)];
    struct wired_cluster *w = wired_cluster_new(size, suite.seed = seed);
    struct script *s = script_new(w->cluster, size, false);
    struct program *p = allocate(sizeof *p);
    const char *trouble = NULL;

    for (int i = 0; i < w->count; i++) {
        seen[i].current = seen[i].struck = NULL;
        seen[i].strikes = 0;
        seen[i].messages = seed % 2;
    }
    w->wraps = seed % 8 == 0;
    s->percent = 30 + cluster_random(w->cluster, 70);
    add_program(s, p);
    make_noise(w, s);
    if (!wired_cluster_run(w, s, make_noise))
        trouble = wired_cluster_was_fooled(w) ? NULL : "it hangs";
    else if (!script_has_succeeded(s))
        trouble = "a call fails";
    else if (!additions_count_once(p, w->cluster->boards[0]->engine.cell[0]))
        trouble = "a Fetch&Add is lost or doubled";
    else if (!signals_come_once(p, size))
        trouble = "a signal is lost or doubled";
    add_up(w);
    script_free(s);
    wired_cluster_free(w);
    free(p);
    return trouble;
}

int main(int argc, char **argv)
{
    uint64_t wanted = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    uint64_t seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    const char *trouble = NULL;
    bool every_kind = true;

    while (struck_calls < wanted && !(trouble = run_job(seed)))
        seed++;
    if (!check(!trouble, "%llu calls that noise struck, with %llu retries, are all right",
               (unsigned long long)struck_calls, (unsigned long long)retries))
        printf("# seed %llu: %s\n", (unsigned long long)seed, trouble);
    for (int kind = 0; kind < NOISE_KINDS; kind++)
        every_kind &= strikes[kind] > wanted / 20;
    check(every_kind && retries > wanted / 2 && quick_releases > wanted / 1000,
          "every kind struck, and both ways of releasing a barrier were used");
    check(is_within_chance(frames), "of %llu corrupted frames, %llu passed the CRC",
          (unsigned long long)frames.corrupted, (unsigned long long)frames.passed);
    check(is_within_chance(tokens), "of %llu false arrivals and releases, %llu passed",
          (unsigned long long)tokens.corrupted, (unsigned long long)tokens.passed);
    return done_testing();
}
