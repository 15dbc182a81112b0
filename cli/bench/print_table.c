/* Results for people to read. */
#include "fit.h"
#include "libpapers/inspect/inspect.h"
#include "report.h"

#include <math.h>
#include <string.h>

const char *report_timing(const struct results *set)
{
    int emulated = 0;
    for (int i = 0; i < set->count; i++)
        emulated += set->rows[i].emulated;
    return emulated == 0            ? "measured"
           : emulated == set->count ? "emulated"
                                    : "emulated on the box, measured on MPI";
}

void report_text(FILE *out, const char *text)
{
    char shown[FACT_VALUE_MAX];
    snprintf(shown, sizeof shown, "%s", text);
    text_make_printable(shown);
    fputs(shown, out);
}

struct table {
    FILE *out;
    const struct results *set;
    int op_width;
    bool has_paths;
};

static void write_heading(const struct table *table, enum figure first, enum figure last,
                          const char *extra)
{
    fprintf(table->out, "%-*s %8s %5s", table->op_width, "op", "bytes", "nodes");
    for (enum figure figure = first; figure <= last; figure++)
        fprintf(table->out, " %10s", figure_names[figure]);
    fprintf(table->out, "%s\n", extra);
}

static void write_cells(const struct table *table, const struct result *row, enum figure first,
                        enum figure last)
{
    fprintf(table->out, "%-*s %8zu %5d", table->op_width, row->op, row->bytes, row->nodes);
    for (enum figure figure = first; figure <= last; figure++) {
        if (isnan(row->us[figure]))
            fprintf(table->out, " %10s", "-");
        else
            fprintf(table->out, " %10.3f", row->us[figure]);
    }
}

static void write_path(const struct table *table, const struct result *row)
{
    struct result like = *row;
    strcpy(like.path, "mpi");
    const struct result *plain = results_find(table->set, &like);
    if (plain && row->us[MEDIAN] > 0)
        fprintf(table->out, " %7.2fx", plain->us[MEDIAN] / row->us[MEDIAN]);
    else
        fprintf(table->out, " %8s", "-");
    fprintf(table->out, "  %s", row->path);
}

static void write_times(const struct table *table)
{
    const struct results *set = table->set;
    const char *box = results_fact(set, "setup", "box");
    fputs(*box ? "Time for one call on " : "Time for one call", table->out);
    report_text(table->out, box);
    fprintf(table->out, ", %s\n", report_timing(set));
    write_heading(table, MEDIAN, SKEW, table->has_paths ? "  speedup  path" : "");
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        write_cells(table, row, MEDIAN, SKEW);
        if (table->has_paths)
            write_path(table, row);
        putc('\n', table->out);
    }
}

static void write_fits(const struct table *table)
{
    const struct results *set = table->set;
    bool headed = false;
    struct fit fit;
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        if (!fit_once(set, row, &fit))
            continue;
        if (!headed)
            fprintf(table->out,
                    "\nThe medians as a start-up cost and a cost per byte\n"
                    "%-*s %5s %11s %11s %7s%s\n",
                    table->op_width, "op", "nodes", "startup_us", "ns_per_byte", "misfit",
                    table->has_paths ? "  path" : "");
        headed = true;
        fprintf(table->out, "%-*s %5d %11.3f %11.3f %6.0f%%%s%s\n", table->op_width, row->op,
                row->nodes, fit.startup_us, fit.per_byte_us * 1e3, fit.misfit * 100,
                table->has_paths ? "  " : "", table->has_paths ? row->path : "");
    }
}

static void write_phases(const struct table *table)
{
    const struct results *set = table->set;
    fputs("\nThe phases of a call that is posted and then polled\n", table->out);
    write_heading(table, SEND, RECEIVE, "");
    for (const struct result *row = set->rows; row < set->rows + set->count; row++) {
        if (isnan(row->us[SEND]))
            continue;
        write_cells(table, row, SEND, RECEIVE);
        putc('\n', table->out);
    }
}

void report_table(FILE *out, const struct results *set, bool with_phases)
{
    struct table table = {out, set, .op_width = 9, .has_paths = results_have_paths(set)};
    for (int i = 0; i < set->count; i++)
        if ((int)strlen(set->rows[i].op) > table.op_width)
            table.op_width = (int)strlen(set->rows[i].op);
    write_times(&table);
    write_fits(&table);
    if (with_phases)
        write_phases(&table);
}
