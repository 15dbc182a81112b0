/* Seeded random programs, on random groups and on several threads. */
#include "checked_call.h"

#include <pthread.h>
#include <stdlib.h>

enum { GROUPS = 5, IN_FLIGHT = 4, THREADS = 3 };

/* The model's view of a group. After a split, each node's slot holds its own part. */
struct slot {
    papers_t *group; /* NULL if this node is no member */
    int size;
    int members[PAPERS_MAX_NODES];
};

struct program {
    struct slot slots[GROUPS]; /* the first is the job, and stays */
    struct call *posted[IN_FLIGHT];
};

static void finish_posted(struct program *program)
{
    for (int i = 0; i < IN_FLIGHT; i++) {
        call_end(program->posted[i]);
        program->posted[i] = NULL;
    }
}

static int colour_of(uint64_t seed, int job_rank)
{
    uint64_t own = mix(seed, 100 + (uint64_t)job_rank);
    return pick(own, 0, 6) == 0 ? PAPERS_NO_COLOUR : 1000 * pick(own, 1, 1 + pick(seed, 2, 2));
}

static int key_of(uint64_t seed, int job_rank)
{
    return pick(mix(seed, 100 + (uint64_t)job_rank), 2, 5) - 2;
}

static void split(const struct slot *parent, struct slot *part, uint64_t seed)
{
    int colour = colour_of(seed, suite.rank);
    OK(papers_split(parent->group, colour, key_of(seed, suite.rank), &part->group));
    EQUAL(part->group == NULL, colour == PAPERS_NO_COLOUR);
    for (int key = -2; key <= 2; key++)
        for (const int *m = parent->members; m < parent->members + parent->size; m++)
            if (colour_of(seed, *m) == colour && key_of(seed, *m) == key)
                part->members[part->size++] = *m;
}

static void subset(const struct slot *parent, struct slot *part, uint64_t seed)
{
    uint64_t mask[MASK_WORDS] = {0};
    for (int rank = 0; rank < parent->size; rank++) {
        if (key_of(seed, parent->members[rank]) < 2) {
            add_rank(mask, rank);
            part->members[part->size++] = parent->members[rank];
        }
    }
    if (key_of(seed, suite.rank) < 2)
        OK(papers_subset(parent->group, mask, &part->group));
}

static void replace_group(struct program *program, uint64_t seed)
{
    int target = 1 + pick(seed, 41, GROUPS - 1);
    struct slot *part = &program->slots[target];
    struct slot *parent = &program->slots[pick(seed, 42, 2) ? 0 : pick(seed, 43, target)];
    finish_posted(program);
    papers_close(part->group);
    part->group = NULL;
    part->size = 0;
    if (parent->group)
        (pick(seed, 44, 2) ? split : subset)(parent, part, seed);
    if (!part->group)
        return;
    EQUAL(papers_size(part->group), part->size);
    EQUAL(part->members[papers_rank(part->group)], suite.rank);
    for (int rank = 0; rank < part->size; rank++)
        EQUAL(papers_job_rank(part->group, rank), part->members[rank]);
}

static void make_call(struct program *program, uint64_t seed)
{
    papers_t *group = program->slots[pick(seed, 41, GROUPS)].group;
    if (!group)
        return;
    struct step step = random_step(seed);
    if (pick(seed, 42, 16) == 0)
        step = with_length(step, mix(seed, 43) % (longest_vector() >> (2 + pick(seed, 44, 6))));

    int place = pick(own_seed(seed), 45, 2 * IN_FLIGHT);
    if (place < IN_FLIGHT) {
        call_end(program->posted[place]);
        program->posted[place] = call_begin(group, step, true);
    } else {
        call_end(call_begin(group, step, false));
    }
}

/* All nodes follow one list of steps, each skipping those of other groups, so none can deadlock. */
void case_programs(void)
{
    struct program *program = allocate(sizeof *program);
    program->slots[0].group = suite.job;
    program->slots[0].size = suite.size;
    for (int rank = 0; rank < suite.size; rank++)
        program->slots[0].members[rank] = rank;

    int steps = 300 * suite.scale / (1 + suite.size / 64);
    for (int i = 0; i < steps; i++) {
        uint64_t seed = mix(suite.seed, (uint64_t)i);
        dawdle(seed);
        if (i < GROUPS || pick(seed, 40, 20) == 0)
            replace_group(program, seed);
        else
            make_call(program, seed);
    }
    finish_posted(program);
    for (int i = 1; i < GROUPS; i++)
        papers_close(program->slots[i].group);
    free(program);
}

struct worker {
    pthread_t thread;
    papers_t *group;
    papers_cells_t *counter;
    uint64_t seed;
};

static void *work(void *context)
{
    struct worker *worker = context;
    for (int i = 0; i < 16 * suite.scale; i++) {
        uint64_t seed = mix(worker->seed, (uint64_t)i);
        dawdle(seed);
        call_check(worker->group, random_step(seed));
        OK(papers_fetch_add(worker->counter, 0, 1, NULL));
    }
    return NULL;
}

void case_threads(void)
{
    struct worker workers[THREADS];
    papers_cells_t *counter;
    OK(papers_cells_alloc(suite.job, 1, &counter));
    for (int i = 0; i < THREADS; i++)
        workers[i] = (struct worker){
            .group = copy_of_job(), .counter = counter, .seed = mix(suite.seed, (uint64_t)i)};

    /* Nodes start them in different orders, so a lock held while waiting would deadlock. */
    for (int i = 0; i < THREADS; i++) {
        struct worker *worker = &workers[(i + suite.rank) % THREADS];
        REQUIRE(pthread_create(&worker->thread, NULL, work, worker) == 0);
    }
    OK(papers_barrier(suite.job));
    for (int i = 0; i < THREADS; i++) {
        REQUIRE(pthread_join(workers[i].thread, NULL) == 0);
        papers_close(workers[i].group);
    }

    int64_t total;
    OK(papers_barrier(suite.job));
    OK(papers_load(counter, 0, &total));
    EQUAL(total, 16 * suite.scale * THREADS * suite.size);
    OK(papers_cells_free(counter));
}
