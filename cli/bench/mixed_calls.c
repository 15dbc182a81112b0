#include "mixed_calls.h"

#include <stdlib.h>

/* Every byte is in use, but sums of doubles stay exact, in any order. */
static union mix_value draw(enum mix_kind kind, unsigned short state[3])
{
    union mix_value value = {0};
    if (kind == MIX_ANY)
        value.i32 = nrand48(state) % 4 == 0;
    else if (kind == MIX_SUM_I32)
        value.i32 = (int32_t)(jrand48(state) / 512);
    else if (kind == MIX_SUM_F64)
        value.f64 = (double)jrand48(state) / 1024;
    else if (kind != MIX_BARRIER)
        value.i64 = jrand48(state) * (int64_t)0x7654B3;
    return value;
}

static void expect(struct mix_call *call, union mix_value value, int member, int rank)
{
    union mix_value *total = &call->expected;
    if (call->kind == MIX_ANY)
        total->i32 |= value.i32;
    else if (call->kind == MIX_SUM_I32)
        total->i32 += value.i32;
    else if (call->kind == MIX_SUM_F64)
        total->f64 += value.f64;
    else if (call->kind == MIX_SCAN_I64)
        total->i64 += member <= rank ? value.i64 : 0;
    else if (call->kind == MIX_MAX_I64 ? member == 0 || value.i64 > total->i64
                                       : member == call->root)
        *total = value;
}

/* Every node draws the same numbers. */
struct mix_call mix_draw(uint64_t round, int kinds, int rank, int size)
{
    uint64_t seed = (round + 1) * 0x9E3779B97F4A7C15;
    seed = (seed ^ seed >> 31) * 0xBF58476D1CE4E5B9;
    unsigned short state[] = {(uint16_t)(seed >> 16), (uint16_t)(seed >> 32),
                              (uint16_t)(seed >> 48)};
    struct mix_call call = {.kind = (enum mix_kind)(nrand48(state) / 16 % kinds)};
    call.root = (int)(nrand48(state) / 16 % size);
    for (int member = 0; member < size; member++) {
        union mix_value value = draw(call.kind, state);
        if (member == rank)
            call.in = value;
        expect(&call, value, member, rank);
    }
    return call;
}
