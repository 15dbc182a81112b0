#include "results.h"

#include "libpapers/inspect/inspect.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const figure_names[FIGURES] = {"median_us", "p99_us",  "worst_us", "skew_us",
                                           "send_us",   "wait_us", "box_us",   "receive_us"};

struct result result_blank(void)
{
    struct result row = {.path = "box"};
    for (int figure = 0; figure < FIGURES; figure++)
        row.us[figure] = NAN;
    return row;
}

bool result_same_series(const struct result *a, const struct result *b)
{
    return a->nodes == b->nodes && strcmp(a->op, b->op) == 0 && strcmp(a->path, b->path) == 0;
}

bool results_add(struct results *set, const struct result *row)
{
    if (!set->rows)
        set->rows = calloc(RESULTS_MAX, sizeof *set->rows);
    if (!set->rows || set->count == RESULTS_MAX)
        return false;
    set->rows[set->count++] = *row;
    return true;
}

const struct result *results_find(const struct results *set, const struct result *like)
{
    for (int i = 0; i < set->count; i++)
        if (set->rows[i].bytes == like->bytes && result_same_series(&set->rows[i], like))
            return &set->rows[i];
    return NULL;
}

bool results_have_paths(const struct results *set)
{
    for (int i = 0; i < set->count; i++)
        if (strcmp(set->rows[i].path, "box") != 0)
            return true;
    return false;
}

static struct fact *find_fact(const struct results *set, const char *section, const char *key)
{
    for (int i = 0; i < set->fact_count; i++)
        if (strcmp(set->facts[i].section, section) == 0 && strcmp(set->facts[i].key, key) == 0)
            return &set->facts[i];
    return NULL;
}

void results_note(struct results *set, const char *section, const char *key, const char *format,
                  ...)
{
    struct fact noted = {0};
    snprintf(noted.section, sizeof noted.section, "%s", section);
    snprintf(noted.key, sizeof noted.key, "%s", key);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(noted.value, sizeof noted.value, format, arguments);
    va_end(arguments);
    utf8_repair(noted.section);
    utf8_repair(noted.key);
    utf8_repair(noted.value);

    if (!set->facts && !(set->facts = calloc(FACTS_MAX, sizeof *set->facts)))
        return;
    struct fact *place = find_fact(set, noted.section, noted.key);
    if (!place && set->fact_count < FACTS_MAX)
        place = &set->facts[set->fact_count++];
    if (place)
        *place = noted;
}

const char *results_fact(const struct results *set, const char *section, const char *key)
{
    const struct fact *fact = find_fact(set, section, key);
    return fact ? fact->value : "";
}

void results_free(struct results *set)
{
    free(set->rows);
    free(set->facts);
    *set = (struct results){0};
}
