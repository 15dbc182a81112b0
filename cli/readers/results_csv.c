/* Results as CSV, as we or a spreadsheet wrote them. */
#include "cli/bench/workload.h"
#include "results_fields.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS_MAX = 256, HEADER_WITHIN_LINES = 100 };

struct record {
    char cells[COLUMNS_MAX][FACT_VALUE_MAX]; /* trimmed, and cut to fit */
    int count, used;                         /* `used` leaves out the empty cells at the end */
    bool ended;
    const char *next; /* where the next record starts */
};

struct sheet {
    struct loader *loader;
    char separator;
    struct record header, row, inner;
};

static const char *next_line(const char *text)
{
    text += strcspn(text, "\r\n");
    return text + (*text != '\0') + (text[0] == '\r' && text[1] == '\n');
}

static void add_cell(void *text, size_t length, void *context)
{
    struct record *record = context;
    char unkept[FACT_VALUE_MAX];
    bool has_text = *trim(record->count < COLUMNS_MAX ? record->cells[record->count] : unkept,
                          length ? text : "");
    record->count++;
    record->used = has_text ? record->count : record->used;
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    ((struct record *)context)->ended = true;
}

/*
 * False for a quoted cell that does not end properly. A quote within an unquoted cell, as in
 * 12" cable, is only text. With a `quote` of 0, all are.
 */
static bool split(struct record *record, const char *text, char separator, char quote)
{
    enum { LENIENT = CSV_APPEND_NULL | CSV_REPALL_NL | CSV_STRICT_FINI };
    struct csv_parser parser;
    record->count = record->used = 0;
    record->ended = false;
    csv_init(&parser, LENIENT);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_quote(&parser, (unsigned char)quote);
    csv_set_blk_size(&parser, 1 << 16);
    bool good = true;
    for (; good && *text && !record->ended; text++) {
        csv_set_opts(&parser, LENIENT | (parser.quoted ? CSV_STRICT : 0));
        good = csv_parse(&parser, text, 1, add_cell, end_record, record) == 1;
    }
    csv_set_opts(&parser, LENIENT | CSV_STRICT);
    good = good && csv_fini(&parser, add_cell, end_record, record) == 0;
    csv_free(&parser);
    record->next = text;
    return good;
}

/* "Median us" and "#op" are median_us and op. */
static bool is_name(const char *cell, const char *name)
{
    for (cell += strspn(cell, "# "); *cell && *name; cell++, name++)
        if (tolower((unsigned char)*cell) != *name && !(*name == '_' && strchr(" -", *cell)))
            return false;
    return !*cell && !*name;
}

static int column_of(const struct record *header, const char *name)
{
    for (int i = 0; i < header->used && i < COLUMNS_MAX; i++)
        if (is_name(header->cells[i], name))
            return i;
    return -1;
}

static int needed_columns_in(const struct record *record)
{
    int count = 0;
    for (int field = 0; field < NEEDED_FIELDS; field++)
        count += column_of(record, needed_fields[field]) >= 0;
    return count;
}

static int adopt_header(struct sheet *sheet)
{
    const struct input *input = &sheet->loader->input;
    struct record *header = &sheet->header;
    split(header, input->at, sheet->separator, '"');
    if (header->used > COLUMNS_MAX)
        return input_refuse(input, "the header has more than %d columns", COLUMNS_MAX);
    for (int field = 0; field < NEEDED_FIELDS; field++)
        if (column_of(header, needed_fields[field]) < 0)
            return input_refuse(input, "the header has no column %s", needed_fields[field]);
    for (int i = 0; i < header->used; i++) {
        char *name = header->cells[i], *to = name;
        for (const char *from = name + strspn(name, "# "); *from; from++)
            *to++ = (char)(strchr(" -", *from) ? '_' : tolower((unsigned char)*from));
        *to = '\0';
        if (field_is_read(name) && column_of(header, name) < i)
            return input_refuse(input, "the header has the column %s twice", name);
    }
    return 0;
}

/* The header is the line that names the most needed columns; titles may come before it. */
static const char *find_header(struct sheet *sheet)
{
    const char *line = sheet->loader->input.text, *found = NULL;
    int most = 1;
    for (int number = 0; *line && number < HEADER_WITHIN_LINES && most < NEEDED_FIELDS; number++) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            int count =
                split(&sheet->row, line, *separator, '"') ? needed_columns_in(&sheet->row) : 0;
            if (count > most) {
                most = count;
                found = line;
                sheet->separator = *separator;
            }
        }
        line = next_line(line);
    }
    return found;
}

static bool looks_like_result(const struct sheet *sheet, const struct record *record)
{
    int op = column_of(&sheet->header, "op"), median = column_of(&sheet->header, "median_us");
    if (op >= record->used || median >= record->used)
        return false;
    const char *name = record->cells[op];
    return workload_find(name + strspn(name, "# ")) >= 0 &&
           strpbrk(record->cells[median], "0123456789");
}

/* Two lone quotes, such as ditto marks, make one valid cell of all the rows between them. */
static bool swallows_a_row(struct sheet *sheet)
{
    for (const char *line = sheet->loader->input.at; (line = next_line(line)) < sheet->row.next;)
        if (split(&sheet->inner, line, sheet->separator, '\0') &&
            looks_like_result(sheet, &sheet->inner))
            return true;
    return false;
}

static int take_row(struct sheet *sheet)
{
    struct loader *loader = sheet->loader;
    const struct record *header = &sheet->header, *row = &sheet->row;
    if (swallows_a_row(sheet))
        return input_refuse(
            &loader->input,
            "a lone quote (\") takes in the next row: remove it, or write it as \"\"\"\"");
    if (row->used > header->count)
        return input_refuse(
            &loader->input,
            "it has more than the header's %d fields: put quotes around any that holds a '%c'",
            header->count, sheet->separator);
    for (int i = 0; i < row->used && i < header->used; i++)
        if (take_field(loader, header->cells[i], row->cells[i]))
            return EXIT_FAILURE;
    if (end_row(loader))
        return EXIT_FAILURE;
    /* The defaults of these two would pass a row that was cut short for another kind of result. */
    if (column_of(header, "path") >= row->count || column_of(header, "timing") >= row->count)
        return input_refuse(&loader->input, "it is cut short: it has %d of the header's %d fields",
                            row->count, header->used);
    return 0;
}

static int learn_row(struct sheet *sheet)
{
    struct numerals *numerals = &sheet->loader->numerals;
    for (int i = 0; i < sheet->row.used && i < sheet->header.used; i++) {
        const char *name = sheet->header.cells[i], *cell = sheet->row.cells[i];
        if (field_is_read(name))
            numerals_learn(numerals, cell);
        /* Tabs go with either mark, and beside a time of 950, 1.250 may well be whole too. */
        if (sheet->separator == '\t' && strstr(name, "_us") && *cell > '0' &&
            !cell[strspn(cell, "0123456789")])
            numerals->usual = 0;
    }
    return 0;
}

static int each_row(struct sheet *sheet, const char *header, int (*take)(struct sheet *))
{
    struct input *input = &sheet->loader->input;
    const struct record *row = &sheet->row;
    input->at = header;
    int status = adopt_header(sheet);
    for (const char *next = sheet->header.next; status == 0 && *next;) {
        input->at = next;
        bool good = split(&sheet->row, next, sheet->separator, '"');
        bool has_hash = next[strspn(next, " \"")] == '#';
        bool is_result = has_hash && looks_like_result(sheet, row);
        next = row->next;
        /* A '#' can start a label, such as #2, but no value that we read. */
        if (has_hash && (!is_result || field_is_read(sheet->header.cells[0]))) {
            if (is_result && take == take_row)
                input_warn(input, "the row starts with #, so it is left out");
            next = *input->at == '"' && good ? next : next_line(input->at);
        } else if (!good) {
            status = input_refuse(
                input,
                "a quote (\") opens a field, but does not end it: remove the quote, or close it");
        } else if (needed_columns_in(row) == NEEDED_FIELDS) {
            status = adopt_header(sheet); /* of a second file, joined to the first */
        } else if (row->used > 0) {
            status = take(sheet);
        }
    }
    return status;
}

int load_csv(struct loader *loader)
{
    static struct sheet sheet;
    sheet.loader = loader;
    const char *header = find_header(&sheet);
    if (!header)
        return 0;
    /* Semicolons part the fields where the comma is the decimal mark. */
    loader->numerals.usual = sheet.separator == ';' ? ',' : '.';
    return each_row(&sheet, header, learn_row) ? EXIT_FAILURE : each_row(&sheet, header, take_row);
}
