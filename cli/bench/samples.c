#include "samples.h"

#include <math.h>
#include <stdlib.h>

void samples_add(struct samples *samples, double value)
{
    if (samples->count == samples->capacity) {
        size_t capacity = 2 * samples->capacity + 1024;
        double *values = reallocarray(samples->values, capacity, sizeof *values);
        if (!values) {
            samples->incomplete = true;
            return;
        }
        samples->values = values;
        samples->capacity = capacity;
    }
    samples->values[samples->count++] = value;
}

/* Hoare's selection: sorting a million times would take longer than timing them. */
static double select_nth(double *values, long count, long nth)
{
    for (long low = 0, high = count - 1; low < high;) {
        double pivot = values[nth];
        long up = low, down = high;
        while (up <= down) {
            while (values[up] < pivot)
                up++;
            while (pivot < values[down])
                down--;
            if (up > down)
                break;
            double swapped = values[up];
            values[up++] = values[down];
            values[down--] = swapped;
        }
        low = down < nth ? up : low;
        high = nth < up ? down : high;
    }
    return values[nth];
}

double samples_quantile(struct samples *samples, double share)
{
    long count = (long)samples->count;
    return count ? select_nth(samples->values, count, lround(ceil(share * (double)count)) - 1)
                 : NAN;
}

void samples_free(struct samples *samples)
{
    free(samples->values);
}

bool batch_size_settles(struct batch_size *size, bool long_enough)
{
    if (size->calls == size->most || (long_enough && size->was_long_enough))
        return true;
    size->was_long_enough = long_enough;
    if (!long_enough)
        size->calls = 2 * size->calls < size->most ? 2 * size->calls : size->most;
    return false;
}
