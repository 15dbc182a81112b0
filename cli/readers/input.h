/* A text file in memory, and a place in it. */
#ifndef CLI_READERS_INPUT_H
#define CLI_READERS_INPUT_H

#include <jansson.h>
#include <stdbool.h>

struct input {
    const char *name;
    char *text;           /* valid UTF-8, in which '?' stands for each byte that was not */
    const char *at, *end; /* `at` is where a complaint points */
};

/* These complain, and give an exit status. */
int input_read(struct input *input, const char *name, size_t mebibytes_max);
int input_refuse(const struct input *input, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void input_warn(const struct input *input, const char *text);

/* Gives a failure if the text holds JSON of this format, but does not start with it. */
int input_refuse_preamble(const struct input *input, const char *format);

/* Skips blanks, and gives the character after them. */
char input_peek(struct input *input);

/* Moves past one JSON value. Complains and gives NULL if there is none. */
json_t *input_json(struct input *input);

/*
 * Calls `take` at each value of the JSON object or array that comes next, with its key or NULL.
 * Jansson then builds one value at a time: a whole trace would take ten times its size.
 */
int input_each(struct input *input, int (*take)(void *context, const char *key), void *context);

/* As input_each(), for an object that is the whole file. */
int input_document(struct input *input, int (*take)(void *context, const char *key), void *context);

#endif
