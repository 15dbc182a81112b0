#include "results_fields.h"

#include "cli/bench/workload.h"
#include "cli/command.h"
#include "papers.h"
#include "readers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEBIBYTES_MAX = 16 };

const char *const needed_fields[NEEDED_FIELDS] = {"op", "bytes", "nodes", "median_us"};
static const char *const counts[] = {"bytes", "nodes", "calls", "version"};
static const char *const words[] = {"op", "path", "timing", "box"};
static const char *const paths[] = {"box", "shim", "mpi"};

/* How programs and people write that there is no value. */
static const char *const blanks[] = {"", "null", "none", "na", "n/a", "#n/a", "nan", "-", "–", "—"};

static int find(const char *text, const char *const *list, int count)
{
    while (count-- > 0 && strcasecmp(text, list[count]) != 0)
        continue;
    return count;
}

#define FIND(text, list) find(text, list, (int)(sizeof(list) / sizeof *(list)))

bool field_is_read(const char *key)
{
    return FIND(key, figure_names) >= 0 || FIND(key, counts) >= 0 || FIND(key, words) >= 0;
}

static void note_present(struct loader *loader, const char *key)
{
    int field = FIND(key, needed_fields);
    loader->has |= field >= 0 ? 1 << field : 0;
}

static int read_name(struct loader *loader, const char *key, const char *text, char *name)
{
    size_t length = 0;
    for (;
         length + 1 < RESULT_NAME_MAX && (isalnum((unsigned char)text[length]) ||
                                          (length && text[length] && strchr("_:.-", text[length])));
         length++)
        name[length] = (char)tolower((unsigned char)text[length]);
    name[length] = '\0';
    return text[length]
               ? input_refuse(&loader->input, "%s must be a short name, not \"%.80s\"", key, text)
               : 0;
}

int take_number(struct loader *loader, const char *key, double value)
{
    struct result *row = &loader->row;
    int figure = FIND(key, figure_names);
    bool is_nodes = strcasecmp(key, "nodes") == 0, is_bytes = strcasecmp(key, "bytes") == 0;
    if (!field_is_read(key))
        return 0;
    if (strcasecmp(key, "version") == 0 && value != RESULTS_VERSION)
        return input_refuse(&loader->input,
                            "these results are of version %g, and this program reads version %d",
                            value, RESULTS_VERSION);
    if (FIND(key, words) >= 0 || !(value >= 0 && value < 1e15) ||
        (figure < 0 && value != floor(value)) ||
        (is_nodes && (value < 1 || value > PAPERS_MAX_NODES)) ||
        (is_bytes && value > (double)SIZE_MAX))
        return input_refuse(&loader->input, "%s cannot be %.15g", key, value);
    note_present(loader, key);
    if (figure >= 0)
        row->us[figure] = fabs(value);
    else if (is_nodes)
        row->nodes = (int)value;
    else if (is_bytes)
        row->bytes = (size_t)value;
    else if (strcasecmp(key, "calls") == 0)
        row->calls = (uint64_t)value;
    return 0;
}

static int take_numeral(struct loader *loader, const char *key, const char *text)
{
    double value;
    enum numeral_outcome outcome =
        numeral_read(&loader->numerals, text, FIND(key, counts) >= 0, &value);
    if (outcome == NUMERAL_AMBIGUOUS)
        return input_refuse(
            &loader->input,
            "the mark in %s \"%.80s\" may be a decimal mark or part thousands: "
            "save the numbers without thousands marks, and whole ones without decimals",
            key, text);
    if (outcome == NUMERAL_BAD)
        return input_refuse(&loader->input,
                            "%s must be a number from 0 up, with no unit, not \"%.80s\"", key,
                            text);
    return take_number(loader, key, value);
}

/* The length of the space, or no-break space, that starts at `text`. */
static size_t space_at(const char *text)
{
    return isspace((unsigned char)*text) ? 1 : strncmp(text, "\u00A0", 2) == 0 ? 2 : 0;
}

char *trim(char trimmed[FACT_VALUE_MAX], const char *text)
{
    size_t length = 0;
    while (space_at(text))
        text += space_at(text);
    for (size_t i = 0, space; text[i] && i < FACT_VALUE_MAX - 1; i += space ? space : 1)
        length = (space = space_at(text + i)) ? length : i + 1;
    *(char *)mempcpy(trimmed, text, length) = '\0';
    return trimmed;
}

int take_field(struct loader *loader, const char *key, const char *text)
{
    struct result *row = &loader->row;
    if (!field_is_read(key))
        return 0;
    char trimmed[FACT_VALUE_MAX] = "";
    text = trim(trimmed, text);
    if (FIND(text, blanks) >= 0)
        return 0;
    if (FIND(key, words) < 0)
        return take_numeral(loader, key, text);
    note_present(loader, key);
    if (strcasecmp(key, "box") == 0) {
        /* report_csv() puts an apostrophe before what would be a formula. */
        bool guarded = text[0] == '\'' && text[1] && strchr("=+-@", text[1]);
        results_note(loader->set, "setup", "box", "%s", text + guarded);
    } else if (strcasecmp(key, "timing") == 0) {
        row->emulated = strcasecmp(text, "emulated") == 0;
        if (!row->emulated && strcasecmp(text, "measured") != 0)
            return input_refuse(&loader->input,
                                "timing must be measured or emulated, not \"%.80s\"", text);
    } else {
        return read_name(loader, key, text, strcasecmp(key, "op") == 0 ? row->op : row->path);
    }
    return 0;
}

int end_row(struct loader *loader)
{
    const struct input *input = &loader->input;
    const struct result *row = &loader->row;
    if (*row->op && workload_find(row->op) < 0)
        return input_refuse(input, "there is no operation called \"%s\"", row->op);
    if (FIND(row->path, paths) < 0 && strncmp(row->path, "mpi:", 4) != 0)
        return input_refuse(input, "path must be box, shim, mpi or mpi:ALGORITHM, not \"%s\"",
                            row->path);
    for (int field = 0; field < NEEDED_FIELDS; field++)
        if (!(loader->has >> field & 1))
            return input_refuse(input,
                                "a result needs op, bytes, nodes and median_us, and this has no %s",
                                needed_fields[field]);
    if (results_find(loader->set, row))
        return input_refuse(input, "%s of %zu bytes on %d nodes comes twice", row->op, row->bytes,
                            row->nodes);
    if (!results_add(loader->set, row))
        return input_refuse(input, "there is no room for more than %d results", loader->set->count);
    loader->row = result_blank();
    loader->has = 0;
    return 0;
}

int results_load(struct results *set, const char *name)
{
    struct loader loader = {.set = set, .row = result_blank()};
    int before = set->count;
    int status = input_read(&loader.input, name, MEBIBYTES_MAX);
    if (status == 0) {
        struct input start = loader.input;
        char first = input_peek(&start);
        start.at += first != '\0';
        bool is_json = (first == '{' || first == '[') && strchr("\"{}]", input_peek(&start));
        status = is_json ? load_json(&loader) : load_csv(&loader);
    }
    if (status == 0 && set->count == before)
        status = input_refuse_preamble(&loader.input, RESULTS_FORMAT);
    if (status == 0 && set->count == before)
        status = complain("%s holds no results of papers bench, as CSV or JSON", name);
    free(loader.input.text);
    return status;
}
