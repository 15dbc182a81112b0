/* papers reduce: combines a number from each node. */
#include "sharing.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: papers reduce OP NUMBER [OPTION...]\n"
    "Combines the nodes' numbers, and prints the result on each. OP is sum, prod, min or max;\n"
    "minloc or maxloc, which add the lowest rank that has it; or, for whole numbers, the bitwise\n"
    "and, or, xor or the logical land, lor, lxor. Whole numbers are exact, in 64 bits; if any has\n"
    "a fraction, all are doubles. On an overflow or one node's bad input, all fail with the "
    "cause.\n\n" MEETING_HELP "\n"
    "Example:\n"
    "  papers run -n 4 sh -c 'papers reduce sum $PAPERS_RANK'\n";

/* In the order of papers_op_t. */
static const char *const operators[] = {"sum",  "prod", "min",  "max",    "and",    "or", "xor",
                                        "land", "lor",  "lxor", "minloc", "maxloc", NULL};

struct number {
    long long whole;
    double real;
};

static void describe_operator(int op, char text[32])
{
    snprintf(text, 32, "%s", (unsigned)op <= PAPERS_MAXLOC ? operators[op] : "something else");
}

static struct number read_operands(struct sharing *sharing)
{
    struct number number = {0};
    char problem[VALUE_PROBLEM_MAX];
    int op = 0;
    const char *text = value_trim(sharing->operands[1]);
    if (!value_choice("OP", sharing->operands[0], operators, &op, problem))
        sharing_note(sharing, EXIT_USAGE, "%s", problem);
    if (!text) {
        sharing_note(sharing, EXIT_USAGE, "the %s missing, as in: papers reduce sum 5",
                     sharing->operands[0] ? "number is" : "operator and the number are");
    } else if (value_integer("NUMBER", text, LLONG_MIN, LLONG_MAX, &number.whole, problem)) {
        number.real = (double)number.whole;
    } else if ((op >= PAPERS_AND && op <= PAPERS_LXOR) || !text[strspn(text, "+-0123456789")]) {
        sharing_note(sharing, EXIT_USAGE, "%s", problem); /* as a double it would be rounded */
    } else {
        sharing->mine.is_real = true;
        if (!value_number("NUMBER", text, NULL, -DBL_MAX, DBL_MAX, &number.real, problem))
            sharing_note(sharing, EXIT_USAGE, "%s", problem);
    }
    sharing->mine.choice = op;
    return number;
}

/* With the fewest digits that read back as the same double. */
static void write_real(double value, char *text, size_t room)
{
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, room, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            return;
    }
}

static bool combine(struct sharing *sharing, struct number number, char *text, size_t room)
{
    papers_t *job = sharing->job;
    papers_op_t op = (papers_op_t)sharing->mine.choice;
    bool is_real = false;
    for (int rank = 0; rank < papers_size(job); rank++)
        is_real |= sharing->offers[rank].is_real;
    PAPERS_LOC(int64_t) whole = {number.whole, papers_rank(job)};
    PAPERS_LOC(double) real = {number.real, papers_rank(job)};

    /* Whole numbers wrap, by a multiple of 2^64, which the same sum in doubles shows. */
    bool grows = op == PAPERS_SUM || op == PAPERS_PROD;
    if (!is_real && !sharing_check(papers_reduce(job, &whole, &whole, 1, PAPERS_I64, op)))
        return false;
    if ((is_real || grows) && !sharing_check(papers_reduce(job, &real, &real, 1, PAPERS_F64, op)))
        return false;
    if (is_real ? !isfinite(real.value) : grows && fabs(real.value - (double)whole.value) > 0x1p63)
        return sharing_refuse(sharing, "the %s is too large for %s", operators[op],
                              is_real ? "a double" : "64 bits; for a rounded one, write 5 as 5.0");

    if (is_real)
        write_real(real.value, text, room);
    else
        snprintf(text, room, "%" PRId64, whole.value);
    if (op >= PAPERS_MINLOC)
        snprintf(text + strlen(text), room - strlen(text), " %d",
                 is_real ? real.index : whole.index);
    return true;
}

static int reduce(int argc, char **argv)
{
    struct sharing sharing = {.mine.kind = SHARING_REDUCE};
    sharing_read_arguments(&sharing, argc, argv, 2);
    struct number number = read_operands(&sharing);
    char result[64];
    bool done = sharing_has_job(&sharing) && sharing_join(&sharing) &&
                sharing_agree(&sharing, describe_operator) &&
                combine(&sharing, number, result, sizeof result);
    int status = sharing_end(&sharing, done);
    if (done)
        puts(result);
    return status;
}

const struct command reduce_command = {"reduce", "combine a number from each node, as in a sum",
                                       help, reduce};
