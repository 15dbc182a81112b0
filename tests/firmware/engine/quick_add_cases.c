/* The firmware's addition of floats, against this processor's. */
#include "engine/quick_add.h"

#include "tests/driver/conformance/suite.h"
#include "tests/tap.h"

#include <string.h>

enum { PAIRS = 1000000, SIGN = 31, FRACTION = 23, ONE = 127 << FRACTION };

static long wrong, declined;

static void try_pair(uint32_t a, uint32_t b)
{
    float x, y;
    uint32_t expected, sum = quick_add(a, b);

    memcpy(&x, &a, sizeof x);
    memcpy(&y, &b, sizeof y);
    x += y;
    memcpy(&expected, &x, sizeof x);
    declined += sum == QUICK_ADD_DECLINED;
    wrong += sum != QUICK_ADD_DECLINED && sum != expected;
}

/* Long runs of zeros or ones at either end make ties, carries and cancellation common. */
static uint32_t random_float(uint64_t seed, uint32_t exponent)
{
    uint32_t run = (1U << pick(seed, 1, FRACTION + 1)) - 1, fraction = (uint32_t)mix(seed, 2);

    if (pick(seed, 3, 2))
        run = ~run;
    fraction = pick(seed, 4, 2) ? fraction | run : fraction & ~run;
    return (uint32_t)pick(seed, 5, 2) << SIGN | exponent << FRACTION | fraction % (1U << FRACTION);
}

static void try_pairs(int least_exponent, int exponents)
{
    wrong = declined = 0;
    for (uint64_t i = 0; i < PAIRS; i++) {
        uint32_t a = (uint32_t)(least_exponent + pick(i, 0, exponents));
        uint32_t b = (uint32_t)(least_exponent + pick(i, 1, exponents));
        try_pair(random_float(mix(i, 2), a), random_float(mix(i, 3), b));
    }
}

int main(void)
{
    try_pairs(110, 32);
    check(wrong == 0 && declined == 0, "ordinary numbers give the same bits");
    try_pairs(0, 64);
    check(wrong == 0 && declined > 0, "so do tiny ones, unless they are declined");
    try_pairs(248, 8);
    check(wrong == 0 && declined > 0, "and huge ones, infinities and NaNs");

    const uint32_t plain[] = {0, 1U << SIGN, ONE, ONE | 1U << SIGN};
    wrong = declined = 0;
    for (int i = 0; i < 16; i++)
        try_pair(plain[i / 4], plain[i % 4]);
    check(wrong == 0 && declined == 0, "zeros keep their signs");
    check(quick_add(QUICK_ADD_DECLINED, ONE) == QUICK_ADD_DECLINED, "a declined sum stays so");
    return done_testing();
}
