/* One node of the random program: usage is "scenario SEED EPISODES REPEATS KILLS". */
#include "scenario.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A call that should end fails after this long, and names who is missing. */
#define PATIENCE 120.0

struct suite suite = {.scale = 1};
struct scenario scenario;
static int episode;

void report_failed(const char *file, int line, const char *message)
{
    printf("FAILED seed %" PRIu64 ", episode %d, rank %d: %s:%d: %s\n", suite.seed, episode,
           suite.rank, file, line, message);
    fflush(stdout);
    _exit(1);
}

void report_passed(void)
{
    printf("rank %d ends with %016" PRIx64 "\n", suite.rank, scenario.digest);
    fflush(stdout);
}

int choose(int choices)
{
    return pick(suite.seed, scenario.random++, choices);
}

int choose_node(uint64_t nodes)
{
    for (int skipped = choose(__builtin_popcountll(nodes)); skipped > 0; skipped--)
        nodes &= nodes - 1;
    return __builtin_ctzll(nodes);
}

uint64_t choose_nodes(uint64_t nodes)
{
    uint64_t some = nodes & mix(suite.seed, scenario.random++);
    return some | node_bit(choose_node(nodes));
}

struct step choose_step(void)
{
    struct step step = random_step(mix(suite.seed, scenario.random++));
    if (step.function == BARRIER)
        step.function = ALLTOALL;
    return step;
}

void meet(void)
{
    OK(papers_barrier(scenario.survivors));
}

void result_at(const char *file, int line, const char *call, int result, int wanted,
               uint64_t blamed)
{
    expect_at(file, line, call, result, wanted);
    int ranks[NODES_MAX];
    uint64_t named = 0;
    for (int i = blamed ? papers_error_ranks(ranks, NODES_MAX) : 0; i-- > 0;)
        named |= node_bit(ranks[i]);
    equal_at(file, line, "the set of blamed ranks", (int64_t)named, (int64_t)blamed);
    scenario.digest = mix(scenario.digest ^ named, (uint64_t)-result);
}

void close_group(struct group *group)
{
    papers_close(group->handle);
    *group = (struct group){0};
}

static int most_tries(const struct subset *subset)
{
    int most = 0;
    for (int rank = 0; rank < suite.size; rank++)
        most = subset->tries[rank] > most ? subset->tries[rank] : most;
    return most;
}

void try_alone(struct subset *subset, int rank)
{
    bool behind = subset->tries[rank] < most_tries(subset);
    subset->tries[rank]++;
    if (rank != suite.rank)
        return;

    papers_t *part;
    uint64_t dead = subset->members & ~scenario.alive;
    int wanted = dead ? PAPERS_EDEAD : behind ? PAPERS_ELEFT : PAPERS_ETIMEDOUT;
    uint64_t missing = wanted == PAPERS_ETIMEDOUT ? subset->members & ~node_bit(rank) : 0;
    OK(papers_set_timeout(suite.job, missing ? 0 : PATIENCE));
    RESULT(wanted, missing, papers_subset(suite.job, &subset->members, &part));
    OK(papers_set_timeout(suite.job, PATIENCE));
}

static papers_t *open_subset(struct subset *subset)
{
    papers_t *handle = NULL;
    int most = most_tries(subset);
    for (int rank = 0; rank < suite.size; rank++)
        while (subset->members & node_bit(rank) && subset->tries[rank] < most)
            try_alone(subset, rank);
    if (is_among(subset->members))
        RESULT(PAPERS_OK, 0, papers_subset(suite.job, &subset->members, &handle));
    return handle;
}

/* Two entries for the same members would each count only some of their tries. */
static struct subset *first_alike(struct subset *subset)
{
    for (struct subset *each = scenario.subsets; each < scenario.subsets + MASKS; each++)
        if (each->members == subset->members)
            return each;
    return subset;
}

void open_group(struct group *group, struct subset *subset)
{
    close_group(group);
    *group = (struct group){subset->members, open_subset(first_alike(subset))};
}

void episode_late_subset(struct group *group)
{
    (void)group;
    struct subset *subset = first_alike(&scenario.subsets[choose(MASKS)]);
    uint64_t askers = subset->members & scenario.alive;
    if (!askers || __builtin_popcountll(subset->members) == 1)
        return;
    int rank = choose_node(askers);
    meet();
    for (int tries = choose(3) ? 1 + choose(3) : scenario.repeats; tries > 0; tries--)
        try_alone(subset, rank);
    meet();
}

static void reopen(struct group *group)
{
    struct subset wanted = {.members = scenario.subsets[choose(MASKS)].members & scenario.alive};
    if (!wanted.members || choose(2))
        wanted.members = scenario.alive;
    open_group(group, &wanted);
}

static void regroup(void)
{
    struct group regrouped = {0};
    papers_close(scenario.survivors);
    open_group(&regrouped, &(struct subset){.members = scenario.alive});
    scenario.survivors = regrouped.handle;
}

int main(int argc, char **argv)
{
    static void (*const episodes[])(struct group *) = {
        episode_call,      episode_crowd,       episode_split,      episode_late_barrier,
        episode_late_call, episode_late_subset, episode_late_subset};

    REQUIRE(argc == 5);
    suite.seed = strtoull(argv[1], NULL, 10);
    int count = (int)strtol(argv[2], NULL, 10);
    scenario.repeats = (int)strtol(argv[3], NULL, 10);
    int kills = (int)strtol(argv[4], NULL, 10);
    OK(papers_open(&suite.job, NULL));
    OK(papers_set_timeout(suite.job, PATIENCE));
    suite.rank = papers_rank(suite.job);
    suite.size = papers_size(suite.job);
    suite.rank_order = strcmp(papers_box(suite.job), "shm") == 0;
    REQUIRE(suite.size > 0 && suite.size <= NODES_MAX && kills < suite.size);
    scenario.alive = UINT64_MAX >> (NODES_MAX - suite.size);
    for (int i = 0; i < MASKS; i++)
        scenario.subsets[i].members = i == 0 ? scenario.alive : choose_nodes(scenario.alive);
    regroup();

    for (episode = 0; episode < count; episode++) {
        for (struct group *each = scenario.groups; each < scenario.groups + GROUPS; each++)
            if (!each->members)
                reopen(each);
        struct group *group = &scenario.groups[choose(GROUPS)];
        if (kills > 0 && episode >= count / 2 && choose(count - episode) < kills) {
            kills--;
            episode_kill(group);
            regroup();
        } else {
            episodes[choose(LENGTH(episodes))](group);
        }
    }
    for (int i = 0; i < GROUPS; i++)
        close_group(&scenario.groups[i]);
    require_all_room();
    papers_close(scenario.survivors);
    papers_close(suite.job);
    report_passed();
    return 0;
}
