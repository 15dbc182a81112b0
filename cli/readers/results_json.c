/* Results as JSON: our own object, or the bare array of rows that `jq .results` leaves. */
#include "results_fields.h"

#include <stdlib.h>
#include <string.h>

static int take_value(struct loader *loader, const char *key, const json_t *value)
{
    if (json_is_number(value))
        return take_number(loader, key, json_number_value(value));
    if (json_is_string(value))
        return take_field(loader, key, json_string_value(value));
    return json_is_null(value) || !field_is_read(key)
               ? 0
               : input_refuse(&loader->input, "%s must be a number or a string", key);
}

static int take_row(void *context, const char *key)
{
    struct loader *loader = context;
    json_t *row = input_json(&loader->input), *value;
    int status = row ? 0 : EXIT_FAILURE;
    json_object_foreach(row, key, value) status = status ? status : take_value(loader, key, value);
    json_decref(row);
    return status ? status : end_row(loader);
}

static void take_facts(struct results *set, const char *section, json_t *facts)
{
    const char *key;
    json_t *value;
    json_object_foreach(facts, key, value)
    {
        if (json_is_string(value))
            results_note(set, section, key, "%s", json_string_value(value));
        else if (json_is_number(value))
            results_note(set, section, key, "%.15g", json_number_value(value));
    }
}

static int take_section(void *context, const char *key)
{
    struct loader *loader = context;
    struct input *input = &loader->input;
    if (strcmp(key, "results") == 0 && *input->at == '[')
        return input_each(input, take_row, loader);
    if (strcmp(key, "traceEvents") == 0)
        return input_refuse(input, "this is a trace, not results of papers bench");
    json_t *value = input_json(input);
    int status = value ? 0 : EXIT_FAILURE;
    const char *text = json_string_value(value);
    if (value && strcmp(key, "version") == 0)
        status = take_value(loader, key, value);
    else if (text && strcmp(key, "format") == 0 && strcmp(text, RESULTS_FORMAT) != 0)
        status = input_refuse(input, "the format is \"%.40s\", not " RESULTS_FORMAT, text);
    else
        take_facts(loader->set, key, value);
    json_decref(value);
    return status;
}

int load_json(struct loader *loader)
{
    loader->numerals.usual = '.';
    return input_document(&loader->input,
                          input_peek(&loader->input) == '[' ? take_row : take_section, loader);
}
