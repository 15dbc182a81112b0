#include "suite.h"

#include <stdlib.h>

enum { COMPARE_SWAP = PAPERS_FETCH_SWAP + 1, LOAD, STORE, PLAIN_ADD, CELL_OPERATIONS };
enum { PROMISED_CELLS = 1024, BATCH = 4 };

struct cell_call {
    int operation;
    int64_t value, expected, old, wanted;
    papers_request_t *request;
};

static int64_t model_cell(const struct cell_call *call, int64_t cell)
{
    int64_t value = call->value;
    int64_t sum = (int64_t)((uint64_t)cell + (uint64_t)value);
    bool is_below = (uint64_t)value < (uint64_t)cell;
    int64_t results[CELL_OPERATIONS] = {
        [PAPERS_FETCH_ADD] = sum,
        [PAPERS_FETCH_MIN] = value < cell ? value : cell,
        [PAPERS_FETCH_MAX] = value < cell ? cell : value,
        [PAPERS_FETCH_UMIN] = is_below ? value : cell,
        [PAPERS_FETCH_UMAX] = is_below ? cell : value,
        [PAPERS_FETCH_AND] = cell & value,
        [PAPERS_FETCH_OR] = cell | value,
        [PAPERS_FETCH_XOR] = cell ^ value,
        [PAPERS_FETCH_SWAP] = value,
        [COMPARE_SWAP] = cell == call->expected ? value : cell,
        [LOAD] = cell,
        [STORE] = value,
        [PLAIN_ADD] = sum,
    };
    return results[call->operation];
}

#define CELL_CALL(name, ...)                                                                       \
    (posted ? papers_##name##_post(cells, index, __VA_ARGS__, &call->request)                      \
            : papers_##name(cells, index, __VA_ARGS__))

static int invoke(papers_cells_t *cells, size_t index, struct cell_call *call, bool posted)
{
    switch (call->operation) {
    case COMPARE_SWAP:
        return CELL_CALL(compare_swap, call->expected, call->value, &call->old);
    case LOAD:
        return CELL_CALL(load, &call->old);
    case STORE:
        call->old = call->wanted;
        return CELL_CALL(store, call->value);
    case PLAIN_ADD:
        return CELL_CALL(fetch_add, call->value, &call->old);
    default:
        return CELL_CALL(fetch_op, (papers_fetch_t)call->operation, call->value, &call->old);
    }
}

static int64_t load(papers_cells_t *cells, size_t index)
{
    int64_t value;
    OK(papers_load(cells, index, &value));
    return value;
}

/* Each node works on a cell of its own, mixing the forms; its neighbour then reads the outcome. */
void case_cell_operations(void)
{
    static const int64_t edges[] = {0, 1, -1, INT64_MAX, INT64_MIN};
    papers_cells_t *cells;
    OK(papers_cells_alloc(suite.job, (size_t)suite.size, &cells));
    int64_t cell = 0;
    for (int round = 0; round < CELL_OPERATIONS * suite.scale; round++) {
        struct cell_call calls[BATCH];
        for (int i = 0; i < BATCH; i++) {
            uint64_t seed = mix(own_seed(suite.seed), round * BATCH + i);
            calls[i] = (struct cell_call){
                .operation = (round * BATCH + i) % CELL_OPERATIONS,
                .value = pick(seed, 0, 3) ? (int64_t)mix(seed, 1) : edges[pick(seed, 1, 5)],
                .expected = pick(seed, 2, 2) ? cell : cell ^ INT64_MIN,
                .old = ~cell,
                .wanted = cell,
            };
            cell = model_cell(&calls[i], cell);
            OK(invoke(cells, (size_t)suite.rank, &calls[i], pick(seed, 3, 2)));
        }
        for (int i = BATCH - 1; i >= 0; i--) {
            OK(papers_wait(&calls[i].request));
            EQUAL(calls[i].old, calls[i].wanted);
        }
    }
    int neighbour = (suite.rank + 1) % suite.size;
    OK(papers_putget_one(suite.job, &cell, neighbour));
    EQUAL(load(cells, (size_t)neighbour), cell);
    OK(papers_cells_free(cells));
}

struct turn {
    int64_t before, after;
};

static int by_before(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return (a->before > b->before) - (a->before < b->before);
}

/* Every addition must start where exactly one other ended. */
static void check_additions(papers_cells_t *cells, int each)
{
    struct turn *turns = allocate((size_t)(each * suite.size) * sizeof *turns);
    papers_request_t *requests[BATCH] = {NULL};
    for (int i = 0; i < each; i++) {
        int64_t amount = turns[i].after = 1 + pick(own_seed(suite.seed), (uint64_t)i, 1000);
        OK(papers_wait(&requests[i % BATCH]));
        if (i < each / 2)
            OK(papers_fetch_add(cells, 0, amount, &turns[i].before));
        else
            OK(papers_fetch_add_post(cells, 0, amount, &turns[i].before, &requests[i % BATCH]));
    }
    for (int i = 0; i < BATCH; i++)
        OK(papers_wait(&requests[i]));
    for (int i = 0; i < each; i++) {
        turns[i].after += turns[i].before;
        REQUIRE(i == 0 || turns[i].before >= turns[i - 1].after);
    }

    OK(papers_gather(suite.job, turns, turns, 2 * (size_t)each, PAPERS_I64));
    qsort(turns, (size_t)each * (size_t)suite.size, sizeof *turns, by_before);
    int64_t total = 0;
    for (int i = 0; i < each * suite.size; i++) {
        EQUAL(turns[i].before, total);
        total = turns[i].after;
    }
    EQUAL(load(cells, 0), total);
    free(turns);
}

static void check_races(papers_cells_t *cells, int round)
{
    int winners;
    int64_t old;
    OK(papers_compare_swap(cells, 1, round, round + 1, &old));
    REQUIRE(old == round || old == round + 1);
    OK(papers_count(suite.job, old == round, &winners));
    EQUAL(winners, 1);

    /* Swaps lose no token and copy none: what went in has come out, or is in the cell. */
    uint64_t balance = (uint64_t)load(cells, 2) * (suite.rank == 0);
    uint64_t token = mix(own_seed(suite.seed), (uint64_t)round);
    OK(papers_barrier(suite.job));
    OK(papers_fetch_op(cells, 2, PAPERS_FETCH_SWAP, (int64_t)token, &old));
    balance += token - (uint64_t)old;
    OK(papers_reduce_one(suite.job, &balance, PAPERS_SUM));
    EQUAL(load(cells, 2), balance);
}

void case_hot_spot(void)
{
    papers_cells_t *cells;
    OK(papers_cells_alloc(suite.job, 3, &cells));
    check_additions(cells, 24 * suite.scale);
    for (int round = 0; round < 3 * suite.scale; round++)
        check_races(cells, round);
    OK(papers_cells_free(cells));
}

/* Nodes share out a sample of the cells, with both ends; each must be 0, and hold its own value. */
static void check_block(papers_cells_t *cells, int count, int64_t mark, bool written)
{
    int stride = suite.scale > 1 ? 1 : 31;
    for (int index = suite.rank * stride; index < count; index += suite.size * stride) {
        int64_t old;
        OK(papers_fetch_op(cells, (size_t)index, PAPERS_FETCH_SWAP, mark + index, &old));
        EQUAL(old, written ? mark + index : 0);
    }
}

static void check_exhaustion(void)
{
    enum { BLOCKS = 24 };
    papers_cells_t *blocks[BLOCKS] = {NULL};
    int made = 0, result = PAPERS_OK;
    while (made < BLOCKS &&
           (result = papers_cells_alloc(suite.job, (size_t)512 << made, &blocks[made])) == 0)
        made++;
    EXPECT(PAPERS_ELIMIT, result);
    require_agreement(suite.job, (uint64_t)made);
    while (made-- > 0)
        OK(papers_cells_free(blocks[made]));
    EXPECT(PAPERS_ELIMIT, papers_cells_alloc(suite.job, SIZE_MAX, &blocks[0]));
}

void case_cell_limit(void)
{
    papers_cells_t *first, *second;
    OK(papers_cells_alloc(suite.job, PROMISED_CELLS, &first));
    check_block(first, PROMISED_CELLS, 1, false);
    check_block(first, PROMISED_CELLS, 1, true);
    OK(papers_cells_free(first));

    check_exhaustion();

    /* Closing a group is as good as freeing its cells. No box has five times as many. */
    for (int i = 0; i < 5; i++) {
        papers_t *group = copy_of_job();
        OK(papers_cells_alloc(group, PROMISED_CELLS, &first));
        papers_close(group);
    }

    /* Freed cells come back as zeros, and two blocks share none. */
    OK(papers_cells_alloc(suite.job, PROMISED_CELLS / 2, &first));
    OK(papers_cells_alloc(suite.job, PROMISED_CELLS / 2, &second));
    check_block(first, PROMISED_CELLS / 2, 10000, false);
    check_block(second, PROMISED_CELLS / 2, 20000, false);
    check_block(first, PROMISED_CELLS / 2, 10000, true);
    OK(papers_cells_free(first));
    OK(papers_cells_free(second));
}
