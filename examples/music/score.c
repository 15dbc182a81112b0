#include "score.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void explain(problem_t *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
}

void *make_room(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (count < *capacity)
        return items;
    size_t wanted = 2 * count + 64;
    void *moved = reallocarray(items, wanted, item_size);
    if (moved)
        *capacity = wanted;
    return moved;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_times(double *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
}

bool messages_add(messages_t *messages, message_t message)
{
    message_t *items =
        make_room(messages->items, &messages->capacity, messages->count, sizeof message);
    if (!items)
        return false;
    messages->items = items;
    items[messages->count++] = message;
    return true;
}

static int compare_messages(const void *left, const void *right)
{
    const message_t *a = left, *b = right;
    if (a->time != b->time)
        return compare_times(&a->time, &b->time);
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return b->status - a->status; /* a note of no length is struck before it is released */
}

void messages_sort(messages_t *messages)
{
    if (messages->count > 0)
        qsort(messages->items, messages->count, sizeof *messages->items, compare_messages);
}

bool score_add(score_t *score, note_t note)
{
    note_t *notes = make_room(score->notes, &score->capacity, score->count, sizeof note);
    if (!notes)
        return false;
    score->notes = notes;
    notes[score->count++] = note;
    return true;
}

static int compare_notes(const void *left, const void *right)
{
    const note_t *a = left, *b = right;
    if (a->start != b->start)
        return compare_times(&a->start, &b->start);
    if (a->channel != b->channel)
        return a->channel - b->channel;
    return a->key != b->key ? a->key - b->key : compare_times(&a->end, &b->end);
}

void score_sort(score_t *score)
{
    if (score->count > 0)
        qsort(score->notes, score->count, sizeof *score->notes, compare_notes);
    messages_sort(&score->controls);
}

void score_free(score_t *score)
{
    free(score->notes);
    free(score->controls.items);
    *score = (score_t){0};
}

void score_excerpt(score_t *score, double from, double to)
{
    size_t kept = 0;
    for (size_t i = 0; i < score->count; i++) {
        note_t note = score->notes[i];
        if (note.start < from || note.start >= to)
            continue;
        if (note.end > to)
            note.release_order = UINT32_MAX;
        note.end = fmin(note.end, to) - from;
        note.start -= from;
        score->notes[kept++] = note;
    }
    score->count = kept;

    messages_t *controls = &score->controls;
    while (controls->count > 0 && controls->items[controls->count - 1].time >= to)
        controls->count--;
    for (size_t i = 0; i < controls->count; i++)
        controls->items[i].time -= from;
}

double score_length(const score_t *score)
{
    double length = 0;
    for (size_t i = 0; i < score->count; i++)
        length = fmax(length, score->notes[i].end);
    return length;
}

bool score_check(const score_t *score, double tail, size_t *voices, problem_t *problem)
{
    double hours = score_length(score) / 3600;
    if (hours > SCORE_MAX_HOURS)
        return fail(problem, "it lasts %.1f hours, and the limit is %d", hours, SCORE_MAX_HOURS);
    double *ends = calloc(score->count + 1, sizeof *ends);
    if (!ends)
        return fail(problem, "out of memory");
    for (size_t i = 0; i < score->count; i++) {
        const note_t *note = &score->notes[i];
        /* A drum is a tap, however long its key is held. */
        ends[i] = (note->channel == DRUM_CHANNEL ? note->start : note->end) + tail;
    }
    sort_times(ends, score->count);
    *voices = 0;
    for (size_t i = 0, ended = 0; i < score->count; i++) {
        while (ended < i && ends[ended] <= score->notes[i].start)
            ended++;
        if (i + 1 - ended > *voices)
            *voices = i + 1 - ended;
    }
    free(ends);
    if (*voices > SCORE_MAX_VOICES)
        return fail(problem, "it has %zu notes at once, and the limit is %d", *voices,
                    SCORE_MAX_VOICES);
    return true;
}

const char *note_name(const note_t *note, char name[NOTE_NAME_SIZE])
{
    static const char letters[12][3] = {"C",  "C#", "D",  "D#", "E",  "F",
                                        "F#", "G",  "G#", "A",  "A#", "B"};
    if (note->channel == DRUM_CHANNEL)
        return "drum";
    snprintf(name, NOTE_NAME_SIZE, "%.2s%d", letters[note->key % 12], note->key / 12 - 1);
    return name;
}
