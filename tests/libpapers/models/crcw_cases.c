#include "models_node.h"

#include <math.h>

enum { COUNT = 3, NODES_MAX = 16, UNWRITTEN = 99, NOWHERE = COUNT };

/* Picks where this node writes, and learns everybody's choice. */
static void choose_targets(int *targets)
{
    REQUIRE(size <= NODES_MAX);
    int mine = (int)random_below(COUNT + 1);
    OK(papers_gather_one(job, &mine, targets));
}

static void check_rule(papers_crcw_t rule)
{
    int targets[NODES_MAX];
    choose_targets(targets);
    int16_t memory[COUNT] = {UNWRITTEN, UNWRITTEN, UNWRITTEN}, first[COUNT];
    int16_t value = (int16_t)(rule == PAPERS_CRCW_COMMON ? targets[rank] : rank);
    OK(papers_crcw_write(job, memory, COUNT, PAPERS_I16, (size_t)targets[rank],
                         targets[rank] == NOWHERE ? NULL : &value, rule));
    for (int index = 0; index < COUNT; index++) {
        int lowest = 0;
        while (lowest < size && targets[lowest] != index)
            lowest++;
        if (lowest == size)
            EQUAL(memory[index], UNWRITTEN);
        else if (rule == PAPERS_CRCW_ARBITRARY)
            REQUIRE(memory[index] < size && targets[memory[index]] == index);
        else
            EQUAL(memory[index], rule == PAPERS_CRCW_COMMON ? index : lowest);
    }
    memcpy(first, memory, sizeof first);
    OK(papers_bcast(job, first, COUNT, PAPERS_I16, 0));
    OK(memcmp(first, memory, sizeof first));
}

static void rules(void)
{
    for (int round = 0; round < rounds; round++)
        check_rule((papers_crcw_t)(round % 3));
}

static int32_t fold(papers_op_t op, int64_t a, int64_t b)
{
    const int64_t results[] = {a + b, a * b, a < b ? a : b, a > b ? a : b, a & b,
                               a | b, a ^ b, a && b,        a || b,        !a != !b};
    return (int32_t)results[op];
}

static void check_combining(papers_op_t op)
{
    static const int32_t identities[] = {0, 1, INT32_MAX, INT32_MIN, -1, 0, 0, 1, 0, 0};
    int targets[NODES_MAX];
    choose_targets(targets);
    int32_t memory[COUNT] = {UNWRITTEN, UNWRITTEN, UNWRITTEN}, values[NODES_MAX];
    int32_t value = (int32_t)random_below(7) - 3;
    OK(papers_gather_one(job, &value, values));
    OK(papers_crcw_combine(job, memory, COUNT, PAPERS_I32, (size_t)targets[rank],
                           targets[rank] == NOWHERE ? NULL : &value, op));
    for (int index = 0; index < COUNT; index++) {
        int32_t wanted = identities[op], writers = 0;
        for (int other = 0; other < size; other++)
            if (targets[other] == index && ++writers)
                wanted = fold(op, wanted, values[other]);
        EQUAL(memory[index], writers ? wanted : UNWRITTEN);
    }
}

static void combining(void)
{
    for (int round = 0; round < rounds || round <= PAPERS_LXOR; round++)
        check_combining((papers_op_t)(round % (PAPERS_LXOR + 1)));

    /* Rank 0 writes alone, so the others must not even turn its -0 into +0. */
    double sums[2] = {1, 1}, term = rank ? 0.5 : -0.0;
    OK(papers_crcw_combine(job, sums, 2, PAPERS_F64, rank != 0, &term, PAPERS_SUM));
    REQUIRE(sums[0] == 0 && signbit(sums[0]) && sums[1] == 0.5 * (size - 1));
    float products[2] = {0}, factor = 2;
    OK(papers_crcw_combine(job, products, 2, PAPERS_F32, rank != 0, &factor, PAPERS_PROD));
    REQUIRE(products[0] == 2 && products[1] == (float)(1 << (size - 1)));
}

static void errors(void)
{
    int memory[2] = {UNWRITTEN, UNWRITTEN}, value = rank == size - 1;
    FAILS(papers_crcw_write(job, memory, 2, PAPERS_I32, rank != 0, &value, PAPERS_CRCW_COMMON),
          PAPERS_EMISMATCH, "element 1 differs between ranks 1,");
    FAILS(papers_crcw_write(job, memory, 2, PAPERS_I32, 0, &value, rank % 2), PAPERS_EMISMATCH,
          "rule differs");
    FAILS(papers_crcw_combine(job, memory, 1 + (rank == 1), PAPERS_I32, rank == 1, &value, 0),
          PAPERS_EMISMATCH, "count");
    FAILS(papers_crcw_write(job, memory, 2, PAPERS_I32, 2, &value, 0), PAPERS_EINVAL, "element 2");
    FAILS(papers_crcw_write(job, memory, 2, PAPERS_I32, 0, &value, 3), PAPERS_EINVAL, "rule");
    FAILS(papers_crcw_write(job, memory, 2, 10, 0, &value, 0), PAPERS_EINVAL, "type");
    EQUAL(papers_crcw_combine(job, memory, 2, PAPERS_F32, 0, &value, PAPERS_XOR), PAPERS_EINVAL);
    EQUAL(papers_crcw_combine(job, memory, 2, PAPERS_I32, 0, &value, PAPERS_MINLOC), PAPERS_EINVAL);
    OK(papers_crcw_combine(job, memory, 2, PAPERS_I32, 0, NULL, PAPERS_SUM));
    REQUIRE(memory[0] == UNWRITTEN && memory[1] == UNWRITTEN);
}

const struct test_case crcw_cases[] = {
    {"crcw-rules", rules}, {"crcw-combining", combining}, {"crcw-errors", errors}, {0}};
