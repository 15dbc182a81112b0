#include "input.h"

#include "cli/command.h"
#include "libpapers/inspect/inspect.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static int read_all(struct input *input, FILE *file, size_t mebibytes_max)
{
    size_t length = 0;
    for (size_t step = 1 << 16; !feof(file); step = length / 4) {
        char *grown = realloc(input->text, length + step + 1);
        if (!grown)
            return complain("cannot read %s: %m", input->name);
        input->text = grown;
        size_t count = fread(grown + length, 1, step, file);
        if (ferror(file))
            return complain("cannot read %s: %m", input->name);
        if (memchr(grown + length, '\0', count))
            return complain("%s has a NUL byte, as UTF-16, workbooks and archives do: save it as "
                            "CSV or JSON in UTF-8",
                            input->name);
        length += count;
        grown[length] = '\0';
        input->end = grown + length;
        if (length > (uint64_t)mebibytes_max << 20)
            return complain("%s is too large: the limit is %zu MiB", input->name, mebibytes_max);
    }
    return 0;
}

int input_read(struct input *input, const char *name, size_t mebibytes_max)
{
    *input = (struct input){.name = name};
    FILE *file = strcmp(name, "-") == 0 ? stdin : fopen(name, "re");
    if (!file)
        return complain("cannot read %s: %m", name);
    int status = read_all(input, file, mebibytes_max);
    if (file != stdin)
        fclose(file);
    if (status || !input->text)
        return EXIT_FAILURE;
    /* Files that were joined end to end have a mark each. */
    for (char *mark = input->text; (mark = strstr(mark, BYTE_ORDER_MARK));)
        memset(mark, ' ', strlen(BYTE_ORDER_MARK));
    utf8_repair(input->text);
    input->at = input->text;
    return 0;
}

void input_warn(const struct input *input, const char *text)
{
    long line = 1;
    for (const char *each = input->text; each < input->at; each++)
        line += *each == '\n' || (*each == '\r' && each[1] != '\n');
    complain("%s, line %ld: %s", input->name, line, text);
}

int input_refuse(const struct input *input, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_make_printable(text);
    input_warn(input, text);
    return EXIT_FAILURE;
}

int input_refuse_preamble(const struct input *input, const char *format)
{
    const char *brace = strchr(input->text, '{');
    if (!brace || brace == input->text + strspn(input->text, " \t\r\n") || !strstr(brace, format))
        return 0;
    return complain("%s has other text before its JSON: remove all before the first {",
                    input->name);
}

char input_peek(struct input *input)
{
    input->at += strspn(input->at, " \t\r\n");
    return *input->at;
}

static int refuse_json(const struct input *input, const char *cause)
{
    return input->at == input->end ? input_refuse(input, "the JSON is cut short")
                                   : input_refuse(input, "the JSON is malformed: %s", cause);
}

json_t *input_json(struct input *input)
{
    json_error_t error;
    json_t *value = json_loadb(input->at, (size_t)(input->end - input->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL |
                                   JSON_REJECT_DUPLICATES,
                               &error);
    input->at += error.position;
    if (!value)
        refuse_json(input, error.text);
    return value;
}

static int take_member(struct input *input, int (*take)(void *, const char *), void *context)
{
    if (*input->at != '"')
        return refuse_json(input, "a key in double quotes should come here");
    json_t *key = input_json(input);
    if (!key)
        return EXIT_FAILURE;
    int status = input_peek(input) == ':' ? 0 : refuse_json(input, "a colon should come here");
    if (status == 0) {
        input->at++;
        input_peek(input);
        status = take(context, json_string_value(key));
    }
    json_decref(key);
    return status;
}

/* A comma may come last, as it does when someone has deleted a line. */
int input_each(struct input *input, int (*take)(void *context, const char *key), void *context)
{
    char closer = *input->at++ == '{' ? '}' : ']';
    while (input_peek(input) != closer) {
        if (closer == '}' ? take_member(input, take, context) : take(context, NULL))
            return EXIT_FAILURE;
        if (input_peek(input) == ',')
            input->at++;
        else if (*input->at != closer)
            return refuse_json(input, "a comma should come here");
    }
    input->at++;
    return 0;
}

int input_document(struct input *input, int (*take)(void *context, const char *key), void *context)
{
    if (input_each(input, take, context))
        return EXIT_FAILURE;
    return input_peek(input)
               ? input_refuse(input, "more follows the JSON: keep each run in a file of its own")
               : 0;
}
