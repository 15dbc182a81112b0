/* Two sets of results side by side. */
#include "cli/command.h"
#include "report.h"

#include <math.h>
#include <string.h>

enum { COMPARISON_VERSION = 1 };

struct comparison {
    FILE *out;
    enum report_format format;
    int rows, pairs;
    double log_sum;
};

static void write_value(const struct comparison *comparison, const char *key, double value)
{
    FILE *out = comparison->out;
    bool known = isfinite(value);
    if (comparison->format == REPORT_JSON)
        fprintf(out, known ? ", \"%s\": %.4f" : ", \"%s\": null", key, value);
    else if (comparison->format == REPORT_CSV)
        fprintf(out, known ? ",%.4f" : ",", value);
    else
        fprintf(out, known ? " %10.3f" : "          -", value);
}

static double median_in(const struct results *set, const struct result *like)
{
    const struct result *row = results_find(set, like);
    return row ? row->us[MEDIAN] : NAN;
}

static void write_pair(struct comparison *comparison, const struct result *row, double old,
                       double new)
{
    FILE *out = comparison->out;
    if (old > 0 && new > 0) {
        comparison->pairs++;
        comparison->log_sum += log(new / old);
    }
    if (comparison->format == REPORT_JSON)
        fprintf(out, "%s\n  {\"op\": \"%s\", \"bytes\": %zu, \"nodes\": %d",
                comparison->rows++ ? "," : "", row->op, row->bytes, row->nodes);
    else
        fprintf(out, comparison->format == REPORT_CSV ? "%s,%zu,%d" : "%-13s %8zu %5d", row->op,
                row->bytes, row->nodes);
    write_value(comparison, "old_us", old);
    write_value(comparison, "new_us", new);
    write_value(comparison, "ratio", new / old);
    if (comparison->format == REPORT_JSON)
        fprintf(out, ", \"path\": \"%s\"}", row->path);
    else if (comparison->format == REPORT_CSV)
        fprintf(out, ",%s,%d\n", row->path, COMPARISON_VERSION);
    else
        fprintf(out, "  %s\n", row->path);
}

static void write_change(FILE *out, const struct fact *fact, const char *old, const char *new)
{
    if (strcmp(old, new) == 0 || strcmp(fact->key, "date") == 0)
        return;
    const char *const parts[] = {
        fact->section, " ", fact->key, ": ", *old ? old : "(none)", " -> ", *new ? new : "(none)"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        report_text(out, parts[i]);
    putc('\n', out);
}

/* A CSV knows only its box, and what it does not say has not changed. */
static void write_changes(FILE *out, const struct results *before, const struct results *after)
{
    bool complete = before->fact_count > 1 && after->fact_count > 1;
    for (int i = 0; i < before->fact_count; i++) {
        const struct fact *fact = &before->facts[i];
        const char *new = results_fact(after, fact->section, fact->key);
        if (complete || *new)
            write_change(out, fact, fact->value, new);
    }
    for (int i = 0; complete && i < after->fact_count; i++) {
        const struct fact *fact = &after->facts[i];
        if (!*results_fact(before, fact->section, fact->key))
            write_change(out, fact, "", fact->value);
    }
}

int report_comparison(FILE *out, enum report_format format, const struct results *before,
                      const struct results *after)
{
    bool overlap = false;
    for (int i = 0; i < before->count && !overlap; i++)
        overlap = results_find(after, &before->rows[i]);
    if (!overlap)
        return complain("the two files have no operation, size and node count in common");

    if (format == REPORT_JSON)
        fprintf(out, "{\"format\": \"papers-comparison\", \"version\": %d, \"results\": [",
                COMPARISON_VERSION);
    else if (format == REPORT_CSV)
        fputs("op,bytes,nodes,old_us,new_us,ratio,path,version\n", out);
    else
        fprintf(out, "Medians: old (%s) and new (%s)\n%-13s %8s %5s %10s %10s %10s  path\n",
                report_timing(before), report_timing(after), "op", "bytes", "nodes", "old_us",
                "new_us", "new/old");

    struct comparison comparison = {.out = out, .format = format};
    for (const struct result *row = before->rows; row < before->rows + before->count; row++)
        write_pair(&comparison, row, row->us[MEDIAN], median_in(after, row));
    for (const struct result *row = after->rows; row < after->rows + after->count; row++)
        if (!results_find(before, row))
            write_pair(&comparison, row, NAN, row->us[MEDIAN]);

    if (format == REPORT_JSON)
        fputs("\n]}\n", out);
    if (format == REPORT_TABLE && comparison.pairs > 0)
        fprintf(out, "\nGeometric mean of %d ratios: %.3f\n", comparison.pairs,
                exp(comparison.log_sum / comparison.pairs));
    if (format == REPORT_TABLE)
        write_changes(out, before, after);
    return 0;
}
