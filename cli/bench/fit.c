/* Least squares on the relative error, or the longest vector alone would set both costs. */
#include "fit.h"

#include <math.h>

static bool belongs(const struct result *each, const struct result *row)
{
    return result_same_series(each, row) && each->us[MEDIAN] > 0;
}

static double misfit(const struct results *set, const struct result *row, const struct fit *fit)
{
    double largest = 0;
    for (const struct result *each = set->rows; each < set->rows + set->count; each++) {
        double predicted = fit->startup_us + fit->per_byte_us * (double)each->bytes;
        if (belongs(each, row))
            largest = fmax(largest, fabs(predicted / each->us[MEDIAN] - 1));
    }
    return largest;
}

bool fit_row(const struct results *set, const struct result *row, struct fit *fit)
{
    double weights = 0, x = 0, y = 0, xx = 0, xy = 0;
    int sizes = 0;
    for (const struct result *each = set->rows; each < set->rows + set->count; each++) {
        if (!belongs(each, row))
            continue;
        double bytes = (double)each->bytes, us = each->us[MEDIAN], weight = 1 / (us * us);
        weights += weight;
        x += weight * bytes;
        y += weight * us;
        xx += weight * bytes * bytes;
        xy += weight * bytes * us;
        sizes++;
    }
    double spread = weights * xx - x * x;
    if (sizes < 2 || !(spread > 0))
        return false;

    /* Neither cost can be negative, so one that would be is left out of the fit. */
    double slope = fmax((weights * xy - x * y) / spread, 0);
    double startup = (y - slope * x) / weights;
    *fit = startup < 0 ? (struct fit){.per_byte_us = xy / xx}
                       : (struct fit){.startup_us = startup, .per_byte_us = slope};
    fit->misfit = misfit(set, row, fit);
    return true;
}

bool fit_once(const struct results *set, const struct result *row, struct fit *fit)
{
    for (const struct result *each = set->rows; each < row; each++)
        if (result_same_series(each, row))
            return false;
    return fit_row(set, row, fit);
}
