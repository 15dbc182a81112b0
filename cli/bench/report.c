/* Results for programs to read. docs/benchmarking.md describes both formats. */
#include "report.h"

#include "fit.h"
#include "libpapers/inspect/inspect.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *timing_of(const struct result *row)
{
    return row->emulated ? "emulated" : "measured";
}

/* A spreadsheet must not take it for a formula, or for several fields. */
static void write_csv_text(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    fprintf(out, "%s%s", quote, *text && strchr("=+-@", *text) ? "'" : "");
    char shown[FACT_VALUE_MAX];
    snprintf(shown, sizeof shown, "%s", text);
    text_make_printable(shown);
    for (text = shown; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    fputs(quote, out);
}

void report_csv(FILE *out, const struct results *set)
{
    fputs("op,bytes,nodes", out);
    for (int figure = 0; figure < FIGURES; figure++)
        fprintf(out, ",%s", figure_names[figure]);
    fputs(",startup_us,ns_per_byte,calls,path,box,timing,version\n", out);
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        fprintf(out, "%s,%zu,%d,", row->op, row->bytes, row->nodes);
        for (int figure = 0; figure < FIGURES; figure++)
            fprintf(out, isnan(row->us[figure]) ? "," : "%.4f,", row->us[figure]);
        struct fit fit;
        if (fit_row(set, row, &fit))
            fprintf(out, "%.4f,%.4f,", fit.startup_us, fit.per_byte_us * 1e3);
        else
            fputs(",,", out);
        fprintf(out, "%" PRIu64 ",%s,", row->calls, row->path);
        write_csv_text(out, results_fact(set, "setup", "box"));
        fprintf(out, ",%s,%d\n", timing_of(row), RESULTS_VERSION);
    }
}

static void write_section(FILE *out, const struct results *set, const char *section)
{
    const char *comma = "";
    fprintf(out, "  \"%s\": {", section);
    for (int i = 0; i < set->fact_count; i++) {
        if (strcmp(set->facts[i].section, section) != 0)
            continue;
        fprintf(out, "%s\n    ", comma);
        json_write_string(out, set->facts[i].key);
        fputs(": ", out);
        json_write_string(out, set->facts[i].value);
        comma = ",";
    }
    fputs(*comma ? "\n  },\n" : "},\n", out);
}

static void open_series(FILE *out, const char *comma, const struct result *row)
{
    fprintf(out, "%s\n    {\"op\": \"%s\", \"path\": \"%s\", \"nodes\": %d", comma, row->op,
            row->path, row->nodes);
}

static void write_rows(FILE *out, const struct results *set)
{
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        open_series(out, row > set->rows ? "," : "", row);
        fprintf(out, ", \"bytes\": %zu", row->bytes);
        for (int figure = 0; figure < FIGURES; figure++)
            fprintf(out, isnan(row->us[figure]) ? ", \"%s\": null" : ", \"%s\": %.4f",
                    figure_names[figure], row->us[figure]);
        fprintf(out, ", \"calls\": %" PRIu64 ", \"timing\": \"%s\"}", row->calls, timing_of(row));
    }
}

static void write_fits(FILE *out, const struct results *set)
{
    const char *comma = "";
    struct fit fit;
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        if (!fit_once(set, row, &fit))
            continue;
        open_series(out, comma, row);
        fprintf(out, ", \"startup_us\": %.4f, \"ns_per_byte\": %.4f, \"misfit\": %.4f}",
                fit.startup_us, fit.per_byte_us * 1e3, fit.misfit);
        comma = ",";
    }
}

void report_json(FILE *out, const struct results *set)
{
    static const char *const sections[] = {"setup", "pinning", "settings", "environment"};
    fprintf(out, "{\n  \"format\": \"" RESULTS_FORMAT "\",\n  \"version\": %d,\n", RESULTS_VERSION);
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++)
        write_section(out, set, sections[i]);
    fputs("  \"results\": [", out);
    write_rows(out, set);
    fputs("\n  ],\n  \"fits\": [", out);
    write_fits(out, set);
    fputs("\n  ]\n}\n", out);
}
