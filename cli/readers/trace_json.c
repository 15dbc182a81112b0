/* Reading a trace. docs/tracing.md gives the format. */
#include "cli/command.h"
#include "input.h"
#include "libpapers/inspect/inspect.h"
#include "readers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEBIBYTES_MAX = 1 << 16 };

struct trace_reader {
    struct input input;
    struct trace *trace;
    bool is_ours;
    bool bad_count; /* in the present event */
};

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    if (!text)
        return json_is_number(value) ? json_number_value(value) : NAN;
    char *end;
    double number = strtod(text, &end);
    return end > text && !*end ? number : NAN;
}

/* One that is missing is 0. */
static double count_in(struct trace_reader *reader, const json_t *object, const char *key,
                       double most)
{
    double value = json_object_get(object, key) ? number_in(object, key) : 0;
    bool valid = value >= 0 && value <= most;
    reader->bad_count |= !valid;
    return valid ? value : 0;
}

/* Gives what is wrong with it, or NULL. */
static const char *add_record(struct trace_reader *reader, const json_t *record)
{
    struct trace *trace = reader->trace;
    const json_t *args = json_object_get(record, "args");
    const char *phase = text_in(record, "ph"), *name = text_in(record, "name");
    const char *outcome = text_in(args, "outcome");
    bool is_node = *phase == 'M' && strcmp(name, "process_name") == 0;
    bool is_stop = *phase == 'B' && *outcome;
    if (!*phase)
        return "an event has no ph";
    if (*phase != 'X' && !is_node && !is_stop)
        return NULL;
    double process = number_in(record, "pid");
    if (!(process >= 1 && process <= TRACE_RANKS_MAX && process == floor(process)))
        return "an event has no valid pid";

    struct trace_event event = {.rank = (int)process - 1,
                                .thread = (int)count_in(reader, record, "tid", INT32_MAX),
                                .began = number_in(record, "ts"),
                                .duration = is_stop ? 0 : number_in(record, "dur"),
                                .bytes = (uint64_t)count_in(reader, args, "bytes", 1e18),
                                .nodes = (int)count_in(reader, args, "nodes", 1e9),
                                .group = strtoull(text_in(args, "group"), NULL, 16),
                                .posted = json_object_get(args, "blocked_us") != NULL,
                                .blocked = fmax(number_in(args, "blocked_us"), 0)};
    double dropped = count_in(reader, args, "dropped", 1e18);
    if (reader->bad_count)
        return "an event's tid, bytes, nodes or dropped is not a number from 0 up";
    if (!is_node && (!*name || !isfinite(event.began + event.duration) || event.duration < 0))
        return "an event has no valid name or time";
    bool added =
        is_node   ? trace_add_node(trace, event.rank, text_in(args, "host"), text_in(args, "box"),
                                   strcmp(text_in(args, "timing"), "emulated") == 0, dropped)
        : is_stop ? trace_add_stop(trace, &event, name, strcmp(outcome, "failed") == 0)
                  : trace_add_event(trace, &event, name);
    return added ? NULL : trace->problem;
}

static int take_event(void *context, const char *key)
{
    (void)key;
    struct trace_reader *reader = context;
    json_t *record = input_json(&reader->input);
    if (!record)
        return EXIT_FAILURE;
    const char *problem = add_record(reader, record);
    json_decref(record);
    return problem ? input_refuse(&reader->input, "%s", problem) : 0;
}

static int take_section(void *context, const char *key)
{
    struct trace_reader *reader = context;
    if (strcmp(key, "traceEvents") == 0 && *reader->input.at == '[')
        return input_each(&reader->input, take_event, reader);
    json_t *section = input_json(&reader->input);
    if (!section)
        return EXIT_FAILURE;
    bool is_heading = strcmp(text_in(section, "format"), TRACE_FORMAT) == 0;
    double version = number_in(section, "version");
    json_decref(section);
    reader->is_ours |= is_heading;
    if (is_heading && !isnan(version) && version != TRACE_VERSION)
        return input_refuse(&reader->input, "it has version %g, but this release reads version %d",
                            version, TRACE_VERSION);
    return 0;
}

int trace_load(struct trace *trace, const char *name)
{
    struct trace_reader reader = {.trace = trace};
    struct input *input = &reader.input;
    int status = input_read(input, name, MEBIBYTES_MAX);
    if (status == 0 && !input_peek(input))
        status = complain("%s is empty: no traced job has met there", name);
    if (status == 0 && *input->at == '{' && strstr(input->at, TRACE_FORMAT))
        status = input_document(input, take_section, &reader);
    if (status == 0 && !reader.is_ours)
        status = input_refuse_preamble(input, TRACE_FORMAT);
    if (status == 0 && !reader.is_ours)
        status = complain("%s is not a PAPERS trace: give the file that PAPERS_TRACE named", name);
    trace->source++;
    free(input->text);
    return status;
}
