/*
 * Setup's block in a Pi's config.txt. Every other byte stays as it is, and every other line under
 * its filter. The block comes with the line end before it, so taking it out restores a file that
 * had no final one.
 */
#include "pi_setup.h"

#include <string.h>
#include <strings.h>

#define BEGIN "# papers setup: begin"
#define END "# papers setup: end"
#define BLANKS " \t\r"

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* What follows `start` on the line, past any blanks; NULL if the line starts otherwise. */
static const char *after(const char *line, const char *start)
{
    line += strspn(line, BLANKS);
    if (strncasecmp(line, start, strlen(start)) != 0)
        return NULL;
    return line + strlen(start) + strspn(line + strlen(start), BLANKS);
}

static bool line_is(const char *line, const char *text)
{
    const char *rest = after(line, text);
    return rest && (*rest == '\n' || !*rest);
}

static const char *find_line(const char *line, const char *text)
{
    while (*line && !line_is(line, text))
        line = next_line(line);
    return *line ? line : NULL;
}

bool boot_config_sets(const char *text, const char *name)
{
    for (const char *line = text, *rest; *line; line = next_line(line))
        if ((rest = after(line, name)) && *rest == '=')
            return true;
    return false;
}

static bool is_ours(const char *line)
{
    return line_is(line, BEGIN) || line_is(line, END) || line_is(line, "dtoverlay=" SETUP_NAME) ||
           line_is(line, SETUP_PINNED_CLOCK);
}

/* The next line from `line` on that the user wrote. `last` is the block's last. */
static const char *users_line(const char *line, const char *last)
{
    while (line <= last && is_ours(line))
        line = next_line(line);
    return line;
}

/* An included file may leave a filter on, too. */
static bool ends_filtered(const char *line, const char *end)
{
    bool filtered = false;
    for (; line < end; line = next_line(line))
        if (after(line, "[") || after(line, "include"))
            filtered = !after(line, "[all]");
    return filtered;
}

static bool starts_unfiltered(const char *line, const char *last)
{
    while (*line && (line_is(line, "") || after(line, "#")))
        line = users_line(next_line(line), last);
    return !*line || after(line, "[all]");
}

static void write_block(FILE *out, const char *const *lines, const char *eol)
{
    fprintf(out, "%s" BEGIN "%s[all]%s", eol, eol, eol);
    while (*lines)
        fprintf(out, "%s%s", *lines++, eol);
    fprintf(out, END "%s", eol);
}

const char *write_boot_config(FILE *out, const char *text, const char *const *lines)
{
    const char *eol = strstr(text, "\r\n") ? "\r\n" : "\n";
    const char *first = find_line(text, BEGIN), *last = find_line(text, END);

    if (!first && !last) {
        fputs(text, out);
        if (*lines)
            write_block(out, lines, eol);
        return NULL;
    }
    if (!first || !last || last < first || find_line(next_line(first), BEGIN))
        return "needs one line \"" BEGIN "\" and then one \"" END "\", or neither";

    const char *kept = first - (first > text);
    kept -= kept > text && kept[-1] == '\r';
    const char *rest = next_line(first);
    rest = users_line(line_is(rest, "[all]") ? next_line(rest) : rest, last);

    fwrite(text, 1, (size_t)(kept - text), out);
    if (*lines)
        write_block(out, lines, eol);
    else if (*rest && kept > text && kept[-1] != '\n')
        fputs(eol, out);
    if (!*lines && ends_filtered(text, first) && !starts_unfiltered(rest, last))
        fprintf(out, "[all]%s", eol);
    for (; *rest; rest = users_line(next_line(rest), last))
        fwrite(rest, 1, (size_t)(next_line(rest) - rest), out);
    return NULL;
}
