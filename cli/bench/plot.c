/*
 * Results as an SVG: a panel for each operation, with logarithmic axes. Time is drawn against size
 * where an operation has several, and else against nodes.
 */
#include "libpapers/inspect/inspect.h"
#include "report.h"

#include <math.h>
#include <string.h>

enum { PANEL_WIDTH = 320, PANEL_HEIGHT = 240, COLUMNS = 3, HEAD = 92 };
enum { LEFT = 52, RIGHT = 20, TOP = 26, BOTTOM = 46, INSET = 14 };
enum { WIDTH = PANEL_WIDTH - LEFT - RIGHT, HEIGHT = PANEL_HEIGHT - TOP - BOTTOM };
enum { COLOURS = 7, LABEL_MAX = 96, TICK_GAP = 30 };

/* Okabe and Ito's colours, which the colour-blind can tell apart. */
static const char *const colours[COLOURS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                             "#e69f00", "#56b4e9", "#000000"};
#define FAINT "#b4b4b4"
#define ALGORITHMS "mpi, one algorithm forced"

struct plot {
    FILE *out;
    const struct results *set;
    bool has_paths;
    char keys[2 * COLOURS][LABEL_MAX];
    int key_count;
};

struct chart {
    const struct result *first;
    bool by_bytes;
    double left, right, low, high; /* logarithms */
};

static bool is_algorithm(const struct result *row)
{
    return strchr(row->path, ':');
}

static bool has_sizes(const struct plot *plot, const struct result *row)
{
    for (int i = 0; i < plot->set->count; i++)
        if (plot->set->rows[i].bytes != row->bytes && strcmp(plot->set->rows[i].op, row->op) == 0)
            return true;
    return false;
}

/* Colours tell paths apart if there are several, so node counts then get a panel each. */
static bool in_panel(const struct plot *plot, const struct chart *panel, const struct result *row)
{
    return (row->nodes == panel->first->nodes || !panel->by_bytes || !plot->has_paths) &&
           strcmp(row->op, panel->first->op) == 0;
}

static bool opens_panel(const struct plot *plot, const struct result *row, struct chart *panel)
{
    *panel = (struct chart){.first = row, .by_bytes = has_sizes(plot, row)};
    for (const struct result *each = plot->set->rows; each < row; each++)
        if (in_panel(plot, panel, each))
            return false;
    return true;
}

static const char *key_colour(const struct plot *plot, int key)
{
    int colour = 0;
    for (int i = 0; i < key; i++)
        colour += strcmp(plot->keys[i], ALGORITHMS) != 0;
    return strcmp(plot->keys[key], ALGORITHMS) == 0 ? FAINT : colours[colour % COLOURS];
}

/* Enters the row's key in the legend, if it is new. */
static const char *colour_of(struct plot *plot, const struct result *row)
{
    char label[LABEL_MAX];
    if (plot->has_paths)
        snprintf(label, sizeof label, "%s", is_algorithm(row) ? ALGORITHMS : row->path);
    else
        snprintf(label, sizeof label, "%d node%s", row->nodes, row->nodes > 1 ? "s" : "");
    int key = 0;
    while (key < plot->key_count && strcmp(plot->keys[key], label) != 0)
        key++;
    if (key == 2 * COLOURS)
        return FAINT;
    plot->key_count += key == plot->key_count;
    memcpy(plot->keys[key], label, sizeof label);
    return key_colour(plot, key);
}

static size_t abscissa(const struct chart *panel, const struct result *row)
{
    return panel->by_bytes ? row->bytes : (size_t)row->nodes;
}

static double log_size(size_t size)
{
    return size ? log2((double)size) : -1;
}

static double log_time(double us)
{
    return log10(fmax(us, 1e-3));
}

static double x_of(const struct chart *panel, size_t size)
{
    double span = panel->right - panel->left;
    return INSET + (WIDTH - 2 * INSET) * (span > 0 ? (log_size(size) - panel->left) / span : 0.5);
}

static double y_of(const struct chart *panel, double us)
{
    return HEIGHT * (panel->high - log_time(us)) / (panel->high - panel->low);
}

static void find_ranges(const struct plot *plot, struct chart *panel)
{
    panel->left = panel->low = INFINITY;
    panel->right = panel->high = -INFINITY;
    for (const struct result *row = panel->first; row < plot->set->rows + plot->set->count; row++) {
        if (!in_panel(plot, panel, row))
            continue;
        double top = is_algorithm(row) ? row->us[MEDIAN] : fmax(row->us[MEDIAN], row->us[P99]);
        panel->left = fmin(panel->left, log_size(abscissa(panel, row)));
        panel->right = fmax(panel->right, log_size(abscissa(panel, row)));
        panel->low = fmin(panel->low, floor(log_time(row->us[MEDIAN])));
        panel->high = fmax(panel->high, floor(log_time(top)) + 1);
    }
}

static bool same_line(const struct chart *panel, const struct result *a, const struct result *b)
{
    return panel->by_bytes ? result_same_series(a, b) : strcmp(a->path, b->path) == 0;
}

/* The panel's nearest row to the right of `after`, or its leftmost; on any line, or on after's. */
static const struct result *next_right(const struct plot *plot, const struct chart *panel,
                                       const struct result *after, bool on_its_line)
{
    const struct result *next = NULL;
    for (const struct result *row = panel->first; row < plot->set->rows + plot->set->count; row++)
        if (in_panel(plot, panel, row) && (!on_its_line || same_line(panel, row, after)) &&
            (!after || abscissa(panel, row) > abscissa(panel, after)) &&
            (!next || abscissa(panel, row) < abscissa(panel, next)))
            next = row;
    return next;
}

static void draw_time_axis(FILE *out, const struct chart *panel)
{
    for (int decade = (int)panel->low; decade <= (int)panel->high; decade++) {
        for (int step = 1; step < (decade < (int)panel->high ? 10 : 2); step++) {
            double us = step * pow(10, decade), y = y_of(panel, us);
            fprintf(out, "<path d='M0 %.1fH%d' stroke='%s'/>\n", y, WIDTH,
                    step == 1 ? "#ccc" : "#f0f0f0");
            if (step == 1 || (panel->high - panel->low <= 2 && (step == 2 || step == 5)))
                fprintf(out, "<text x='-5' y='%.1f' text-anchor='end'>%g%s</text>\n", y + 4,
                        decade < 4 ? us : us / 1000, decade < 4 ? "" : "k");
        }
    }
}

static void draw_size_axis(const struct plot *plot, const struct chart *panel)
{
    double last = -INFINITY;
    for (const struct result *row = NULL; (row = next_right(plot, panel, row, false));) {
        size_t size = abscissa(panel, row);
        double x = x_of(panel, size);
        if (x - last < TICK_GAP)
            continue;
        last = x;
        const char *unit = "";
        for (int i = 0; i < 2 && panel->by_bytes && size > 0 && size % 1024 == 0; i++) {
            size /= 1024;
            unit = i ? "M" : "K";
        }
        fprintf(plot->out,
                "<path d='M%.1f %dv4' stroke='#888'/>"
                "<text x='%.1f' y='%d' text-anchor='middle'>%zu%s</text>\n",
                x, HEIGHT, x, HEIGHT + 16, size, unit);
    }
    fprintf(plot->out, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n", WIDTH / 2,
            HEIGHT + 31, panel->by_bytes ? "bytes" : "nodes");
}

static void draw_point(struct plot *plot, const struct chart *panel, const struct result *row)
{
    FILE *out = plot->out;
    const char *colour = colour_of(plot, row);
    const struct result *next = next_right(plot, panel, row, true);
    double x = x_of(panel, abscissa(panel, row)), y = y_of(panel, row->us[MEDIAN]);
    bool faint = is_algorithm(row);
    if (next)
        fprintf(out, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%d'/>\n", x, y,
                x_of(panel, abscissa(panel, next)), y_of(panel, next->us[MEDIAN]),
                plot->has_paths || panel->by_bytes ? colour : FAINT, faint ? 1 : 2);
    if (!faint && !isnan(row->us[P99]))
        fprintf(out, "<path d='M%.1f %.1fV%.1fm-3 0h6' stroke='%s' opacity='.5'/>\n", x, y,
                y_of(panel, row->us[P99]), colour);
    fprintf(out,
            "<circle cx='%.1f' cy='%.1f' r='%d' fill='%s'>"
            "<title>%s, %s, %zu bytes, %d nodes: %.3f &#181;s</title></circle>\n",
            x, y, faint ? 2 : 3, colour, row->op, row->path, row->bytes, row->nodes,
            row->us[MEDIAN]);
}

static void draw_panel(struct plot *plot, struct chart *panel, int place)
{
    FILE *out = plot->out;
    const struct result *first = panel->first, *end = plot->set->rows + plot->set->count;
    find_ranges(plot, panel);
    fprintf(out,
            "<g transform='translate(%d %d)'>\n<text y='-9' font-size='13' font-weight='bold'>%s",
            place % COLUMNS * PANEL_WIDTH + LEFT, HEAD + place / COLUMNS * PANEL_HEIGHT + TOP,
            first->op);
    if (panel->by_bytes && plot->has_paths)
        fprintf(out, ", %d nodes", first->nodes);
    if (!panel->by_bytes && first->bytes > 0)
        fprintf(out, ", %zu bytes", first->bytes);
    fprintf(out, "</text>\n<text x='%d' y='-40' transform='rotate(-90)'>&#181;s</text>\n",
            -HEIGHT / 2);
    draw_time_axis(out, panel);
    draw_size_axis(plot, panel);
    for (int faint = 1; faint >= 0; faint--)
        for (const struct result *row = first; row < end; row++)
            if (in_panel(plot, panel, row) && is_algorithm(row) == faint)
                draw_point(plot, panel, row);
    fputs("</g>\n", out);
}

/* Bytes that may not be valid in XML are left out. */
static void write_xml_text(FILE *out, const char *text)
{
    for (size_t length; *text; text += length ? length : 1) {
        length = utf8_printable_length(text);
        if (strchr("<>&'\"", *text))
            fprintf(out, "&#%d;", *text);
        else
            fwrite(text, 1, length, out);
    }
}

static void draw_head(const struct plot *plot)
{
    FILE *out = plot->out;
    const char *box = results_fact(plot->set, "setup", "box");
    fprintf(out, "<text x='12' y='24' font-size='16' font-weight='bold'>Time for one call%s",
            *box ? " on " : "");
    write_xml_text(out, box);
    fprintf(out, ", %s</text>\n<text x='12' y='42'>Medians, with a whisker up to p99. ",
            report_timing(plot->set));
    write_xml_text(out, results_fact(plot->set, "setup", "cpu"));
    fputs("</text>\n", out);
    for (int key = 0, x = 0; key < plot->key_count; key++) {
        int y = 64 + key / COLOURS * 16;
        x = key % COLOURS ? x : 16;
        fprintf(out, "<circle cx='%d' cy='%d' r='4' fill='%s'/><text x='%d' y='%d'>%s</text>\n", x,
                y - 4, key_colour(plot, key), x + 9, y, plot->keys[key]);
        x += 30 + 6 * (int)strlen(plot->keys[key]);
    }
}

void report_svg(FILE *out, const struct results *set)
{
    struct plot plot = {.out = out, .set = set, .has_paths = results_have_paths(set)};
    struct chart panel;
    int panels = 0;
    for (int i = 0; i < set->count; i++) {
        panels += opens_panel(&plot, &set->rows[i], &panel);
        colour_of(&plot, &set->rows[i]);
    }
    int width = (panels < COLUMNS ? 2 : COLUMNS) * PANEL_WIDTH;
    int height = HEAD + (panels + COLUMNS - 1) / COLUMNS * PANEL_HEIGHT;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='11' fill='#222'>\n"
            "<desc>" RESULTS_FORMAT
            " %d</desc>\n<rect width='100%%' height='100%%' fill='#fff'/>\n",
            width, height, width, height, RESULTS_VERSION);
    draw_head(&plot);
    for (int i = 0, place = 0; i < set->count; i++)
        if (opens_panel(&plot, &set->rows[i], &panel))
            draw_panel(&plot, &panel, place++);
    fputs("</svg>\n", out);
}
