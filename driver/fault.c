#include "fault.h"

#include "engine/mask.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local struct fault latest;

struct fault *fault_latest(void)
{
    return &latest;
}

static void record(int code, const char *format, va_list arguments)
{
    struct fault fault = {.code = code};
    vsnprintf(fault.message, sizeof fault.message, format, arguments);
    latest = fault;
}

void fault_record(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(code, format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 1, 2))) static void append(const char *format, ...)
{
    size_t used = strlen(latest.message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(latest.message + used, sizeof latest.message - used, format, arguments);
    va_end(arguments);
}

int fault_errno(const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    record(cause == ENOMEM || cause == ENOSPC ? PAPERS_ENOMEM : PAPERS_ESYS, format, arguments);
    va_end(arguments);
    errno = cause;
    append(": %m");
    return latest.code;
}

void fault_blame(int job_rank)
{
    if (job_rank >= 0 && job_rank < PAPERS_MAX_NODES)
        mask_add(latest.blamed, job_rank);
}

int fault_name_ranks(const char *lead)
{
    enum { RUNS_NAMED = 16 };
    int count = mask_count(latest.blamed, PAPERS_MAX_NODES);
    if (count > 0)
        append("%s%s", lead, count == 1 ? "rank" : "ranks");
    for (int first = 0, runs = 0; count > 0; first++) {
        if (!mask_has(latest.blamed, first))
            continue;
        if (runs == RUNS_NAMED) {
            append(" and %d more", count);
            break;
        }
        int last = first;
        while (last + 1 < PAPERS_MAX_NODES && mask_has(latest.blamed, last + 1))
            last++;
        last = last > first + 1 ? last : first;
        append("%s %d", runs++ ? "," : "", first);
        if (last > first)
            append("-%d", last);
        count -= last - first + 1;
        first = last;
    }
    return latest.code;
}

int fault_gone(int code, const uint64_t *job_ranks, int size)
{
    latest = (struct fault){.code = code};
    memcpy(latest.blamed, job_ranks, PAPERS_MASK_WORDS((size_t)size) * sizeof *job_ranks);
    fault_name_ranks("");
    append(code == PAPERS_EDEAD ? " died, or ended without papers_close" : " left");
    return code;
}

void absentees_add(struct absentees *absentees, int job_rank, int code)
{
    if (code && code != absentees->code && absentees->code != PAPERS_EDEAD)
        *absentees = (struct absentees){.code = code};
    if (code && code == absentees->code)
        mask_add(absentees->job_ranks, job_rank);
}

int absentees_verdict(const struct absentees *absentees)
{
    return absentees->code ? fault_gone(absentees->code, absentees->job_ranks, PAPERS_MAX_NODES)
                           : PAPERS_PENDING;
}

static void append_call(const struct aggregate *call)
{
    static const char *const types[TYPE_COUNT] = {"I8",  "U8",  "I16", "U16", "I32",
                                                  "U32", "I64", "U64", "F32", "F64"};
    static const char *const ops[OP_COUNT] = {"SUM", "PROD", "MIN", "MAX",  "AND",    "OR",
                                              "XOR", "LAND", "LOR", "LXOR", "MINLOC", "MAXLOC"};
    if ((unsigned)call->kind >= AGGREGATE_KINDS || (unsigned)call->type >= TYPE_COUNT ||
        (unsigned)call->op >= OP_COUNT) {
        append("an unknown function");
        return;
    }
    const struct function_row *function = function_of(call->kind);
    append("%s", function_name(call->kind));
    if (function->part >= PART_VECTOR)
        append(" of %zu x %s", call->count, types[call->type]);
    if (function->peer == PEER_ROOT)
        append(" from %d", call->peer);
    if (function->op == OP_GIVEN)
        append(" with %s", ops[call->op]);
}

int fault_mismatch(const struct aggregate *mine, const struct aggregate *theirs, int job_rank)
{
    fault_record(PAPERS_EMISMATCH, "the nodes made different calls: this one called ");
    append_call(mine);
    append(", but rank %d called ", job_rank);
    append_call(theirs);
    fault_blame(job_rank);
    return PAPERS_EMISMATCH;
}

int fault_restore(const struct fault *saved)
{
    latest = *saved;
    return latest.code;
}
