#include "mix.h"

#include <stdio.h>
#include <stdlib.h>

/* More than a branch predictor can learn by heart. */
enum { CALLS = 1 << 14 };

union mix_value *mix_gathered;
static struct mix_call calls[CALLS];
static unsigned made;

/* Every byte is in use, but sums of doubles stay exact, in any order. */
static union mix_value draw(enum mix_kind kind)
{
    union mix_value value = {0};
    if (kind == MIX_ANY)
        value.i32 = lrand48() % 4 == 0;
    else if (kind == MIX_SUM_I32)
        value.i32 = (int32_t)(mrand48() / 512);
    else if (kind == MIX_SUM_F64)
        value.f64 = (double)mrand48() / 1024;
    else if (kind != MIX_BARRIER)
        value.i64 = mrand48() * (int64_t)(lrand48() / 256);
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
void mix_start(const struct track *track)
{
    mix_gathered = calloc((size_t)track->size, sizeof *mix_gathered);
    srand48(1);
    for (struct mix_call *call = calls; call < calls + CALLS; call++) {
        call->kind = (enum mix_kind)(lrand48() / 16 % MIX_KINDS);
        call->root = (int)(lrand48() / 16 % track->size);
        for (int member = 0; member < track->size; member++) {
            union mix_value value = draw(call->kind);
            if (member == track->rank)
                call->in = value;
            expect(call, value, member, track->rank);
        }
    }
}

const struct mix_call *mix_next(void)
{
    return &calls[made++ % CALLS];
}

void mix_check(const struct mix_call *call, union mix_value answer)
{
    if (answer.i64 != call->expected.i64) {
        fprintf(stderr, "bench: call %d of the mix gave a wrong answer\n", (int)(call - calls));
        exit(EXIT_FAILURE);
    }
}
