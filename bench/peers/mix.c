#include "mix.h"

#include <stdio.h>
#include <stdlib.h>

/* More than a branch predictor can learn by heart. */
enum { CALLS = 1 << 14 };

union mix_value *mix_gathered;
static struct mix_call calls[CALLS];
static unsigned made;

void mix_start(const struct track *track)
{
    mix_gathered = calloc((size_t)track->size, sizeof *mix_gathered);
    for (unsigned round = 0; round < CALLS; round++)
        calls[round] = mix_draw(round, MIX_KINDS, track->rank, track->size);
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
