#include "link_rig.h"

#include "driver/box/broker/cable.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT = 8192, VECTOR = 6, NODES_MAX = 16 };

static void die(const char *what, const char *why)
{
    printf("FAILED: %s: %s\n", what, why);
    exit(1);
}

void rig_must(int result, const char *what)
{
    if (result < 0)
        die(what, papers_strerror(result));
}

static void join(struct rig *rig)
{
    rig_must(papers_open(&rig->job, NULL), "open");
    rig->group = rig->job;
    rig->rank = papers_rank(rig->job);
    rig->size = papers_size(rig->job);
    rig->fetched = -1;
    rig->fetched_sum = 0;
    rig_must(papers_cells_alloc(rig->job, 1, &rig->cell), "cells");
}

void rig_open(struct rig *rig)
{
    const struct papers_emu_place place = {.job = getenv("PAPERS_JOB")};
    char why[TEXT];

    setvbuf(stdout, NULL, _IOLBF, 0);
    join(rig);
    if (papers_emu_open_console(&rig->console, &place, why, sizeof why) < 0)
        die("console", why);
}

static long command(struct rig *rig, const char *format, va_list arguments)
{
    char text[TEXT], answer[TEXT];

    vsnprintf(text, sizeof text, format, arguments);
    if (papers_emu_command(rig->console, text, answer, sizeof answer) < 0)
        die(text, answer);
    return strtol(answer, NULL, 10);
}

void rig_command(struct rig *rig, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    command(rig, format, arguments);
    va_end(arguments);
}

long rig_figure(struct rig *rig, const char *format, ...)
{
    char get[TEXT];
    va_list arguments;

    snprintf(get, sizeof get, "get %s", format);
    va_start(arguments, format);
    long value = command(rig, get, arguments);
    va_end(arguments);
    return value;
}

int64_t rig_now_ns(const struct rig *rig)
{
    return (int64_t)(papers_time(rig->job) * 1e9 + 0.5);
}

struct rig_status rig_read_status(int cables)
{
    uint8_t record[ENGINE_STATUS_MAX];
    struct rig_status status;
    char cable[TEXT];

    snprintf(cable, sizeof cable, "0 %d :%s", cables, getenv("PAPERS_JOB"));
    if (cable_read_status(&emu_link_carrier, cable, record) != 0)
        die("status", fault_latest()->message);
    memcpy(&status, record, sizeof status);
    return status;
}

static int verdict(int result, int right, const char *what)
{
    if (result == 0 && !right)
        die(what, "wrong answer");
    return result;
}

static uint32_t datum(int round, int rank)
{
    return (uint32_t)(round * 64 + rank + 1) * 0x9e3779b1U;
}

int rig_barrier(struct rig *rig, int round)
{
    (void)round;
    return papers_barrier(rig->group);
}

int rig_any(struct rig *rig, int round)
{
    int size = papers_size(rig->group), any = -1;
    int result = papers_any(rig->group, round % (2 * size) == papers_rank(rig->group), &any);

    return verdict(result, any == (round % (2 * size) < size), "any");
}

int rig_all(struct rig *rig, int round)
{
    int size = papers_size(rig->group), all = -1;
    int result = papers_all(rig->group, round % (2 * size) != papers_rank(rig->group), &all);

    return verdict(result, all == (round % (2 * size) >= size), "all");
}

int rig_sum(struct rig *rig, int round)
{
    uint32_t value = datum(round, papers_rank(rig->group)), sum = 0;
    int result = papers_reduce_one(rig->group, &value, PAPERS_SUM);

    for (int rank = 0; rank < papers_size(rig->group); rank++)
        sum += datum(round, rank);
    return verdict(result, value == sum, "sum");
}

int rig_putget(struct rig *rig, int round)
{
    int source = (papers_rank(rig->group) + round) % papers_size(rig->group);
    uint32_t value = datum(round, papers_rank(rig->group));
    int result = papers_putget_one(rig->group, &value, source);

    return verdict(result, value == datum(round, source), "putget");
}

int rig_bcast(struct rig *rig, int round)
{
    uint64_t wanted = (uint64_t)datum(round, 0) << 32 | datum(round, 1);
    uint64_t value = papers_rank(rig->group) == 0 ? wanted : 0;
    int result = papers_bcast_one(rig->group, &value, 0);

    return verdict(result, value == wanted, "bcast");
}

int rig_fetch_add(struct rig *rig, int round)
{
    int64_t before = rig->fetched;
    int result = papers_fetch_add(rig->cell, 0, 1, &rig->fetched);

    (void)round;
    rig->fetched_sum += rig->fetched;
    return verdict(result, rig->fetched > before, "fetch and add");
}

int rig_gather(struct rig *rig, int round)
{
    uint32_t mine[VECTOR], all[VECTOR * NODES_MAX];
    int right = 1;

    for (int i = 0; i < VECTOR; i++)
        mine[i] = datum(round + i, papers_rank(rig->group));
    int result = papers_gather(rig->group, mine, all, VECTOR, PAPERS_U32);
    for (int i = 0; result == 0 && i < VECTOR * papers_size(rig->group); i++)
        right &= all[i] == datum(round + i % VECTOR, i / VECTOR);
    return verdict(result, right, "gather");
}
